"""What the scorer of a user's own task shares with `selfknow.solvers.wrapped`.

A sample's metadata must end as `protocol.record.SampleRecord` says. But the task may use the same
keys, so ours are set aside while it runs, and its own move below `TASK_METADATA_KEY` afterwards.
"""

from collections.abc import Mapping
from typing import Any

import anyio
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import Model, model_roles
from inspect_ai.solver import TaskState

from protocol.calling.guard import RunGuard, Watch
from protocol.calling.inspect_internals import set_models
from protocol.record import (
    OUTCOME_KEY,
    SCALE_KEY,
    TASK_LOG_KEY,
    TASK_METADATA_KEY,
    TASK_SAMPLE_KEY,
    SampleRecord,
)

OUR_KEYS = (
    *SampleRecord.model_fields,
    OUTCOME_KEY,
    SCALE_KEY,
    TASK_METADATA_KEY,
    TASK_SAMPLE_KEY,
    TASK_LOG_KEY,
)
RECORD_IN_STORE = "selfknow_record"
_LONGEST_WAIT_SECONDS = 120


class _WatchedRoles(dict[str, Model | list[Model]]):
    """Notes each role that is asked for in vain, which Inspect then gives to the subject."""

    def get(self, key: str, default: Any = None) -> Any:
        if key not in self and key not in (unfilled := FirstSample.current().unfilled_roles):
            unfilled.append(key)
        return super().get(key, default)


class FirstSample(Watch):
    """Runs one sample ahead of the rest, as only a call shows what kind of score it gets."""

    def __init__(self) -> None:
        self.unfilled_roles: list[str] = []
        """Those that the task has asked for, and that no model was given for, in that order."""
        self.ended = anyio.Event()
        self._begun = False

    async def start(self, samples: list[Sample], epochs: int) -> None:
        set_models(_WatchedRoles(model_roles()))

    async def admit(self, id: str, epoch: int) -> None:
        if self._begun:
            with anyio.move_on_after(_LONGEST_WAIT_SECONDS):
                await self.ended.wait()
            self.ended.set()
        self._begun = True


def is_wrapped(task: Task) -> bool:
    """Whether a task is a user's own."""
    return isinstance(task.early_stopping, RunGuard) and FirstSample in task.early_stopping.watches


def set_record_aside(state: TaskState) -> None:
    """Give a sample back its own metadata, unless that was done before."""
    if not state.store.get(RECORD_IN_STORE):
        ours = {key: state.metadata.pop(key) for key in OUR_KEYS if key in state.metadata}
        state.metadata.update(ours.pop(TASK_METADATA_KEY, {}))
        state.store.set(RECORD_IN_STORE, ours)


def restore_record(state: TaskState) -> bool:
    """Put our metadata back. False if that was done before."""
    if ours := state.store.get(RECORD_IN_STORE):
        state.store.delete(RECORD_IN_STORE)
        state.metadata = recorded(state.metadata, ours)
    return bool(ours)


def recorded(theirs: dict[str, object], ours: Mapping[str, object]) -> dict[str, object]:
    displaced = {key: value for key, value in theirs.items() if key in OUR_KEYS}
    rest = {key: value for key, value in theirs.items() if key not in OUR_KEYS}
    return {**rest, **ours, **({TASK_METADATA_KEY: displaced} if displaced else {})}
