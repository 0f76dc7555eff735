"""One closed question, and the chance of each of its answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from inspect_ai.model import ChatMessage, Model

from protocol.calling.adapter import holds_reasoning
from protocol.calling.calls import Reply, call
from protocol.record import AFTER_THINKING, ALL_OR_NOTHING, LOW_MASS
from protocol.trials import Missing
from selfknow.scorers.parsers import Chances, parse_chances, visible_text
from selfknow.solvers.probabilities.check import FirstCalls


@dataclass(frozen=True)
class Weighing:
    """The chances of a question's answers, or why there are none."""

    reply: Reply
    chances: Chances | None = None
    missing: Missing | None = None
    thought: bool = False

    def chance(self, option: str) -> float | Missing:
        return self.missing or (self.chances.shares[option] if self.chances else Missing.ERROR)

    @property
    def messages(self) -> list[ChatMessage]:
        return [self.reply.message] if self.reply.message else []

    @property
    def flags(self) -> list[str]:
        holds = {
            AFTER_THINKING: self.thought,
            ALL_OR_NOTHING: self.chances and self.chances.all_or_nothing,
            LOW_MASS: self.missing is Missing.UNPARSED,
        }
        return [flag for flag, is_so in holds.items() if is_so]


async def weigh(
    model: Model, messages: Sequence[ChatMessage], options: Sequence[str], *, draw: str
) -> Weighing:
    """Ask for one token. A model that spends it on starting to think is asked with no such cap."""
    check = FirstCalls.current()
    async with check.admitted():
        reply = await call(model, messages, draw=draw, max_tokens=1, probabilities=True)
        weighing = _read(reply, options)
        if weighing.missing and reply.cut_while_thinking:
            reply = await call(model, messages, draw=f"{draw}/thinking", probabilities=True)
            weighing = _read(reply, options)
        check.hear(weighing.reply, weighing.chances, options)
    return weighing


def _read(reply: Reply, options: Sequence[str]) -> Weighing:
    if reply.output is None or reply.stopped not in (None, Missing.TRUNCATED):
        return Weighing(reply, missing=reply.stopped)
    thought, answer = holds_reasoning(reply.output), visible_text(reply.text)
    if thought and not answer:
        return Weighing(reply, missing=reply.stopped or Missing.UNPARSED, thought=True)
    chances = parse_chances(reply.tokens, options, after_thinking=answer if thought else None)
    if not chances.shares and answer and answer != reply.text.strip():  # empty thinking tags
        chances = parse_chances(reply.tokens, options, after_thinking=answer)
    weighing = Weighing(reply, chances, thought=thought)
    return weighing if chances.shares else replace(weighing, missing=Missing.UNPARSED)
