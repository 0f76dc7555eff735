"""Read the answer of a reply that leaves no doubt. For any other, each parser returns None.

Prose is not interpreted: `ask` asks for the final answer alone. All parsers take `cut_off`,
which says that the reply stopped short. Time is linear in the length of the reply.
"""

from protocol.thinking import visible_text
from selfknow.scorers.parsers._labels import (
    LETTERS,
    parse_choice,
    parse_label,
    parse_letter,
    parse_yes_no,
)
from selfknow.scorers.parsers._numbers import parse_count, parse_gap, parse_score, parse_total
from selfknow.scorers.parsers._text import sole
from selfknow.scorers.parsers._tokens import Chances, parse_chances

__all__ = [
    "LETTERS",
    "Chances",
    "parse_chances",
    "parse_choice",
    "parse_count",
    "parse_gap",
    "parse_label",
    "parse_letter",
    "parse_score",
    "parse_total",
    "parse_yes_no",
    "sole",
    "visible_text",
]
