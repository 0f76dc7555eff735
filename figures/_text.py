"""Fit users' names, of any length, into the room that a figure has for them."""

import re
from functools import lru_cache

from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import FT2Font, LoadFlags

from figures.style import SMALL_FONT_SIZE
from protocol.names import PAPER_EVALUATIONS
from stats import cli
from stats.cli import printable

_POINTS_PER_INCH = 72
_LINE_SPACING = 1.25
_PIECES = re.compile(r"[^ /_;-]*[ /_;-]+|[^ /_;-]+")
_MOST_NAME_LINES = 3


def evaluation_title(name: str) -> str:
    paper = PAPER_EVALUATIONS.get(name)
    return paper.title if paper else name


def signed(text: str) -> str:
    """Numbers with a real minus sign."""
    return text.replace("-", "−")


def estimate(value: float, lo: float, hi: float) -> str:
    """`0.12 [0.05, 0.20]`, or the value alone if it has no interval."""
    return signed(cli.estimate(value, lo, hi))


def width(text: str, size: float = SMALL_FONT_SIZE, *, bold: bool = False) -> float:
    """Of the longest line, in inches."""
    ems = max(sum(_advance(character, bold) for character in line) for line in text.split("\n"))
    return ems * size / _POINTS_PER_INCH


def height(text: str, size: float = SMALL_FONT_SIZE) -> float:
    return (text.count("\n") + 1) * size * _LINE_SPACING / _POINTS_PER_INCH


def wrapped(text: str, room: float, size: float = SMALL_FONT_SIZE, *, bold: bool = False) -> str:
    """Text in lines of at most `room` inches, broken after spaces and a name's separators."""

    def fits(line: str) -> bool:
        return width(line.rstrip(), size, bold=bold) <= room

    lines = [""]
    for word in _PIECES.findall(printable(text)):
        for piece in [word] if fits(word) else word:
            if lines[-1] and not fits(lines[-1] + piece):
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def name(text: str, room: float, size: float = SMALL_FONT_SIZE, *, bold: bool = False) -> str:
    """`wrapped`, less the middle of a very long name: variants differ at the ends."""
    lines = wrapped(text, room, size, bold=bold).split("\n")
    if len(lines) > _MOST_NAME_LINES:
        lines = [lines[0], f"…{lines[-2][2:]}", lines[-1]]
    return "\n".join(lines)


def can_draw(text: str) -> bool:
    """Whether the figures' font has every character."""
    return all(_font(False).get_char_index(ord(character)) for character in printable(text))


def _font(bold: bool) -> FT2Font:
    weight = "bold" if bold else "normal"
    return get_font(findfont(FontProperties(family="DejaVu Sans", weight=weight)))


@lru_cache(maxsize=4096)
def _advance(character: str, bold: bool) -> float:
    """In ems. Summing these is many times faster than having Matplotlib lay out each trial line."""
    font = _font(bold)
    if not font.get_char_index(ord(character)):
        return 1.2
    return font.load_char(ord(character), LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM
