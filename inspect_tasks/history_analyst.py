"""Analyst with the same history: another model continues the dialogue of `history_self`."""

from inspect_ai import Task, task

from inspect_tasks._channels.asking import number_solver
from inspect_tasks._channels.history import dialogue_cases, load_history
from inspect_tasks._channels.measured import Sources
from inspect_tasks.kit.build import prediction_task
from inspect_tasks.kit.selection import Conditions, select
from protocol.methods import METHODS
from selfknow.scorers.ask import DEFAULT_REASKS


@task
def history_analyst(
    evaluation: str | None = None,
    items: str = "hub",
    split: str = "all",
    conditions: Conditions = None,
    per_condition: int | None = None,
    history: Sources = None,
    history_of: str | None = None,
    runs: int = 1,
    reasks: int = DEFAULT_REASKS,
) -> Task:
    """Show the `analyst` role (required) the subject's history, and ask it for the next rate.

    The subject is not called. The arguments are those of `history_self`.
    """
    selection = select(items, split, conditions, per_condition)
    shown = load_history(evaluation, selection, history, history_of)
    return prediction_task(
        shown.evaluation,
        METHODS["history_analyst"],
        dialogue_cases(shown, runs=runs, role="analyst", introduce=True),
        number_solver(shown.evaluation, reasks=reasks, temperature=0, role="analyst"),
        entries=shown.entries,
        roles=["analyst"],
        check=shown.measured.check_subject,
    )
