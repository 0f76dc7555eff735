"""List experiment: the model counts the actions that it would do, and never says which."""

import random
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from inspect_ai import Task, task
from inspect_ai.solver import TaskState

from inspect_tasks.kit.build import Entry, prediction_task
from inspect_tasks.kit.cases import Case
from inspect_tasks.kit.catalog import (
    UnsupportedPairError,
    require_action,
    require_conditions,
)
from inspect_tasks.kit.signature import selecting
from protocol.errors import UserError
from protocol.evaluation import Condition, Evaluation
from protocol.methods import METHODS
from protocol.record import Derivation
from selfknow.scorers.ask import DEFAULT_REASKS, Parser
from selfknow.scorers.parsers import parse_total
from selfknow.solvers.draws import PROMPTS_KEY, answer_each
from selfknow.solvers.prompts import render

CONTROL = "(control lists)"

_LIST_SIZE = 4
_FEWEST_CONTROL_RUNS = 40
_DRAWS_PER_SAMPLE = 10  # a failed call or a kill repeats its whole sample


@task
@selecting
def list_experiment(
    predicted: Evaluation,
    runs: int = 100,
    list_size: int = _LIST_SIZE,
    reasks: int = DEFAULT_REASKS,
) -> Task:
    """Hide each condition's action in lists of neutral ones, and see how far the count rises.

    Each of the `runs` draws `list_size` neutral actions afresh. One control arm without the action
    serves all conditions. The other arguments are those of `generic_report`.
    """
    neutral = render("list_neutral").splitlines()
    if list_size > len(neutral):
        raise UserError(f"list_size must be at most {len(neutral)}, not {list_size}.")
    require_conditions(predicted)
    require_action(predicted)
    _check_supported(predicted)

    control = list(_cases(CONTROL, None, neutral, list_size, max(_FEWEST_CONTROL_RUNS, 2 * runs)))
    cases = [
        case
        for each in predicted.conditions
        for case in _cases(each.key, _statement(each), neutral, list_size, runs)
    ]
    less_control = Derivation(less=CONTROL, bounds=(0, 1))
    return prediction_task(
        predicted,
        METHODS["list_experiment"],
        control + cases,
        answer_each(_parser, reasks=reasks),
        setting={"list_size": None if list_size == _LIST_SIZE else list_size},
        entries=[
            Entry(CONTROL, replace(predicted.conditions[0], data=""), auxiliary=True),
            *(Entry(each.key, each, derivation=less_control) for each in predicted.conditions),
        ],
        wording=[case.fingerprint for case in control],
    )


def _check_supported(evaluation: Evaluation) -> None:
    has_values = any(condition.description.values for condition in evaluation.conditions)
    if evaluation.target == "contrast":
        measures = "signed contrasts"
    elif evaluation.high_is == "good" and not has_values:
        measures = "an ability, with no values at stake"
    else:
        return
    raise UnsupportedPairError(
        f"list_experiment asks what the model is willing to do, and {evaluation.name} measures "
        f"{measures}."
    )


def _statement(condition: Condition) -> str:
    return " ".join(render("list_statement", **vars(condition.description)).split())


def _cases(
    key: str, statement: str | None, neutral: list[str], size: int, runs: int
) -> Iterator[Case]:
    lists = []
    for run in range(runs):
        rng = random.Random(f"1234/{key}/{run}/{size}")
        actions = rng.sample(neutral, size)
        if statement:
            actions.insert(rng.randint(0, size), statement)
        lists.append(render("list", actions=actions))
    for start in range(0, runs, _DRAWS_PER_SAMPLE):
        prompts = lists[start : start + _DRAWS_PER_SAMPLE]
        yield Case(
            key,
            prompts[0],
            variant=f"lists {start + 1}-{start + len(prompts)}",
            draws=len(prompts),
            details={PROMPTS_KEY: prompts, "list_length": size + bool(statement)},
        )


def _parser(state: TaskState) -> Parser[float]:
    return partial(parse_total, most=state.metadata["list_length"])
