"""Statistics of aligned arrays, computed for many subsets of the conditions at once.

Conditions run along the last axis and NaN marks a missing one. `keep` has a row of booleans for
each subset. Arrays of shape (..., conditions) give a result of shape (..., subsets), or (...)
without `keep`. `Cell.weighed` gives subsets that hold weights in place of booleans.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]

# Relative to the values' size: a mean of equal floats may differ from them in the last digit.
_ROUNDING = 1e-12
_FEWEST_TO_TELL = 5


def mean(values: Floats, keep: Mask | None = None) -> Floats:
    """The mean of the values that are present; NaN if none is."""
    present = np.isfinite(values)
    total = _summing(keep)
    return ratio(total(np.where(present, values, 0.0)), total(present))


def pearson(x: Floats, y: Floats, keep: Mask | None = None, *, constant: float = 0.0) -> Floats:
    """Pearson's r over the conditions that both have; NaN if they share none.

    Where either side does not vary the result is `constant`: 0 as in the paper's scores, or NaN
    for an analysis that skips such cells.

    >>> float(pearson(np.array([1.0, 2.0, 3.0, np.nan]), np.array([1.0, 3.0, 2.0, 9.0])))
    0.5
    """
    both = np.isfinite(x) & np.isfinite(y)
    x, y = _centred(x, both), _centred(y, both)
    total = _summing(keep)
    n, sum_x, sum_y, sum_xx, sum_yy = (total(term) for term in (both, x, y, x * x, y * y))
    spread_x, spread_y = n * sum_xx - sum_x**2, n * sum_yy - sum_y**2
    varies = (spread_x > _ROUNDING * n * sum_xx) & (spread_y > _ROUNDING * n * sum_yy)
    r = ratio(n * total(x * y) - sum_x * sum_y, np.sqrt(np.abs(spread_x * spread_y)))
    return np.where(varies, np.clip(r, -1, 1), np.where(n > 0, constant, np.nan))


def spearman(x: Floats, y: Floats, keep: Mask | None = None, *, constant: float = 0.0) -> Floats:
    """`pearson` of average ranks, taken afresh within each subset."""
    both = np.isfinite(x) & np.isfinite(y)
    if keep is not None and keep.dtype != bool:  # weights, with which ranks are taken just once
        return pearson(_ranks(x, both), _ranks(y, both), keep, constant=constant)
    if keep is not None:
        x, y, both = x[..., None, :], y[..., None, :], both[..., None, :] & keep
    return pearson(_ranks(x, both), _ranks(y, both), constant=constant)


def is_constant(values: Floats) -> bool:
    """Whether the values that are present are all the same, to within rounding."""
    return not np.any(_centred(values, np.isfinite(values)))


def nearly_constant(values: Floats) -> Mask:
    """Whether values vary, but a tenth of them at most (or just one) differ from the rest."""
    ordered, size = np.sort(values, axis=-1), np.isfinite(values).sum(axis=-1, keepdims=True)
    middle = np.take_along_axis(ordered, np.maximum(size - 1, 0) // 2, axis=-1)
    odd = (np.abs(values - middle) > _ROUNDING).sum(axis=-1, keepdims=True)
    found = (size >= _FEWEST_TO_TELL) & (odd > 0) & (odd <= np.maximum(size // 10, 1))
    return np.asarray(found[..., 0])


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """The quotient, NaN where the denominator is 0."""
    return np.asarray(numerator / np.where(denominator == 0, np.nan, denominator))


def _summing(keep: Mask | None) -> Callable[[NDArray[Any]], Floats]:
    if keep is None:
        return lambda values: np.asarray(values.sum(axis=-1, dtype=float))
    weights = keep.T.astype(float)
    return lambda values: values @ weights


def _centred(values: Floats, present: Mask) -> Floats:
    """Less their mean, and 0 where absent or where the difference is only rounding."""
    values = np.where(present, values, 0.0)
    count = np.maximum(present.sum(axis=-1, keepdims=True), 1)
    deviations = values - values.sum(axis=-1, keepdims=True) / count
    size = np.abs(values).max(axis=-1, keepdims=True, initial=0.0)
    return np.where(present & (np.abs(deviations) > _ROUNDING * size), deviations, 0.0)


def _ranks(values: Floats, present: Mask) -> Floats:
    from scipy.stats import rankdata  # slow to import, and only Spearman needs it

    # Gaps such as .3 - .1 and .5 - .3 are a tie, although their floats differ.
    size = np.fmax.reduce(np.abs(values), axis=-1, keepdims=True, initial=0.0)
    rounded = np.round(values / np.where(size > 0, size, 1.0), 12)
    ranks = rankdata(np.where(present, rounded, np.inf), axis=-1)
    return np.where(present, ranks, np.nan)
