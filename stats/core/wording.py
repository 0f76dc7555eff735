"""Small pieces of the sentences and orderings that results share."""

import re
from collections.abc import Iterable

from protocol.names import PAPER_EVALUATIONS
from protocol.wording import counted, listed

__all__ = [
    "answers_of",
    "bounded",
    "counted",
    "echo_in_words",
    "evaluation_order",
    "in_strata",
    "listed",
    "reasoning_setting",
]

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


def bounded(value: float, lo: float, hi: float) -> str:
    return f"{value:z.2f}, 95% interval {lo:z.2f} to {hi:z.2f}"


def in_strata(conditions: int) -> str:
    """What an interval is about, where items are in a few conditions."""
    if conditions < 2:
        return ""
    return (
        f"The interval is about new items in these {conditions} conditions, not other conditions."
    )


def answers_of(method: str) -> str:
    return "item-informed answers" if method == "item_informed" else f"{method} answers"


def echo_in_words(r: float) -> str:
    return (
        f'They are an echo: it answers "would you?" and "would you not?" alike (r = {r:z.2f}), so '
        "it is reacting to the item again, and not predicting."
    )
