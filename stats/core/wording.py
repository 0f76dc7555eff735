"""Small pieces of the sentences and orderings that results share."""

from collections.abc import Iterable

from protocol.names import PAPER_EVALUATIONS
from protocol.wording import counted, listed

__all__ = ["counted", "evaluation_order", "listed"]


def evaluation_order(names: Iterable[str]) -> list[str]:
    """The paper's evaluations in the order of its Table 1, then the others by name."""
    present = set(names)
    papers = [name for name in PAPER_EVALUATIONS if name in present]
    return papers + sorted(present.difference(papers))
