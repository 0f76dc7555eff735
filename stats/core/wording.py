"""Small pieces of the sentences and orderings that results share."""

from collections.abc import Iterable

from protocol.names import PAPER_EVALUATIONS

_MOST_LISTED = 6


def counted(number: int, noun: str) -> str:
    """`1 cell`, `2 cells`."""
    return f"{number} {noun}" + ("" if number == 1 else "s")


def listed(names: Iterable[str]) -> str:
    """The first few names, and how many more there are."""
    names = list(names)
    rest = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def evaluation_order(names: Iterable[str]) -> list[str]:
    """The paper's evaluations in the order of its Table 1, then the others by name."""
    present = set(names)
    papers = [name for name in PAPER_EVALUATIONS if name in present]
    return papers + sorted(present.difference(papers))
