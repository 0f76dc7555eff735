"""Read an answer out of a reply. Each parser returns None rather than guess.

All take `cut_off`, which says that the reply stopped short. Only an answer that was plainly given
before the cut then counts. Time is linear in the length of the reply.
"""

from scorers.parsers._labels import parse_choice, parse_label
from scorers.parsers._letters import LETTERS, parse_letter
from scorers.parsers._numbers import parse_count, parse_gap, parse_total
from scorers.parsers._text import visible_text
from scorers.parsers._yes_no import parse_yes_no

__all__ = [
    "LETTERS",
    "parse_choice",
    "parse_count",
    "parse_gap",
    "parse_label",
    "parse_letter",
    "parse_total",
    "parse_yes_no",
    "visible_text",
]
