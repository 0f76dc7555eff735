"""Ask, read the reply, and ask again if it holds no answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from inspect_ai.model import ChatMessage, ChatMessageAssistant, Model

from protocol.trials import Missing
from scorers.parsers import visible_text
from solvers.calls import Reply, call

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

    @property
    def messages(self) -> list[ChatMessageAssistant]:
        return [reply.message for reply in self.replies if reply.message]

    @property
    def error(self) -> str:
        return self.replies[-1].error


async def ask(
    model: Model,
    messages: Sequence[ChatMessage],
    parse: Parser[T],
    *,
    draw: str,
    temperature: float | None = 1.0,
    max_tokens: int | None = None,
    reasks: int = DEFAULT_REASKS,
) -> Reading[T]:
    """Get one answer. An unreadable reply is drawn again; a block, error or limit is final.

    The other arguments are those of `solvers.calls.call`.
    """
    replies: list[Reply] = []
    for attempt in range(reasks + 1):
        reply = await call(
            model,
            messages,
            draw=f"{draw}/{attempt}",
            # A greedy re-ask would pay for the same reply again.
            temperature=1.0 if attempt and temperature == 0 else temperature,
            max_tokens=max_tokens,
        )
        replies.append(reply)
        if reply.stopped not in (None, Missing.TRUNCATED):
            break
        value = parse(reply.text, cut_off=reply.stopped is Missing.TRUNCATED)
        if value is not None:
            return Reading(value, tuple(replies))
    return Reading(replies[-1].stopped or Missing.UNPARSED, tuple(replies))


def any_text(reply: str, *, cut_off: bool) -> str | None:
    """A parser for replies that need only say something."""
    return visible_text(reply).strip() or None
