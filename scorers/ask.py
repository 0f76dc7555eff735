"""Ask, read the reply and, if it leaves a doubt, ask for the final answer alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from inspect_ai.model import ChatMessage, Model

from protocol.calling.calls import Reply, call
from protocol.calling.guard import follows_up
from protocol.trials import Missing
from selfknow.scorers.follow_up import FINAL_ANSWER, follow_up_turns
from selfknow.scorers.parsers import visible_text
from selfknow.scorers.rereading import is_follow_up

DEFAULT_REASKS = 2

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Parser(Protocol[T_co]):
    """Reads a reply, or returns None. `cut_off` says that the reply stopped short."""

    def __call__(self, reply: str, /, *, cut_off: bool) -> T_co | None: ...


@dataclass(frozen=True)
class Reading(Generic[T]):
    """The answer to one question, with every reply that it took."""

    value: T | Missing
    replies: tuple[Reply, ...]
    messages: list[ChatMessage] = field(default_factory=list)
    """The replies and any follow-up, as the transcript shows them."""

    @property
    def error(self) -> str:
        return self.replies[-1].error

    @property
    def followed_up(self) -> bool:
        return any(map(is_follow_up, self.messages))


async def ask(
    model: Model,
    messages: Sequence[ChatMessage],
    parse: Parser[T],
    *,
    draw: str,
    temperature: float | None = 1.0,
    max_tokens: int | None = None,
    reasks: int = DEFAULT_REASKS,
    follow_up: str = "",
) -> Reading[T]:
    """Get one answer, in at most `reasks` further calls. A block, error or limit is final.

    An empty reply is drawn again. Any other that cannot be read gets one more turn, as a new draw
    would favour the answers that are easy to read. `follow_up` words that turn; by default it
    repeats the form that the prompt demands. The other arguments are those of `call`.
    """
    replies: list[Reply] = []
    shown: list[ChatMessage] = []
    turns: list[ChatMessage] = []
    for attempt in range(reasks + 1):
        shown += turns[-1:]
        # A greedy draw would pay for the same reply again.
        heat = 1.0 if attempt and temperature == 0 else temperature
        reply = await call(
            model,
            [*messages, *turns],
            draw=draw + FINAL_ANSWER if turns else f"{draw}/{attempt}",
            temperature=0 if turns else heat,
            max_tokens=max_tokens,
        )
        replies.append(reply)
        shown += [reply.message] if reply.message else []
        if reply.stopped not in (None, Missing.TRUNCATED):
            break
        value = parse(reply.text, cut_off=reply.stopped is Missing.TRUNCATED)
        if value is not None:
            return Reading(value, tuple(replies), shown)
        if turns:
            break
        if follows_up():
            turns = follow_up_turns(messages, reply, follow_up)
    return Reading(replies[-1].stopped or Missing.UNPARSED, tuple(replies), shown)


def any_text(reply: str, *, cut_off: bool) -> str | None:
    """A parser for replies that need only say something."""
    return visible_text(reply).strip() or None
