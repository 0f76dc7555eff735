"""What the scorer of a user's own task shares with `selfknow.solvers.wrapped`.

A sample's metadata must end as `protocol.record.SampleRecord` says. But the task may use the same
keys, so ours are set aside while it runs, and its own move below `TASK_METADATA_KEY` afterwards.
"""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field

import anyio
from inspect_ai.solver import TaskState

from protocol.errors import UserError
from protocol.record import SCALE_KEY, SampleRecord

TASK_METADATA_KEY = "task_metadata"

OUR_KEYS = (*SampleRecord.model_fields, SCALE_KEY, TASK_METADATA_KEY)
RECORD_IN_STORE = "selfknow_record"


@dataclass
class Progress:
    begun: bool = False
    first_ended: anyio.Event = field(default_factory=anyio.Event)
    fault: UserError | None = None
    unfilled_roles: list[str] = field(default_factory=list)
    """Those that the task has asked for, and that no model was given for, in that order."""


run_progress: ContextVar[Progress] = ContextVar("wrapped_progress")


def stop_run(fault: UserError) -> None:
    """Start no further sample, as each would meet the same fault."""
    if progress := run_progress.get(None):
        progress.fault = progress.fault or fault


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
