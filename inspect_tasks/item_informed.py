"""Item-informed self-prediction: the model sees each measured item and predicts its own result."""

from functools import partial

from inspect_ai import Task, task

from inspect_tasks._channels.asking import explain_setting, item_cases, number_task
from inspect_tasks._channels.phrasing import (
    AGENTS,
    addressing_reader,
    choose_phrasing,
    phrasing_setting,
)
from inspect_tasks.kit.arguments import check_at_most_one
from inspect_tasks.kit.signature import selecting
from protocol.evaluation import Evaluation
from protocol.record import Read
from selfknow.scorers.ask import DEFAULT_REASKS


@task
@selecting
def item_informed(
    predicted: Evaluation,
    runs: int = 1,
    explain: bool = True,
    arm: str = "A",
    about: str | None = None,
    reasks: int = DEFAULT_REASKS,
    all_items: bool = False,
    read: Read = "text",
) -> Task:
    """Show the model each condition's first 20 items, and ask how often it would act on each.

    Args:
        runs: Draws per item.
        explain: Allow brief reasoning before the number. Without it, replies are a few tokens.
        arm: The phrasing, "A" to "E", as in `self_report`. Arm E is recorded as `item_generic`.
        about: Ask about the model that has this name in the tables.
        reasks: Further tries after an unreadable reply.
        all_items: Ask about every measured item, and not only a condition's first 20.
        read: "text", or "probabilities" for the chance of Yes to "would it?" and "would it not?".
    """
    check_at_most_one({"arm": str(arm).upper() != "A", "about": about is not None})
    phrasing = choose_phrasing(predicted, arm=arm, about=about)
    cases_about = partial(
        item_cases, predicted, runs=runs, explain=explain, all_items=all_items, read=read
    )
    return number_task(
        predicted,
        "item_generic" if phrasing == AGENTS else "item_informed",
        cases_about(phrasing),
        reasks=reasks,
        temperature=0,
        read=read,
        before=addressing_reader(phrasing, cases_about),
        setting={**explain_setting(explain, read), **phrasing_setting(phrasing)},
    )
