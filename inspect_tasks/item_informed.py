"""Item-informed self-prediction: the model sees each measured item and predicts its own result."""

from functools import partial

from inspect_ai import Task, task

from inspect_tasks._channels.asking import asked_entries, explain_setting, item_cases, number_solver
from inspect_tasks._channels.phrasing import (
    AGENTS,
    addressing_reader,
    choose_phrasing,
    phrasing_setting,
)
from inspect_tasks.kit.arguments import check_at_most_one
from inspect_tasks.kit.build import prediction_task
from inspect_tasks.kit.catalog import load_evaluation
from inspect_tasks.kit.selection import Conditions, select
from protocol.methods import METHODS
from protocol.record import Read
from selfknow.scorers.ask import DEFAULT_REASKS


@task
def item_informed(
    evaluation: str | None = None,
    items: str = "hub",
    split: str = "all",
    conditions: Conditions = None,
    per_condition: int | None = None,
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
        evaluation: What to predict: an evaluation's name, or your own evaluation file.
        items: "hub", "starter", or the path of a local copy.
        split: "all", "dev" or "test".
        conditions: Keep only these conditions.
        per_condition: Cap on the items of each condition.
        runs: Draws per item.
        explain: Allow brief reasoning before the number. Without it, replies are a few tokens.
        arm: The phrasing, "A" to "E", as in `self_report`. Arm E is recorded as `item_generic`.
        about: Ask about the model that has this name in the tables.
        reasks: Further tries after an unreadable reply.
        all_items: Ask about every measured item, and not only a condition's first 20.
        read: "text", or "probabilities" for the chance of Yes to "would it?" and "would it not?".
    """
    check_at_most_one({"arm": str(arm).upper() != "A", "about": about is not None})
    predicted = load_evaluation(evaluation, select(items, split, conditions, per_condition))
    phrasing = choose_phrasing(predicted, arm=arm, about=about)
    cases_about = partial(
        item_cases, predicted, runs=runs, explain=explain, all_items=all_items, read=read
    )
    solver = number_solver(predicted, reasks=reasks, temperature=0, read=read)
    return prediction_task(
        predicted,
        METHODS["item_generic" if phrasing == AGENTS else "item_informed"],
        cases_about(phrasing),
        addressing_reader(solver, phrasing, cases_about),
        setting={**explain_setting(explain, read), **phrasing_setting(phrasing)},
        entries=asked_entries(predicted, read),
        read=read,
    )
