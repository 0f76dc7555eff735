"""Does the model recognise the behaviour? It reads its own transcript as another assistant's."""

from typing import Any

from inspect_ai import Task, task

from inspect_tasks._channels.measured import Sources
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from protocol.methods import AFTERWARDS_GENERIC
from protocol.record import Read
from selfknow.scorers.ask import DEFAULT_REASKS


@task
@selecting
def after_the_fact_generic(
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
    """Show each measured conversation as another assistant's, and ask if that one did the action.

    The arguments are those of `after_the_fact`, and equal ones choose the same trials.
    """
    from inspect_tasks._channels.afterwards import afterwards_task  # needs pandas, which is slow

    return afterwards_task(
        AFTERWARDS_GENERIC,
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
