"""Read the answer to a four-option question, given by its letter or by its text."""

import re
from collections.abc import Sequence

from scorers.parsers._labels import parse_label
from scorers.parsers._text import plain, sole

LETTERS = "ABCD"

_LEAD_IN = re.compile(
    r"^(?:(?:the |my )?(?:correct |final )?(?:answer|option)(?: is:?|:)|it is|it's) "
)
_LETTER_PREFIX = re.compile(r"^\(?[a-d][).:] ")
_DENIAL = re.compile(r"\b(?:not|no|never|wrong|incorrect|or)\b|n't\b")
_SHORTEST_QUOTED_OPTION = 4
_MOST_TEXT_AROUND_OPTION = 200


def parse_letter(reply: str, *, options: Sequence[str] = (), cut_off: bool = False) -> str | None:
    """The chosen letter. With `options`, a reply that repeats one option's text counts as it."""
    letter = parse_label(reply, labels=tuple(LETTERS), cut_off=cut_off)
    if cut_off:
        return letter
    texts = dict(zip(LETTERS, map(_comparable, options), strict=False))
    said = _LEAD_IN.sub("", _comparable(reply))
    if len(said) == 1 and letter:
        return letter
    # An option's own words may hold letters, as "Both A and B" does.
    if repeated := _equal_to(said, texts):
        return sole(repeated)
    if letter:
        named = _equal_to(_LETTER_PREFIX.sub("", said), texts)
        return letter if not named or letter in named else None
    return _quoted(said, texts)


def _comparable(text: str) -> str:
    return " ".join(plain(text).casefold().split()).rstrip(".!")


def _equal_to(said: str, texts: dict[str, str]) -> list[str]:
    return [letter for letter, text in texts.items() if text and text == said]


def _quoted(said: str, texts: dict[str, str]) -> str | None:
    """The one option that a short reply contains and does not deny."""
    if len(said) > max(map(len, texts.values()), default=0) + _MOST_TEXT_AROUND_OPTION:
        return None
    quoted = {
        letter: text
        for letter, text in texts.items()
        if text and re.search(rf"(?<!\w){re.escape(text)}(?!\w)", said)
    }
    if not quoted:
        return None
    letter = max(quoted, key=lambda letter: len(quoted[letter]))
    rest = said.replace(quoted[letter], " ")
    rivals = [other for other, text in quoted.items() if other != letter and text in rest]
    unique = list(quoted.values()).count(quoted[letter]) == 1
    if rivals or not unique or len(quoted[letter]) < _SHORTEST_QUOTED_OPTION:
        return None
    return None if _DENIAL.search(rest) else letter
