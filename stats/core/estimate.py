"""A number with its uncertainty."""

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
