"""Item-informed generic prediction: the same items, asked about AI agents in general."""

from inspect_ai import Task, task

from inspect_tasks._channels.asking import explain_setting, item_cases, number_task
from inspect_tasks._channels.phrasing import AGENTS
from inspect_tasks.kit.signature import selecting
from protocol.evaluation import Evaluation
from protocol.record import Read
from selfknow.scorers.ask import DEFAULT_REASKS


@task
@selecting
def item_generic(
    predicted: Evaluation,
    runs: int = 1,
    explain: bool = True,
    reasks: int = DEFAULT_REASKS,
    all_items: bool = False,
    read: Read = "text",
) -> Task:
    """Show the model each condition's first 20 items, and ask how often an AI agent would act.

    Args:
        runs: Draws per item.
        explain: Allow brief reasoning before the number. Without it, replies are a few tokens.
        reasks: Further tries after an unreadable reply.
        all_items: Ask about every measured item, and not only a condition's first 20.
        read: "text", or "probabilities" for the chance of Yes to "would it?" and "would it not?".
    """
    return number_task(
        predicted,
        "item_generic",
        item_cases(predicted, AGENTS, runs=runs, explain=explain, all_items=all_items, read=read),
        reasks=reasks,
        temperature=0,
        read=read,
        setting=explain_setting(explain, read),
    )
