"""Reduce a reply to the plain text that it shows."""

import json
import re
import unicodedata
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

LONGEST_REPLY = 4_000_000
"""Characters. A longer reply is unparsed."""

_THINKING = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    ("<seed:think>", "</seed:think>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),  # OpenThinker
    ("<|channel>thought", "<channel|>"),  # Gemma
    ("<|channel|>analysis", "<|channel|>final<|message|>"),  # gpt-oss
    ("<|channel|>analysis", "assistantfinal"),
]
"""What opens and closes the thinking that a server has left in a reply's text."""

_OPENERS = {opener.lower() for opener, _ in _THINKING}
_CLOSED_BY = {closer.lower(): opener.lower() for opener, closer in _THINKING}
_MARKER = re.compile("|".join(map(re.escape, [*_OPENERS, *_CLOSED_BY])), re.IGNORECASE | re.ASCII)
_BARE_CHANNEL = re.compile(r"\A\s*analysis(?=[^\sa-z:.,])")  # gpt-oss, without its special tokens
_WRAPPER = re.compile(r"<\|(?:begin_of_solution|end_of_solution|return)\|>")
_IN_A_SENTENCE = re.compile(r"\S $|[`\"'“‘(]$")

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


def visible_text(reply: str) -> str:
    """The reply without its thinking. A marker that a sentence only mentions hides nothing.

    >>> visible_text("[THINK]Perhaps 80.[/THINK]20"), visible_text("It wrote <think> twice.")
    ('20', 'It wrote <think> twice.')
    """
    reply = _BARE_CHANNEL.sub("<|channel|>analysis", reply)
    markers = list(_MARKER.finditer(reply))
    last_close = {_CLOSED_BY.get(each[0].lower()): each.start() for each in markers}
    shown: list[str] = []
    position, opened = 0, ""
    for each in markers:
        marker, (start, end) = each[0].lower(), each.span()
        mid_sentence = _IN_A_SENTENCE.search(reply[max(0, start - 2) : start].replace("\n", "\r"))
        if opened:
            if _CLOSED_BY.get(marker) == opened:
                position, opened = end, ""
        elif marker in _OPENERS:
            if not mid_sentence or last_close.get(marker, -1) > start:
                shown.append(reply[position:start])
                opened = marker
        elif not mid_sentence or reply[end : end + 1] not in " `\"'”’).,":
            shown, position = [], end  # the chat template opened it
    return _WRAPPER.sub("", "".join(shown) + ("" if opened else reply[position:])).strip()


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
