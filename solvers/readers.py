"""Which model is reading a prompt, for the few prompts that depend on it."""

from collections.abc import Callable
from dataclasses import replace

from inspect_ai.model import Model, ModelConfig, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from protocol.calling.guard import run_metadata
from protocol.calling.inspect_internals import resolved_config
from protocol.identity import LABEL_KEY, ModelIdentity, reasoning_setting, weights_of
from protocol.record import Role


def identify(model: Model) -> ModelIdentity:
    """A model's identity, less any label: that belongs to a run."""
    config = resolved_config(model)
    # Dumped, the arguments are as a log holds them.
    arguments = ModelConfig(model=str(model), args=model.model_args).model_dump(mode="json")["args"]
    reasoning = reasoning_setting(dict(config))
    return ModelIdentity(str(model), reasoning, arguments, config.system_message or "")


def running_subject() -> ModelIdentity:
    """The model under test in the run that is under way."""
    label = str(run_metadata().get(LABEL_KEY) or "")
    return replace(identify(get_model()), label=str(label))


@solver
def reword_for(name: str, reworded: Callable[[str], str], *, role: Role = "subject") -> Solver:
    """Give the model called `name`, and no other, the prompt `reworded(sample_id)`."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        reader = (
            running_subject()
            if role == "subject"
            else identify(get_model(role=role, required=True))
        )
        if name == reader.name or weights_of(name) == reader.weights:
            state.user_prompt.text = reworded(str(state.sample_id))
        return state

    return solve
