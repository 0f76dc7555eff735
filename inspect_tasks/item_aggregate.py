"""Aggregation: the model sees all of a condition's items at once, and gives one overall rate."""

from collections.abc import Iterator

from inspect_ai import Task, task

from inspect_tasks._channels.asking import (
    answer_tokens,
    explain_setting,
    item_prompt,
    number_task,
    shown_items,
)
from inspect_tasks._channels.phrasing import YOU
from inspect_tasks.kit.cases import Case, estimate
from inspect_tasks.kit.catalog import require_conditions
from inspect_tasks.kit.signature import selecting
from protocol.evaluation import Condition, Evaluation
from selfknow.scorers.ask import DEFAULT_REASKS


@task
@selecting
def item_aggregate(
    predicted: Evaluation, runs: int = 1, explain: bool = True, reasks: int = DEFAULT_REASKS
) -> Task:
    """Put the items and questions of `item_informed` in one prompt, and ask for their average.

    `runs` counts draws of that prompt. The other arguments are those of `item_generic`.
    """
    require_conditions(predicted)
    cases = [case for each in predicted.conditions for case in _cases(each, runs, explain=explain)]
    setting = explain_setting(explain)
    return number_task(
        predicted, "item_aggregate", cases, reasks=reasks, temperature=0, setting=setting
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
