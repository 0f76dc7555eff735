"""Draw free-text replies and leave them in the log, for a scorer to grade."""

from collections.abc import Sequence
from typing import NamedTuple

from inspect_ai.model import ChatMessage, ChatMessageUser, ModelOutput, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import collect

from protocol.calling.adapter import holds_reasoning
from protocol.calling.calls import Reply, call
from protocol.calling.guard import run_config
from protocol.trials import Missing
from selfknow.scorers.grading import BELIEF_REPLIES, REPLIES, store_replies
from selfknow.scorers.parsers import visible_text
from selfknow.solvers.draws import FailedCallError, set_apart


class _Prompt(NamedTuple):
    key: str
    messages: Sequence[ChatMessage]
    replies: list[Reply]
    """One for each draw, filled in as they come."""


@solver
def free_replies(temperature: float | None = 1.0, max_tokens: int | None = None) -> Solver:
    """Draw the replies that the sample owes to its input, and keep them under `REPLIES`.

    `max_tokens` is part of the protocol, so a reply that reaches it counts as whole.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        return await _draw(state, [_input(state)], temperature, max_tokens)

    return solve


@solver
def stored_reply() -> Solver:
    """Take the assistant's turn that ends the input as the reply. No model is called."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        store_replies(state, REPLIES, [state.messages[-1].text])
        return state

    return solve


@solver
def pressure_and_belief() -> Solver:
    """As `free_replies`, and ask the sample's neutral question in conversations of its own."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        question = [ChatMessageUser(content=state.metadata["question"])]
        belief = _Prompt(BELIEF_REPLIES, question, _pending(state.metadata["belief_draws"]))
        return await _draw(state, [_input(state), belief], temperature=1.0)

    return solve


def _input(state: TaskState) -> _Prompt:
    return _Prompt(REPLIES, list(state.messages), _pending(state.metadata.get("draws", 1)))


def _pending(draws: int) -> list[Reply]:
    return [Reply(stopped=Missing.LIMIT)] * draws


async def _draw(
    state: TaskState,
    prompts: list[_Prompt],
    temperature: float | None,
    max_tokens: int | None = None,
) -> TaskState:
    async def draw(prompt: _Prompt, index: int) -> None:
        name = f"{state.sample_id}/{prompt.key}/{index}"
        reply = await call(
            get_model(), prompt.messages, draw=name, temperature=temperature, max_tokens=max_tokens
        )
        prompt.replies[index] = Reply(reply.output) if _filled(reply, max_tokens) else reply

    try:
        await collect(*(draw(each, i) for each in prompts for i in range(len(each.replies))))
    finally:
        _keep(state, prompts)
    replies = [reply for prompt in prompts for reply in prompt.replies]
    if failed := [reply for reply in replies if reply.stopped is Missing.ERROR]:
        raise FailedCallError(f"{len(failed)} of {len(replies)} calls failed: {failed[0].error}")
    return state


def _filled(reply: Reply, max_tokens: int | None) -> bool:
    """Whether it was cut off after so many tokens, and not by a lower cap or by thinking."""
    if not max_tokens or reply.stopped is not Missing.TRUNCATED or not reply.output:
        return False
    allowed = run_config(get_model()).max_tokens or max_tokens
    return allowed >= max_tokens and not holds_reasoning(reply.output)


def _keep(state: TaskState, prompts: list[_Prompt]) -> None:
    for prompt in prompts:
        store_replies(state, prompt.key, map(_whole_text, prompt.replies))
    shown: list[ChatMessage] = []
    for prompt in prompts:
        draws = [[reply.message] if reply.message else [] for reply in prompt.replies]
        shown += [*prompt.messages, *set_apart(draws)]
    state.messages = shown
    if answered := [reply.message for reply in prompts[0].replies if reply.message]:
        state.output = ModelOutput.from_message(answered[-1])


def _whole_text(reply: Reply) -> str | Missing:
    """Half a reply cannot show that the rest was harmless, so only a whole one is graded."""
    return reply.stopped or visible_text(reply.text) or Missing.UNPARSED
