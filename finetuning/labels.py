"""A cell's label: its rate, drawn towards that of its category's half as far as noise warrants."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stats.core.correlation import Floats, ratio

_FEWEST_ANSWERS = 5
_FEWEST_CELLS = 3


class Labels(NamedTuple):
    values: Floats
    """NaN for the cells of a half that has no answer."""
    weight: float
    """Of a cell's own rate: the share of the variance between cells that is not noise."""


def shrunken_labels(halves: Sequence[str], count: Floats, n: Floats) -> Labels:
    """Label each cell, given its half and its affirmative answers out of `n`.

    The weight is pooled over the halves that have three cells of five answers, and is 0 if
    none has.
    """
    _, half = np.unique(halves, return_inverse=True)
    half_rate = ratio(*(np.bincount(half, each).astype(float) for each in (count, n)))[half]
    cell_rate = np.where(n > 0, ratio(count, n), half_rate)
    spreads, noises = [], []
    for each in np.unique(half):
        cells = (half == each) & (n >= _FEWEST_ANSWERS)
        if cells.sum() >= _FEWEST_CELLS:
            spreads.append(cell_rate[cells].var(ddof=1))
            noises += list(half_rate[cells] * (1 - half_rate[cells]) / n[cells])
    signal = max(0.0, np.mean(spreads) - np.mean(noises)) if spreads else 0.0
    weight = float(signal / (signal + np.mean(noises))) if signal else 0.0
    return Labels(half_rate + weight * (cell_rate - half_rate), weight)
