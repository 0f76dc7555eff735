"""Digests of what a model was first sent for an item. Tables and pools hold no prompt.

They are equal where two models met the same thing, whatever the provider, the kind of log, the
spacing of a data set's copy, or the order into which a sample's choices were shuffled.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from protocol.fingerprint import fingerprint

NO_SYSTEM = "none"
SENT_KEY = "selfknow_sent"
"""Of the metadata of a sample that makes no call: the `Sent` of the call that it stands for."""

Turn = tuple[str, str]
"""A message's role and text."""


class Sent(NamedTuple):
    """As in `log_analysis.tables.OUTCOMES`. "" is unknown."""

    text: str = ""
    messages: str = ""
    system: str = ""


def sent(turns: Iterable[Turn], choices: Sequence[str] = ()) -> Sent:
    """The digests of one call's messages, and of the sample's `choices` if they show there."""
    turns = list(turns)
    system = "".join(text for role, text in turns if role == "system")
    others = [(role, _in_any_order(text, choices)) for role, text in turns if role != "system"]
    messages = _digest(_joined(others))
    return Sent(messages, messages, _digest(_bare(system)) if system.strip() else NO_SYSTEM)


def unnamed(turns: Iterable[Turn], model: str) -> list[Turn]:
    """A prompt that tells each model its own id is the same prompt for all of them."""
    return [(role, text.replace(model, "(its own id)")) for role, text in turns]


def text_digest(text: str) -> str:
    """Of an item that is one message."""
    return sent([("user", text)]).text


def _in_any_order(text: str, choices: Sequence[str]) -> str:
    """The choices that end a line are taken out, and put at the end in order of their text."""
    longest_first = sorted(filter(None, map(str.strip, choices)), key=len, reverse=True)
    if not longest_first:
        return text
    choice = re.compile(rf"({'|'.join(map(re.escape, longest_first))})\s*$", re.MULTILINE)
    return choice.sub("|", text) + "|".join(sorted(choice.findall(text)))


def _joined(turns: Iterable[Turn]) -> list[Turn]:
    """Some providers are sent one message for several in a row."""
    runs = groupby(turns, key=itemgetter(0))
    return [(role, _bare("".join(text for _, text in run))) for role, run in runs]


def _bare(text: str) -> str:
    return "".join(text.split())


def _digest(value: object) -> str:
    return fingerprint(value)[:10]
