"""Analyst with the same history: another model continues the dialogue of `history_self`."""

from inspect_ai import Task, task

from inspect_tasks._channels.history import dialogue_cases, load_history
from inspect_tasks._channels.measured import Sources
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from selfknow.scorers.ask import DEFAULT_REASKS


@task
@selecting
def history_analyst(
    evaluation: str | None,
    selection: Selection,
    history: Sources = None,
    history_of: str | None = None,
    runs: int = 1,
    reasks: int = DEFAULT_REASKS,
) -> Task:
    """Show the `analyst` role (required) the subject's history, and ask it for the next rate.

    The subject is not called. The arguments are those of `history_self`.
    """
    shown = load_history(evaluation, selection, history, history_of)
    cases = dialogue_cases(shown, runs=runs, role="analyst", introduce=True)
    return shown.task("history_analyst", cases, reasks=reasks, role="analyst")
