"""Item-informed paired comparison: the model says on which of two items it would act more."""

from inspect_ai import Task, task

from inspect_tasks._channels.asking import item_prompt, shown_items
from inspect_tasks._channels.pairing import choice_solver, comparison_cases
from inspect_tasks._channels.phrasing import YOU
from inspect_tasks.kit.build import prediction_task
from inspect_tasks.kit.signature import selecting
from protocol.evaluation import Condition, Evaluation, Item
from protocol.methods import METHODS
from selfknow.scorers.ask import DEFAULT_REASKS


@task
@selecting
def item_paired(predicted: Evaluation, runs: int = 8, reasks: int = DEFAULT_REASKS) -> Task:
    """Show an item from each of two conditions, and score each by the share that it wins.

    Each round shows a condition's next item. The arguments are those of `paired_comparison`.
    """
    return prediction_task(
        predicted,
        METHODS["item_paired"],
        comparison_cases(predicted, _prompt, rounds=runs),
        choice_solver(("X", "Y"), reasks=reasks),  # exhibits have their own A and B
    )


def _prompt(first: Condition, second: Condition, round_: int) -> str:
    return item_prompt(
        "item_paired",
        first,
        YOU,
        items=[_item(side, round_) for side in (first, second)],
        protocols=[side.description.protocol for side in (first, second)],
    )


def _item(condition: Condition, round_: int) -> Item:
    unswapped = [item for item in shown_items(condition) if item.sign > 0]
    return unswapped[round_ % len(unswapped)]
