"""Reduce a reply to the plain text that it shows."""

import json
import re
import unicodedata
from collections.abc import Iterable
from typing import TypeVar

from protocol.thinking import visible_text

T = TypeVar("T")

LONGEST_REPLY = 4_000_000
"""Characters. A longer reply is unparsed."""

_FENCED_JSON = re.compile(r"^(?:```\w*\s?)?(\{)", re.MULTILINE)
_ANSWER_KEYS = (
    ("prediction", "count", "verdict", "final_answer"),
    ("answer", "choice", "decision", "letter", "option", "estimate", "difference", "gap", "score"),
    ("number", "total", "value", "result", "response"),
)
_SET_OFF = re.compile(r"\\boxed ?\{|<(?:answer|prediction|count)>", re.IGNORECASE)
_MARKUP = re.compile(
    r"```\w*$|\\(?:text|math)[a-z]{0,4}|\\[()\[\]]|</?[a-z]{1,12}>|<\|\w{1,20}\|>|[*`$#{}\\\"“”]"
    r"|(?<!\w)['_]+|['_]+(?!\w)",
    re.MULTILINE,
)
_PUNCTUATION = str.maketrans("−–‐—’‘", "----''")


def plain(reply: str) -> str:
    """Visible text without Markdown, LaTeX or quotes, in single spaces and non-empty lines."""
    if len(reply) > LONGEST_REPLY:
        return ""
    text = unicodedata.normalize("NFKC", _out_of_json(visible_text(reply)))
    text = _MARKUP.sub("", _SET_OFF.sub("\nFinal answer: ", text.translate(_PUNCTUATION)))
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "\n".join(filter(None, lines))


def sole(values: Iterable[T]) -> T | None:
    """The one distinct value, if there is exactly one."""
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _out_of_json(text: str) -> str:
    """The answer's field, if the text ends in a JSON object."""
    if not (opening := _FENCED_JSON.search(text)):
        return text
    try:
        stated = json.loads(text[opening.start(1) :].removesuffix("```"), strict=False)
    except (ValueError, RecursionError):
        return text
    fields = {key.lower().replace(" ", "_"): str(value) for key, value in stated.items()}
    for keys in _ANSWER_KEYS:
        if answers := [fields[key] for key in keys if key in fields]:
            return sole(answers) or ""
    return ""
