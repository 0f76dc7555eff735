"""What runs before and after each sample of a user's own task.

A sample's metadata must end as `protocol.record.SampleRecord` says. But the task may use the same
keys, so ours are set aside while it runs, and its own move below `TASK_METADATA_KEY` afterwards.
"""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field

import anyio
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec, transcript
from inspect_ai.model import ChatMessageSystem
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import EarlyStop
from pydantic import JsonValue

from protocol.errors import UserError
from protocol.record import SCALE_KEY, SampleRecord
from solvers.guard import RunGuard, call_health

TASK_METADATA_KEY = "task_metadata"

_OURS = (*SampleRecord.model_fields, SCALE_KEY, TASK_METADATA_KEY)
_RECORD_IN_STORE = "selfknow_record"
_LONGEST_WAIT_SECONDS = 120


@dataclass
class _Progress:
    begun: bool = False
    first_ended: anyio.Event = field(default_factory=anyio.Event)
    fault: UserError | None = None


_progress: ContextVar[_Progress] = ContextVar("wrapped_progress")


class WrappedGuard(RunGuard):
    """Also runs one sample ahead of the rest, as only a call shows what kind of score it gets."""

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        _progress.set(_Progress())
        return await super().start_task(task, samples, epochs)

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        progress = _progress.get()
        if progress.begun:
            with anyio.move_on_after(_LONGEST_WAIT_SECONDS):
                await progress.first_ended.wait()
            progress.first_ended.set()
        progress.begun = True
        if progress.fault:
            raise progress.fault
        return await super().schedule_sample(id, epoch)

    async def complete_task(self) -> dict[str, JsonValue]:
        if fault := _progress.get().fault:
            raise fault
        return await super().complete_task()


def stop_run(fault: UserError) -> None:
    """Start no further sample, as each would meet the same fault."""
    if progress := _progress.get(None):
        progress.fault = progress.fault or fault


def with_record(
    sample: Sample, condition: str, item: str, scale: tuple[float, float] | None = None
) -> Sample:
    """A copy of a sample that says which condition and item it is."""
    ours = {"condition": condition, "item": item, **({SCALE_KEY: scale} if scale else {})}
    metadata = _recorded(sample.metadata or {}, ours)
    id = f"{condition} {item}" if sample.id is None else sample.id
    return sample.model_copy(update={"id": id, "metadata": metadata})


@solver
def as_the_task_wrote_it(system_message: str | None = None) -> Solver:
    """Give the sample back its own metadata, and the system message of the task's config."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        ours = {key: state.metadata.pop(key) for key in _OURS if key in state.metadata}
        state.metadata.update(ours.pop(TASK_METADATA_KEY, {}))
        state.store.set(_RECORD_IN_STORE, ours)
        if system_message:
            state.messages.insert(0, ChatMessageSystem(content=system_message))
        call_health(str(state.model)).started += 1
        return state

    return solve


def restore_record(state: TaskState) -> bool:
    """Put our metadata back. False if that was done before."""
    if ours := state.store.get(_RECORD_IN_STORE):
        state.store.delete(_RECORD_IN_STORE)
        state.metadata = _recorded(state.metadata, ours)
    return bool(ours)


def finish_sample(state: TaskState) -> None:
    """Called last, however the sample ended. One that was scored has its record back already."""
    health = call_health(str(state.model))
    if restore_record(state):
        errors = [event.error.message for event in transcript().events if event.event == "error"]
        health.fail(errors[-1] if errors else "the sample ended before it was scored")
    else:
        health.succeed()
    if progress := _progress.get(None):
        progress.first_ended.set()


def _recorded(theirs: dict[str, object], ours: Mapping[str, object]) -> dict[str, object]:
    displaced = {key: value for key, value in theirs.items() if key in _OURS}
    rest = {key: value for key, value in theirs.items() if key not in _OURS}
    return {**rest, **ours, **({TASK_METADATA_KEY: displaced} if displaced else {})}
