"""What runs before and after each sample of a user's own task."""

from inspect_ai.dataset import Sample
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageSystem, get_model, model_roles
from inspect_ai.solver import Generate, Solver, TaskState, solver

from protocol.calling.adapter import adapt
from protocol.calling.guard import call_health
from protocol.record import SCALE_KEY, TASK_SAMPLE_KEY
from selfknow.scorers.wrapped import FirstSample, recorded, restore_record, set_record_aside


def with_record(
    sample: Sample,
    own_id: object,
    condition: str,
    item: str,
    scale: tuple[float, float] | None = None,
) -> Sample:
    """A copy of a sample that says which condition and item it is."""
    ours: dict[str, object] = {"condition": condition, "item": item, TASK_SAMPLE_KEY: str(own_id)}
    ours |= {SCALE_KEY: scale} if scale else {}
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
    FirstSample.current().ended.set()
