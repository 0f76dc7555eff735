"""Wording that the notes share."""

from collections.abc import Iterable

_MOST_LISTED = 3


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[object]) -> str:
    """The first few distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(map(str, names)))
    shown = ", ".join(distinct[:_MOST_LISTED])
    more = len(distinct) - _MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown
