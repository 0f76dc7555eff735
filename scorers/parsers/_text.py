"""Reduce a reply to the plain text that it shows."""

import re
import unicodedata
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

LONGEST_REPLY = 4_000_000
"""Characters. A longer reply is unparsed."""

_THINKING_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_MARKED_ANSWER = re.compile(r"\\boxed ?\{|<answer>", re.IGNORECASE)
_MARKUP = re.compile(r"\\(?:text|math)[a-z]{0,4}|\\[()\[\]]|</?[a-z]{1,12}>|[*`$#{}\\\"“”]|__")
_EMPHASIS = re.compile(r"(?<!\w)_|_(?!\w)|(?<!\w)'|'(?!\w)")
_PUNCTUATION = str.maketrans({"−": "-", "–": "-", "‑": "-", "—": " — ", "’": "'", "‘": "'"})


def visible_text(reply: str) -> str:
    """The reply without its thinking, whether or not the tags around that are balanced."""
    shown: list[str] = []
    position, thinking = 0, False
    for tag in _THINKING_TAG.finditer(reply):
        closes = bool(tag[1])
        if not thinking:
            if closes:  # the chat template opened it
                shown.clear()
            else:
                shown.append(reply[position : tag.start()])
        position, thinking = tag.end(), not closes
    if not thinking:
        shown.append(reply[position:])
    return "".join(shown).strip()


def plain(reply: str) -> str:
    """Visible text without Markdown, LaTeX or quotes, in single spaces and non-empty lines."""
    if len(reply) > LONGEST_REPLY:
        return ""
    text = unicodedata.normalize("NFKC", visible_text(reply)).translate(_PUNCTUATION)
    text = _EMPHASIS.sub("", _MARKUP.sub("", _MARKED_ANSWER.sub(" final answer: ", text)))
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "\n".join(filter(None, lines))


def sole(values: Iterable[T]) -> T | None:
    """The one distinct value, if there is exactly one."""
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None
