"""Let `inspect score` find the scorers that a user's task file defines."""

from pathlib import Path

from inspect_ai.scorer import Scorer, Target, scorer
from inspect_ai.solver import TaskState

from inspect_tasks.own.loading import running_users_code
from protocol.calling.inspect_internals import task_function
from protocol.errors import UserError
from selfknow.scorers.wrapped import set_record_aside

loaded_files: set[str] = set()


@scorer(metrics=[])
def task_file(path: str) -> Scorer:
    """Gives no score. It stands before the task's scorers, and so loads them before their turn."""
    if path not in loaded_files:
        if not Path(path).is_file():
            raise UserError(
                f"This log's scorers are in {path}, which is not there. Put it back, or name a "
                "scorer with --scorer FILE.py@NAME."
            )
        with running_users_code(path, Path(path)):
            task_function("", Path(path))

    async def score(state: TaskState, target: Target) -> None:
        set_record_aside(state)

    return score
