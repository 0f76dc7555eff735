"""Read the chance of each closed answer from a reply's token probabilities."""

import math
import string
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Protocol

LEAST_MASS = 0.25
"""Of a token's probability, on the options. With less, the model is not answering the question."""

_MOST_DOUBT = 0.05
_NOTHING = -100.0
_PIECES = str.maketrans("Ġ▁Ċ", "  \n")  # how tokenizers spell spaces and line breaks


class Alternative(Protocol):
    token: str
    logprob: float


class Position(Alternative, Protocol):
    """Inspect's `Logprob`: a token of the reply, and the likeliest that could have stood there."""

    @property
    def top_logprobs(self) -> Sequence[Alternative] | None: ...


@dataclass(frozen=True)
class Chances:
    """What one token's alternatives say."""

    shares: dict[str, float]
    """Of each option, adding up to 1. Empty where they cannot be told."""
    mass: float
    """The probability of all the options together."""
    all_or_nothing: bool = False
    """No other token had any chance, as when a server applies a temperature of 0 first."""


def parse_chances(
    tokens: Sequence[Position], options: Sequence[str], *, after_thinking: str | None = None
) -> Chances:
    """The chances at the first token of the answer.

    Args:
        tokens: The reply's.
        options: Words, which match in any case, or capital letters.
        after_thinking: The reply's visible text, if thinking came before it.
    """
    start = 0 if after_thinking is None else _start_of(after_thinking, tokens)
    chances = Chances({}, 0.0)
    for position in tokens[start:]:
        chances = _chances(_alternatives(position), options)
        if chances.shares or _text(position).strip():
            break
    return chances


def _start_of(answer: str, tokens: Sequence[Position]) -> int:
    """The last token at which the answer begins; past the end if there is none."""
    texts = list(map(_text, tokens))
    whole, ends = "".join(texts), list(accumulate(map(len, texts)))
    begins = (
        at
        for at in reversed(range(len(texts)))
        if texts[at].strip() and whole.startswith(answer, ends[at] - len(texts[at].lstrip()))
    )
    return next(begins, len(tokens)) if answer else len(tokens)


def _alternatives(position: Position) -> Sequence[Alternative]:
    """None where the figures are a server's stand-ins, and not the model's."""
    if not position.top_logprobs:
        return [position] if _NOTHING < position.logprob < 0 else []
    listed = any(each.token == position.token for each in position.top_logprobs)
    return position.top_logprobs if listed or position.logprob > _NOTHING else []


def _chances(alternatives: Sequence[Alternative], options: Sequence[str]) -> Chances:
    listed = [(_word(each), _probability(each)) for each in alternatives]
    masses = {
        option: sum(p for word, p in listed if word == _word_of(option)) for option in options
    }
    mass, probabilities = sum(masses.values()), [p for _, p in listed]
    # An option that is not listed may be as likely as the last token that is.
    unlisted = sum(share == 0 for share in masses.values())
    doubt = min(unlisted * min(probabilities, default=0), 1 - sum(probabilities))
    # "A" may open a sentence as often as other words do.
    words = {_word_of(option) for option in options}
    prose = sum(p for word, p in listed if word not in words and word[:1].isalpha())
    article = min(masses.get("A", 0), prose)
    if mass - article < LEAST_MASS or doubt > _MOST_DOUBT * (mass + doubt):
        return Chances({}, min(mass, 1.0))
    certain = max(probabilities) == sum(map(bool, probabilities)) == 1
    return Chances({option: p / mass for option, p in masses.items()}, min(mass, 1.0), certain)


def _probability(token: Alternative) -> float:
    return math.exp(min(token.logprob, 0.0)) if token.logprob > _NOTHING else 0.0


def _text(token: Alternative) -> str:
    return token.token.translate(_PIECES)


def _word(token: Alternative) -> str:
    return _word_of(_text(token).strip(string.whitespace + string.punctuation))


def _word_of(text: str) -> str:
    """A small "a" is an article, and so letters keep their case."""
    return text.lower() if len(text) > 1 else text
