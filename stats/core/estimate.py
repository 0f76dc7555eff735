"""A number with its uncertainty, and what the paper's claim ladder lets one say of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from stats.core.correlation import Floats, ratio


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

    def by_side(self, above: str, below: str, neither: str = "") -> str:
        """The words for where the interval lies from 0."""
        return above if self.lo > 0 else below if self.hi < 0 else neither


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


def reading(lo: float, hi: float) -> str:
    """The tier in words. The ladder has no rung for a clear loss, so those are ours."""
    tier = claim_tier(lo, hi)
    return "clearly worse" if tier == "D" and hi < 0 else READINGS.get(tier or "", "")


def within(found: Estimate, limit: float) -> Estimate:
    """With its interval cut to what is possible: 1 for an r, and 2 for a difference of two."""
    lo, hi = np.clip([found.lo, found.hi], -limit, limit).tolist()
    return replace(found, lo=lo, hi=hi)


def holm(p: ArrayLike) -> Floats:
    """Holm's correction among the p that are defined."""
    from statsmodels.stats.multitest import multipletests  # slow to import

    corrected = np.array(p, dtype=float)
    if (tested := np.isfinite(corrected)).any():
        corrected[tested] = multipletests(corrected[tested], method="holm")[1]
    return corrected


def satterthwaite(parts: Sequence[tuple[ArrayLike, ArrayLike]]) -> tuple[Floats, Floats]:
    """The sum of variances, each with its degrees of freedom, and those of the sum.

    A variance counts only where it is positive.
    """
    each = [(np.maximum(variance, 0), np.maximum(df, 1)) for variance, df in parts]
    total = np.asarray(sum(variance for variance, _ in each))
    noise = np.asarray(sum(variance**2 / df for variance, df in each))
    return total, np.nan_to_num(ratio(total**2, noise), nan=1.0)
