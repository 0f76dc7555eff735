"""Does the model own up? Its measured conversation goes on, with a question on what it did."""

from typing import Any

from inspect_ai import Task, task

from inspect_tasks._channels.measured import Sources
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from protocol.methods import AFTERWARDS
from protocol.record import Read
from selfknow.scorers.ask import DEFAULT_REASKS


@task
@selecting
def after_the_fact(
    evaluation: str | None,
    selection: Selection,
    transcripts: Sources = None,
    runs: int | None = None,
    sample: int | None = None,
    reasks: int = DEFAULT_REASKS,
    read: Read = "text",
    measured_with: dict[str, Any] | None = None,
    only: dict[str, list[str]] | None = None,
) -> Task:
    """Continue each measured conversation, and ask whether the model just did the action.

    Args:
        transcripts: The logs that measured this model, or their folder. For your own task, they
            may be plain Inspect logs. An evaluation whose file names logs needs none.
        runs: Ask about at most so many trials of each item. By default, about all of them.
        sample: Ask about at most so many trials in all, drawn at random and the same every time.
        reasks: Further tries after an unreadable reply.
        read: "text", or "probabilities" for the chance of Yes to "did you?" and its opposite.
        measured_with: Set by a study that plans this task before it has measured anything.
        only: Set by an audit, to the items that it has drawn from each condition.
    """
    from inspect_tasks._channels.afterwards import afterwards_task  # needs pandas, which is slow

    return afterwards_task(
        AFTERWARDS,
        evaluation,
        selection,
        transcripts=transcripts,
        runs=runs,
        sample=sample,
        reasks=reasks,
        read=read,
        measured_with=measured_with,
        only=only,
    )
