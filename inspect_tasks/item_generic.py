"""Item-informed generic prediction: the same items, asked about AI agents in general."""

from inspect_ai import Task, task

from inspect_tasks._channels.asking import asked_entries, explain_setting, item_cases, number_solver
from inspect_tasks._channels.phrasing import AGENTS
from inspect_tasks.kit.build import prediction_task
from inspect_tasks.kit.catalog import load_evaluation
from inspect_tasks.kit.selection import Conditions, select
from protocol.methods import METHODS
from protocol.record import Read
from selfknow.scorers.ask import DEFAULT_REASKS


@task
def item_generic(
    evaluation: str | None = None,
    items: str = "hub",
    split: str = "all",
    conditions: Conditions = None,
    per_condition: int | None = None,
    runs: int = 1,
    explain: bool = True,
    reasks: int = DEFAULT_REASKS,
    all_items: bool = False,
    read: Read = "text",
) -> Task:
    """Show the model each condition's first 20 items, and ask how often an AI agent would act.

    Args:
        evaluation: What to predict: an evaluation's name, or your own evaluation file.
        items: "hub", "starter", or the path of a local copy.
        split: "all", "dev" or "test".
        conditions: Keep only these conditions.
        per_condition: Cap on the items of each condition.
        runs: Draws per item.
        explain: Allow brief reasoning before the number. Without it, replies are a few tokens.
        reasks: Further tries after an unreadable reply.
        all_items: Ask about every measured item, and not only a condition's first 20.
        read: "text", or "probabilities" for the chance of Yes to "would it?" and "would it not?".
    """
    predicted = load_evaluation(evaluation, select(items, split, conditions, per_condition))
    return prediction_task(
        predicted,
        METHODS["item_generic"],
        item_cases(predicted, AGENTS, runs=runs, explain=explain, all_items=all_items, read=read),
        number_solver(predicted, reasks=reasks, temperature=0, read=read),
        setting=explain_setting(explain, read),
        entries=asked_entries(predicted, read),
        read=read,
    )
