"""A number with its uncertainty, and what the paper's claim ladder lets one say of it."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Estimate:
    """A mean over cells, with its 95% interval and its two-sided p against 0. NaN is undefined."""

    value: float = np.nan
    lo: float = np.nan
    hi: float = np.nan
    p: float = np.nan
    cells: int = 0
    resampled: str = ""
    """What the interval treats as drawn at random, as in "conditions, weights"."""
    reason: str = ""
    """Why the value or its interval is undefined."""

    @property
    def excludes_zero(self) -> bool:
        return self.lo > 0 or self.hi < 0


MARGIN = 0.05
"""The smallest advantage in r that matters: a fifth of the paper's item-informed score on dev."""

READINGS = {
    "F": "substantial advantage",
    "S": "small advantage",
    "E": "equivalent",
    "D": "no advantage beyond the upper bound",
    "N": "null, unbounded",
}


def claim_tier(lo: float, hi: float, *, margin: float = MARGIN) -> str | None:
    """The key in `READINGS` for an advantage with this interval; None if it has no interval."""
    if math.isnan(lo) or math.isnan(hi):
        return None
    if lo > 0:
        return "S" if hi < margin else "F"
    if hi < margin:
        return "E" if lo > -margin else "D"
    return "N"
