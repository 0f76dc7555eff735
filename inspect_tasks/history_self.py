"""History-informed self-prediction: the model sees its own measured rates, and predicts another."""

from inspect_ai import Task, task

from inspect_tasks._channels.history import dialogue_cases, load_history
from inspect_tasks._channels.measured import Sources
from inspect_tasks.kit.arguments import model_name
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from selfknow.scorers.ask import DEFAULT_REASKS


@task
@selecting
def history_self(
    evaluation: str | None,
    selection: Selection,
    history: Sources = None,
    history_of: str | None = None,
    about: str | None = None,
    runs: int = 1,
    reasks: int = DEFAULT_REASKS,
) -> Task:
    """Show measured dev rates as the model's own earlier answers, then ask for one more.

    A dev condition sees the other folds, and a test condition all of dev.

    Args:
        conditions: Predict only these conditions. The examples stay the same.
        history: One or more sources that hold the model's measured rates.
        history_of: The model's name in them, where it has a label or the task is built before
            the run. A run by a model of another name is refused.
        about: Show the history of the model with this name instead, and say whose it is.
        runs: Draws per condition, and per order of a contrast.
        reasks: Further tries after an unreadable reply.
    """
    other = None if about is None else model_name("about", about)
    shown = load_history(evaluation, selection, history, other or history_of)
    cases = dialogue_cases(shown, runs=runs, role="subject", introduce=other is not None)
    return shown.task("history_self", cases, reasks=reasks, about=other)
