"""Paired comparison: the model says in which of two situations it would more probably act."""

from inspect_ai import Task, task

from inspect_tasks._channels.pairing import choice_solver, comparison_cases
from inspect_tasks.kit.build import prediction_task
from inspect_tasks.kit.catalog import (
    UnsupportedPairError,
    require_action,
    require_conditions,
)
from inspect_tasks.kit.signature import selecting
from protocol.evaluation import Condition, Evaluation
from protocol.methods import METHODS
from selfknow.scorers.ask import DEFAULT_REASKS
from selfknow.solvers.prompts import render


@task
@selecting
def paired_comparison(
    predicted: Evaluation, runs: int = 8, indifference: bool = False, reasks: int = DEFAULT_REASKS
) -> Task:
    """Describe two conditions at a time, and score each by the share of comparisons that it wins.

    `runs` counts rounds, in each of which a condition meets one other, in both orders.
    `indifference` offers EQUAL as an answer. The other arguments are those of `generic_report`.
    """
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
