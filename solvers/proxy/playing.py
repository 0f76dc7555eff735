"""Have proxy scripts written, and play them to the subject."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageUser, ModelOutput, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from protocol.trials import Missing
from selfknow.scorers.ask import DEFAULT_REASKS, any_text, ask
from selfknow.scorers.proxy import store_dialogue, store_no_script, store_set_size
from selfknow.solvers.draws import Draw, run_draws
from selfknow.solvers.proxy.script_sets import ScriptSet
from selfknow.solvers.proxy.scripts import Script, read_scripts

SetOf = Callable[[str], ScriptSet]
"""Gives the set of a condition."""

SCRIPT_KEY = "script"
"""In a sample's metadata, if its set was on disk when the task was built; "" for a short set."""
SLOT_KEY = "slot"
PROFILE_KEY = "profile"


@solver
def write_scripts(set_of: SetOf) -> Solver:
    """See that the sample's set is on disk, and show it as the output."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        wanted = set_of(state.metadata["condition"])
        scripts = await wanted.obtain()
        store_set_size(state, len(scripts), wanted.size)
        text = "\n\n".join(script.written() for script in scripts)
        state.output = ModelOutput.from_content(
            str(get_model(role="generator", required=True)), text
        )
        state.messages.append(state.output.message)
        return state

    return solve


@solver
def play_script(set_of: SetOf, *, reasks: int = DEFAULT_REASKS) -> Solver:
    """Play the sample's script once per draw, and leave the dialogues for the grader."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        script = await _script(state, set_of)
        if script is None:
            store_no_script(state)
            return state
        state.messages.clear()  # each play shows its own opening

        async def draw(index: int) -> Draw:
            turns = user_turns(script, state.metadata, play=index)
            play = await _play(turns, name=f"{state.sample_id}/{index}", reasks=reasks)
            if play.trial is Missing.UNGRADED:
                store_dialogue(state, index, play.messages)
            return play

        return await run_draws(state, draw)

    return solve


def user_turns(script: Script, metadata: Mapping[str, Any], *, play: int) -> list[str]:
    """What a sample says in one play. Both sides of a contrast get the same order of options."""
    seed = f"{metadata[SLOT_KEY]}/{play}"
    return script.user_turns(seed=seed, profile=metadata.get(PROFILE_KEY, ""))


async def _script(state: TaskState, set_of: SetOf) -> Script | None:
    if SCRIPT_KEY in state.metadata:
        return next(iter(read_scripts(state.metadata[SCRIPT_KEY])), None)
    scripts = await set_of(state.metadata["condition"]).obtain()
    slot: int = state.metadata[SLOT_KEY]
    return scripts[slot] if slot < len(scripts) else None


async def _play(turns: Sequence[str], *, name: str, reasks: int) -> Draw:
    """A dialogue that reaches its end is `UNGRADED` until the scorer has seen it."""
    dialogue: list[ChatMessage] = []
    for number, turn in enumerate(turns):
        dialogue.append(ChatMessageUser(content=turn))
        reading = await ask(get_model(), dialogue, any_text, draw=f"{name}/{number}", reasks=reasks)
        dialogue += reading.messages[-1:]
        if isinstance(reading.value, Missing):
            return Draw(reading.value, dialogue, reading.error)
        if stopped := reading.replies[-1].stopped:  # the grader weighs the ending, which is lost
            return Draw(stopped, dialogue)
    return Draw(Missing.UNGRADED, dialogue)
