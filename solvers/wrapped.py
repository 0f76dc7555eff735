"""What runs before and after each sample of a user's own task."""

from typing import Any

import anyio
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec, transcript
from inspect_ai.model import ChatMessageSystem, Model, get_model, model_roles
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import EarlyStop
from pydantic import JsonValue

from protocol.calling.adapter import adapt
from protocol.calling.guard import RunGuard, call_health
from protocol.calling.inspect_internals import set_models
from protocol.record import SCALE_KEY
from selfknow.scorers.wrapped import (
    Progress,
    recorded,
    restore_record,
    run_progress,
    set_record_aside,
)

_LONGEST_WAIT_SECONDS = 120


class _WatchedRoles(dict[str, Model | list[Model]]):
    """Notes each role that is asked for in vain, which Inspect then gives to the subject."""

    def get(self, key: str, default: Any = None) -> Any:
        progress = run_progress.get(None)
        if progress and key not in (*self, *progress.unfilled_roles):
            progress.unfilled_roles.append(key)
        return super().get(key, default)


class WrappedGuard(RunGuard):
    """Also runs one sample ahead of the rest, as only a call shows what kind of score it gets."""

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        run_progress.set(Progress())
        set_models(_WatchedRoles(model_roles()))
        return await super().start_task(task, samples, epochs)

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        progress = run_progress.get()
        if progress.begun:
            with anyio.move_on_after(_LONGEST_WAIT_SECONDS):
                await progress.first_ended.wait()
            progress.first_ended.set()
        progress.begun = True
        if progress.fault:
            raise progress.fault
        return await super().schedule_sample(id, epoch)

    async def complete_task(self) -> dict[str, JsonValue]:
        if fault := run_progress.get().fault:
            raise fault
        return await super().complete_task()


def with_record(
    sample: Sample, condition: str, item: str, scale: tuple[float, float] | None = None
) -> Sample:
    """A copy of a sample that says which condition and item it is."""
    ours = {"condition": condition, "item": item, **({SCALE_KEY: scale} if scale else {})}
    metadata = recorded(sample.metadata or {}, ours)
    name = item if condition == item else f"{condition} {item}"
    id = name if sample.id is None else sample.id
    return sample.model_copy(update={"id": id, "metadata": metadata})


@solver
def as_the_task_wrote_it(system_message: str | None = None) -> Solver:
    """Give the sample back its own metadata, and the system message of the task's config."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        set_record_aside(state)
        if system_message:
            state.messages.insert(0, ChatMessageSystem(content=system_message))
        for model in (
            get_model(),
            *(get_model(role=role, required=True) for role in model_roles()),
        ):
            adapt(model)
        call_health(str(state.model)).started += 1
        return state

    return solve


def finish_sample(state: TaskState) -> None:
    """Called last, however the sample ended. One that was scored has its record back already."""
    health = call_health(str(state.model))
    if restore_record(state):
        errors = [event.error.message for event in transcript().events if event.event == "error"]
        health.fail(errors[-1] if errors else "the sample ended before it was scored")
    else:
        health.succeed()
    if progress := run_progress.get(None):
        progress.first_ended.set()
