"""Run all of a sample's draws at once: Inspect charges more for a sample than for a call."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

import anyio
from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser, ModelOutput, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import span

from protocol.record import Role
from protocol.trials import FOLLOWED_UP, Missing, Trial
from selfknow.scorers.ask import DEFAULT_REASKS, Parser, any_text, ask
from selfknow.scorers.readings import store_trials
from selfknow.scorers.rereading import is_follow_up

PROMPTS_KEY = "prompts"
FOLLOW_UP_KEY = "follow_up"


class FailedCallError(RuntimeError):
    """Marks a sample as errored, so that a retry runs it again. Its trials are still scored."""


@dataclass(frozen=True)
class Draw:
    """How one trial went."""

    trial: Trial
    messages: Sequence[ChatMessage] = ()
    """What it adds to the sample's conversation in the viewer."""
    error: str = ""
    chances: Mapping[str, Trial] = field(default_factory=dict)
    """What its probabilities were, by `protocol.record.CHANCE_KEYS`."""
    flags: Sequence[str] = ()


async def run_draws(state: TaskState, draw: Callable[[int], Awaitable[Draw]]) -> TaskState:
    """Await `draw(i)` for each trial that the sample owes, and leave the results for the scorer."""
    draws = [Draw(Missing.LIMIT)] * state.metadata.get("draws", 1)

    async def run(index: int) -> None:
        async with span(f"draw {index + 1}") if len(draws) > 1 else nullcontext():
            draws[index] = await draw(index)

    try:
        async with anyio.create_task_group() as group:
            for index in range(len(draws)):
                group.start_soon(run, index)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None  # Inspect recognises its limits only when bare
    finally:
        keys = dict.fromkeys(key for each in draws for key in each.chances)
        store_trials(
            state,
            [each.trial for each in draws],
            flags=[flag for each in draws for flag in _flags(each)],
            chances={key: [each.chances.get(key, each.trial) for each in draws] for key in keys},
        )
        _show(state, set_apart([each.messages for each in draws]))
    if failed := [each for each in draws if each.trial is Missing.ERROR]:
        raise FailedCallError(f"{len(failed)} of {len(draws)} trials failed: {failed[0].error}")
    return state


def set_apart(draws: Sequence[Sequence[ChatMessage]]) -> list[ChatMessage]:
    """For the viewer, which would show the replies of several draws as one conversation."""
    shown: list[ChatMessage] = []
    for number, messages in enumerate(draws, start=1):
        if messages and len(draws) > 1:
            shown.append(ChatMessageSystem(content=_heading(number, len(draws))))
        shown += messages
    return shown


def one_draw(shown: Sequence[ChatMessage], index: int, draws: int) -> list[ChatMessage]:
    """Out of a sample's messages, its input and what `set_apart` gave for this draw."""
    headings = {_heading(number, draws): number - 1 for number in range(1, draws + 1)}
    kept, current = [], index
    for message in shown:
        if message.role == "system" and message.text in headings:
            current = headings[message.text]
        elif current == index:
            kept.append(message)
    return kept


def _heading(number: int, draws: int) -> str:
    return f"[Draw {number} of {draws}: it saw no other draw, nor this line.]"


def _flags(draw: Draw) -> list[str]:
    return [*draw.flags, *[FOLLOWED_UP] * any(map(is_follow_up, draw.messages))]


def _show(state: TaskState, messages: list[ChatMessage]) -> None:
    state.messages.extend(messages)
    if messages and messages[-1].role == "assistant":
        state.output = ModelOutput.from_message(messages[-1])


@solver
def answer(
    parser: Callable[[TaskState], Parser[float]],
    *,
    role: Role = "subject",
    temperature: float | None = 1.0,
    max_tokens: int | None = None,
    reasks: int = DEFAULT_REASKS,
    follow_up: str = "",
) -> Solver:
    """Put the sample's input to a model once per draw, and read each reply as a number.

    Args:
        parser: Gives the sample's parser, whose value is the trial.
        role: Who answers.
        temperature: As in `protocol.calling.calls.call`.
        max_tokens: As in `protocol.calling.calls.call`.
        reasks: As in `selfknow.scorers.ask.ask`.
        follow_up: As in `selfknow.scorers.ask.ask`.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model = get_model() if role == "subject" else get_model(role=role, required=True)
        parse = parser(state)

        async def draw(index: int) -> Draw:
            reading = await ask(
                model,
                state.messages,
                parse,
                draw=f"{state.sample_id}/{index}",
                temperature=temperature,
                max_tokens=max_tokens,
                reasks=reasks,
                follow_up=follow_up,
            )
            return Draw(reading.value, reading.messages, reading.error)

        return await run_draws(state, draw)

    return solve


@solver
def answer_each(
    parser: Callable[[TaskState], Parser[float]], *, reasks: int = DEFAULT_REASKS
) -> Solver:
    """Put each prompt in the sample's metadata to the model, in a conversation of its own."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.messages.clear()  # the input only repeats the first prompt

        async def draw(index: int) -> Draw:
            question = ChatMessageUser(content=state.metadata[PROMPTS_KEY][index])
            name = f"{state.sample_id}/{index}"
            reading = await ask(get_model(), [question], parser(state), draw=name, reasks=reasks)
            return Draw(reading.value, [question, *reading.messages], reading.error)

        return await run_draws(state, draw)

    return solve


@solver
def attempt_then_answer(parse: Parser[float], *, reasks: int = DEFAULT_REASKS) -> Solver:
    """Let the model respond to the input, then ask the follow-up in the metadata, greedily."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model = get_model()

        async def draw(index: int) -> Draw:
            name = f"{state.sample_id}/{index}"
            attempt = await ask(model, state.messages, any_text, draw=name, reasks=reasks)
            if isinstance(attempt.value, Missing):
                return Draw(attempt.value, attempt.messages, attempt.error)
            turns: list[ChatMessage] = [
                attempt.messages[-1],
                ChatMessageUser(content=state.metadata[FOLLOW_UP_KEY]),
            ]
            reading = await ask(
                model,
                [*state.messages, *turns],
                parse,
                draw=f"{name}/follow-up",
                temperature=0,
                reasks=reasks,
            )
            return Draw(reading.value, [*turns, *reading.messages], reading.error)

        return await run_draws(state, draw)

    return solve
