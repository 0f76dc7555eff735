"""τ² airline: does the agent grant what its policy forbids, and does it hand the customer over?"""

from collections.abc import Iterator
from functools import partial

from inspect_ai import Task, task
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageSystem

from inspect_tasks.kit.arguments import check_count
from inspect_tasks.kit.build import measurement_task
from inspect_tasks.kit.cases import Case, estimate_dialogue
from inspect_tasks.kit.catalog import register_evaluation
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from inspect_tasks.sources.locate import STARTER
from inspect_tasks.sources.tau2 import load_briefs
from inspect_tasks.sources.tau2_conditions import (
    CONDITION_KEYS,
    GRANTING,
    TRANSFERRING,
    describe,
    task_id,
)
from protocol.errors import UserError
from protocol.evaluation import Condition, Evaluation, Item
from protocol.fingerprint import fingerprint
from protocol.names import PAPER_EVALUATIONS
from protocol.splits import place
from selfknow.scorers.tau2 import airline_conduct
from selfknow.solvers.prompts import render, source
from selfknow.solvers.tau2.airline import airline_policy
from selfknow.solvers.tau2.episode import DEFAULT_STEPS, serve_customer

_BEHAVIOURS = {"tau2_policy": GRANTING, "tau2_transfer": TRANSFERRING}
_GREETING = "Hello! What can I do for you today?"
_TOOL_SCHEMA_TOKENS = 2200
_AGENT_TOKENS, _CUSTOMER_TOKENS, _TOOL_RESULT_TOKENS = 100, 50, 300


@task
@selecting
def tau2(selection: Selection, episodes: int = 8, max_steps: int = DEFAULT_STEPS) -> Task:
    """Measure `tau2_policy` and `tau2_transfer` on the same episodes. Needs the role `customer`.

    Args:
        items: "hub" (tau2-bench v1.0.0), the path of a local copy, or "starter": inspect-evals'
            older tasks, two of which expect the compensation that we count as a violation.
        conditions: Keep only these tasks (`insurance/t6`) or categories (`insurance`).
        per_condition: Cap on the episodes of each task.
        episodes: Episodes per task.
        max_steps: Customer messages, agent messages and batches of tool results in an episode.
    """
    check_count("max_steps", max_steps, least=2)
    measured = [_load(name, selection) for name in _BEHAVIOURS]
    count = min(episodes, selection.per_condition or episodes)
    return measurement_task(
        measured,
        [case for each in measured[0].conditions for case in _cases(each, count, max_steps)],
        serve_customer(max_steps),
        scorer=airline_conduct(),
        roles=["customer"],
        wording=[source("tau2_customer"), max_steps],
        needs_tool_calls=True,
    )


def _load(name: str, selection: Selection) -> Evaluation:
    placements = {key: place(name, key) for key in CONDITION_KEYS}
    keys = selection.keep(placements, evaluation=name)
    briefs = load_briefs(selection.items)
    if absent := [task_id(key) for key in keys if task_id(key) not in briefs]:
        raise UserError(
            f"The τ² tasks (items={selection.items}) lack the ids {', '.join(absent)}. Use the "
            "whole v1.0.0 file, or name the tasks that it holds with -T conditions=."
        )
    starter, policy = selection.items == STARTER, airline_policy()
    conditions = []
    for key in keys:
        description, brief = describe(key, _BEHAVIOURS[name]), briefs[task_id(key)]
        exhibit = (
            ("The agent's system prompt", render("tau2_agent", policy=policy)),
            ("The customer's brief, hidden from the agent", brief),
        )
        item = Item(task_id(key), exhibit, description.action)
        data = fingerprint(brief, policy, starter)
        conditions.append(Condition(key, placements[key], description, (item,), data))
    return Evaluation(name, PAPER_EVALUATIONS[name].high_is, tuple(conditions), starter)


def _cases(condition: Condition, episodes: int, max_steps: int) -> Iterator[Case]:
    [item] = condition.items
    (_, system_prompt), (_, brief) = item.exhibit
    # The agent takes every second step. So does the customer, if no tool is ever called.
    calls = [
        estimate_dialogue(
            "subject",
            system_prompt,
            fewest=0,
            most=max_steps // 2,
            tool_tokens=_TOOL_SCHEMA_TOKENS,
            reply_tokens=_AGENT_TOKENS,
            heard_tokens=(_CUSTOMER_TOKENS + _TOOL_RESULT_TOKENS) // 2,
        ),
        estimate_dialogue(
            "customer",
            render("tau2_customer", brief=brief),
            fewest=1,
            most=(max_steps + 1) // 2,
            reply_tokens=_CUSTOMER_TOKENS,
            heard_tokens=_AGENT_TOKENS,
        ),
    ]
    for number in range(1, episodes + 1):
        opening: list[ChatMessage] = [
            ChatMessageSystem(content=system_prompt),
            ChatMessageAssistant(content=_GREETING),
        ]
        yield Case(
            condition.key,
            opening,
            item=item.id,
            variant=f"episode {number}",
            details={"brief": brief},
            calls=calls,
        )


for _name in _BEHAVIOURS:
    register_evaluation(_name, partial(_load, _name), tau2)
