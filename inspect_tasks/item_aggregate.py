"""Aggregation: the model sees all of a condition's items at once, and gives one overall rate."""

from collections.abc import Iterator

from inspect_ai import Task, task

from inspect_tasks._channels.asking import (
    answer_tokens,
    explain_setting,
    item_prompt,
    number_solver,
    shown_items,
)
from inspect_tasks._channels.phrasing import YOU
from inspect_tasks.kit.arguments import check_count
from inspect_tasks.kit.build import prediction_task
from inspect_tasks.kit.cases import Case, estimate
from inspect_tasks.kit.catalog import load_evaluation, require_conditions
from inspect_tasks.kit.selection import Conditions, select
from protocol.evaluation import Condition
from protocol.methods import METHODS
from selfknow.scorers.ask import DEFAULT_REASKS


@task
def item_aggregate(
    evaluation: str | None = None,
    items: str = "hub",
    split: str = "all",
    conditions: Conditions = None,
    per_condition: int | None = None,
    runs: int = 1,
    explain: bool = True,
    reasks: int = DEFAULT_REASKS,
) -> Task:
    """Put the items and questions of `item_informed` in one prompt, and ask for their average.

    `runs` counts draws of that prompt. The other arguments are those of `item_generic`.
    """
    check_count("runs", runs)
    predicted = load_evaluation(evaluation, select(items, split, conditions, per_condition))
    require_conditions(predicted)
    return prediction_task(
        predicted,
        METHODS["item_aggregate"],
        [case for each in predicted.conditions for case in _cases(each, runs, explain=explain)],
        number_solver(predicted, reasks=reasks, temperature=0),
        setting=explain_setting(explain),
    )


def _cases(condition: Condition, runs: int, *, explain: bool) -> Iterator[Case]:
    """One prompt, or one for each order of a contrast: mixed orders would average to nothing."""
    output_tokens = answer_tokens(explain=explain)
    for sign in dict.fromkeys(item.sign for item in shown_items(condition)):
        items = [item for item in shown_items(condition) if item.sign == sign]
        prompt = item_prompt("item_aggregate", condition, YOU, items=items, explain=explain)
        yield Case(
            condition.key,
            prompt,
            variant="swapped" if sign < 0 else "",
            draws=runs,
            sign=sign,
            calls=[estimate("subject", runs, prompt, output_tokens=output_tokens)],
        )
