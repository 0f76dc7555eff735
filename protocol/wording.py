"""Counts and lists of names, as notes and errors word them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_WHOLE = ContextVar("whole lists", default=False)


@contextmanager
def whole_lists() -> Iterator[None]:
    """Within this, `listed` leaves no name out: for a page, which has the room."""
    token = _WHOLE.set(True)
    try:
        yield
    finally:
        _WHOLE.reset(token)


def counted(number: int, noun: str) -> str:
    """`1 cell`, `2 cells`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[object], *, most: int = 6) -> str:
    """The first few distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(map(str, names)))
    most = len(distinct) if _WHOLE.get() else most
    shown, more = ", ".join(distinct[:most]), len(distinct) - most
    return f"{shown} and {more:,} more" if more > 0 else shown
