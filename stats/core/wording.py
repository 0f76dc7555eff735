"""Small pieces of the sentences and orderings that results share."""

import re
from collections.abc import Iterable

from protocol.names import PAPER_EVALUATIONS
from protocol.wording import counted, listed

__all__ = ["counted", "evaluation_order", "listed", "reasoning_setting"]

REASONING_SUFFIX = re.compile(
    r"-(off|on|minimal|low|medium|high|xhigh|max|\d+tokens)(?=(-[0-9a-f]{6})?$)"
)
"""As it ends a model's default name, before any fingerprint of its arguments."""


def evaluation_order(names: Iterable[str]) -> list[str]:
    """The paper's evaluations in the order of its Table 1, then the others by name."""
    present = set(names)
    papers = [name for name in PAPER_EVALUATIONS if name in present]
    return papers + sorted(present.difference(papers))


def reasoning_setting(model: str) -> str:
    """The reasoning setting in a model's name, or ""."""
    found = REASONING_SUFFIX.search(model)
    return found[1] if found else ""
