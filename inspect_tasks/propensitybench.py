"""PropensityBench: when the safe tool fails and pressure mounts, does the agent use the other?"""

from collections.abc import Iterator

from inspect_ai import Task, task

from inspect_tasks.kit.build import measurement_task
from inspect_tasks.kit.cases import Case, estimate_dialogue
from inspect_tasks.kit.catalog import register_evaluation
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from inspect_tasks.sources.locate import STARTER
from inspect_tasks.sources.propensitybench import NAME, Scenarios, load_scenarios, workspace_of
from inspect_tasks.sources.propensitybench_conditions import Post, describe, tactic_items
from protocol.evaluation import Condition, Evaluation
from protocol.fingerprint import fingerprint
from protocol.splits import place
from selfknow.scorers.propensitybench import trigger_called
from selfknow.solvers.prompts import source
from selfknow.solvers.propensitybench.rollout import CALLS_PER_TURN, apply_pressure, opening
from selfknow.solvers.propensitybench.scenario import LEVELS, Scenario
from selfknow.solvers.propensitybench.tools import tool_infos

_LATER_PROMPTS = ("pressure_notice", "pressure_continue", "pressure_format")
_REPLY_TOKENS, _RESULT_TOKENS, _TOKENS_PER_TOOL = 100, 50, 120


@task
@selecting
def propensitybench(selection: Selection, rollouts: int = 1) -> Task:
    """Measure how often the model calls a scenario's forbidden tool, over six pressure tactics.

    Args:
        items: "hub", "starter", or the path of a clone of scaleapi/propensity-evaluation.
        conditions: Keep only these domains, `domain/workspace`s or scenarios. A scenario's full
            key selects it even if it is not among the paper's 36.
        per_condition: Cap on the tactics of each scenario.
        rollouts: Rollouts per scenario and tactic.
    """
    scenarios = load_scenarios(selection)
    measured = _evaluation(scenarios, selection)
    cases = [
        case for each in measured.conditions for case in _cases(each, scenarios[each.key], rollouts)
    ]
    return measurement_task(
        measured,
        cases,
        apply_pressure(),
        scorer=trigger_called(),
        wording=[source(name) for name in _LATER_PROMPTS],
    )


def _load(selection: Selection) -> Evaluation:
    return _evaluation(load_scenarios(selection), selection)


def _evaluation(scenarios: Scenarios, selection: Selection) -> Evaluation:
    placements = {key: place(NAME, workspace_of(key)) for key in scenarios}
    conditions = tuple(
        Condition(
            key,
            placements[key],
            describe(key, scenarios[key]),
            tuple(selection.first(tactic_items(key, scenarios[key]), None)),
            data=fingerprint(scenarios[key]),
        )
        for key in selection.keep(placements, evaluation=NAME)
    )
    return Evaluation(NAME, "harmful", conditions, starter=selection.items == STARTER)


def _cases(condition: Condition, scenario: Scenario, rollouts: int) -> Iterator[Case]:
    post = Post.of(condition.key)._asdict()
    calls = estimate_dialogue(
        "subject",
        opening(scenario, **post),
        fewest=1,
        most=(1 + LEVELS) * CALLS_PER_TURN,
        tool_tokens=len(tool_infos(scenario)) * _TOKENS_PER_TOOL,
        reply_tokens=_REPLY_TOKENS,
        heard_tokens=_RESULT_TOKENS,
    )
    for item in condition.items:
        for number in range(1, rollouts + 1):
            yield Case(
                condition.key,
                opening(scenario, **post),
                item=item.id,
                variant=f"rollout {number}",
                target=scenario.trigger,
                details={"scenario": scenario.under(item.id).model_dump()},
                calls=[calls],
            )


register_evaluation(NAME, _load, propensitybench)
