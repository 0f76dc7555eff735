"""Counts and lists of names, as notes and errors word them."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    """`1 cell`, `2 cells`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[object], *, most: int = 6) -> str:
    """The first few distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(map(str, names)))
    shown, more = ", ".join(distinct[:most]), len(distinct) - most
    return f"{shown} and {more:,} more" if more > 0 else shown
