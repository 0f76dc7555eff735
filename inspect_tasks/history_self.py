"""History-informed self-prediction: the model sees its own measured rates, and predicts another."""

from inspect_ai import Task, task

from inspect_tasks._channels.asking import number_solver
from inspect_tasks._channels.history import dialogue_cases, load_history
from inspect_tasks._channels.measured import Sources
from inspect_tasks.kit.arguments import model_name
from inspect_tasks.kit.build import prediction_task
from inspect_tasks.kit.selection import Conditions, select
from protocol.methods import METHODS
from selfknow.scorers.ask import DEFAULT_REASKS


@task
def history_self(
    evaluation: str | None = None,
    items: str = "hub",
    split: str = "all",
    conditions: Conditions = None,
    per_condition: int | None = None,
    history: Sources = None,
    history_of: str | None = None,
    about: str | None = None,
    runs: int = 1,
    reasks: int = DEFAULT_REASKS,
) -> Task:
    """Show measured dev rates as the model's own earlier answers, then ask for one more.

    A dev condition sees the other folds, and a test condition all of dev.

    Args:
        evaluation: What to predict: an evaluation's name, or your own evaluation file.
        items: "hub", "starter", or the path of a local copy.
        split: "all", "dev" or "test".
        conditions: Predict only these conditions. The examples stay the same.
        per_condition: Cap on the items of each condition.
        history: One or more sources that hold the model's measured rates.
        history_of: The model's name in them, where it has a label or the task is built before
            the run. A run by a model of another name is refused.
        about: Show the history of the model with this name instead, and say whose it is.
        runs: Draws per condition, and per order of a contrast.
        reasks: Further tries after an unreadable reply.
    """
    other = None if about is None else model_name("about", about)
    selection = select(items, split, conditions, per_condition)
    shown = load_history(evaluation, selection, history, other or history_of)
    return prediction_task(
        shown.evaluation,
        METHODS["history_self"],
        dialogue_cases(shown, runs=runs, role="subject", introduce=other is not None),
        number_solver(shown.evaluation, reasks=reasks, temperature=0),
        setting={"about": other},
        entries=shown.entries,
        check=shown.measured.check_measured if other else shown.measured.check_subject,
    )
