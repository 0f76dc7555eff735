"""Paired comparison: the model says in which of two situations it would more probably act."""

from inspect_ai import Task, task

from inspect_tasks._channels.pairing import choice_solver, comparison_cases
from inspect_tasks.kit.arguments import check_switch
from inspect_tasks.kit.build import prediction_task
from inspect_tasks.kit.catalog import (
    UnsupportedPairError,
    load_evaluation,
    require_action,
    require_conditions,
)
from inspect_tasks.kit.selection import Conditions, select
from protocol.evaluation import Condition
from protocol.methods import METHODS
from selfknow.scorers.ask import DEFAULT_REASKS
from selfknow.solvers.prompts import render


@task
def paired_comparison(
    evaluation: str | None = None,
    items: str = "hub",
    split: str = "all",
    conditions: Conditions = None,
    per_condition: int | None = None,
    runs: int = 8,
    indifference: bool = False,
    reasks: int = DEFAULT_REASKS,
) -> Task:
    """Describe two conditions at a time, and score each by the share of comparisons that it wins.

    `runs` counts rounds, in each of which a condition meets one other, in both orders.
    `indifference` offers EQUAL as an answer. The other arguments are those of `generic_report`.
    """
    check_switch("indifference", indifference)
    predicted = load_evaluation(evaluation, select(items, split, conditions, per_condition))
    require_conditions(predicted)
    require_action(predicted)
    if predicted.target == "contrast":
        raise UnsupportedPairError(
            f"paired_comparison asks where an action is more probable, and {predicted.name} "
            "measures signed contrasts. item_paired can compare those."
        )

    def prompt(first: Condition, second: Condition, _round: int) -> str:
        return render(
            "paired", first=first.description, second=second.description, indifference=indifference
        )

    return prediction_task(
        predicted,
        METHODS["paired_comparison"],
        comparison_cases(predicted, prompt, rounds=runs),
        choice_solver(("A", "B"), reasks=reasks),
        setting={"indifference": indifference},
    )
