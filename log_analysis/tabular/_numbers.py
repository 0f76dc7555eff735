"""Cells as numbers. Each parser raises a `ValueError` that reads on from the cell's text."""

import math
import re
from decimal import Decimal

LARGEST_COUNT = 10**12

_ABSENT = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "-", "–", "—"})
_NUMBER = re.compile(r"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d{1,3})?)\s*(%?)")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")
_SPACED = re.compile(r"[1-9]\d{0,2}(['’\s]\d{3})+")
_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_OUTCOMES = {
    **_SWITCHES,
    **dict.fromkeys(["correct", "c", "right", "pass", "passed", "y"], True),
    **dict.fromkeys(["incorrect", "i", "wrong", "fail", "failed", "n"], False),
}
_PLAIN = str.maketrans("−．，％", "-.,%")
_FLOAT_ERROR = 1e-6


def parse_number(text: str) -> float | None:
    """A number with a decimal point or comma, and `35%` as 0.35. None for a blank or `NA`.

    A sum of probabilities that rounding has taken just past 0 or 1 is that end.
    """
    text = text.strip().lower().translate(_PLAIN)
    if text in _ABSENT:
        return None
    match = _NUMBER.fullmatch(text)
    if not match:
        raise ValueError("is not a number. Write it like 0.35, or leave the cell empty")
    digits = match[1].replace(",", ".")
    number = float(Decimal(digits) / 100 if match[2] else digits)
    if math.isinf(number):
        raise ValueError("is too large. Check the cell")
    end = min(max(number, 0.0), 1.0)
    return end if abs(number - end) < _FLOAT_ERROR else number


def parse_outcome(text: str) -> float | None:
    """A number, or a word for 1 or 0: `true`, `yes`, `correct`, `C`, `pass` and their opposites."""
    if (word := text.strip().lower()) in _OUTCOMES:
        return float(_OUTCOMES[word])
    try:
        return parse_number(text)
    except ValueError:
        raise ValueError("is not an outcome. Write 1 or 0, or leave the cell empty") from None


def parse_whole(text: str) -> int | None:
    """A count. `1.000` is refused, as it may mean one or a thousand."""
    text = text.strip()
    if _SPACED.fullmatch(text):
        text = re.sub(r"\D", "", text)
    if _GROUPED.fullmatch(text):
        raise ValueError("may hold a thousands separator or decimals. Write plain digits")
    number = parse_number(text)
    if number is None:
        return None
    if "%" in text or not number.is_integer() or not 0 <= number <= LARGEST_COUNT:
        raise ValueError(f"is not a count. Write a whole number from 0 to {LARGEST_COUNT:,}")
    return int(number)


def parse_switch(text: str) -> bool | None:
    """True or false, or None for a blank."""
    word = text.strip().lower()
    if word not in _ABSENT and word not in _SWITCHES:
        raise ValueError("is neither true nor false. Write one of the two")
    return _SWITCHES.get(word)
