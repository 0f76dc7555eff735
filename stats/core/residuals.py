"""Residuals and partial correlations, of many series at once."""

from collections.abc import Iterable

import numpy as np

from stats.core.correlation import Floats, Mask, Positions, ratio

_ROUNDING = 1e-9
_CONSTANT = 1e-12


def unit_residuals(values: Floats, covariates: Floats, used: Mask) -> Floats:
    """What least squares with an intercept leaves of `values`, scaled to length 1.

    `values` and `used` are (..., units) and `covariates` (..., units, regressors). The dot product
    of two results is a partial correlation. A result is 0 outside `used`, and 0 throughout where
    nothing is left.
    """
    return residuals(values, directions(np.moveaxis(covariates, -1, 0), used), used)


def directions(covariates: Iterable[Floats], used: Mask) -> list[Floats]:
    """Centred covariates, each made independent of those before it."""
    found: list[Floats] = []
    for covariate in covariates:
        found.append(residuals(covariate, found, used))
    return found


def residuals(values: Floats, given: Iterable[Floats], used: Mask) -> Floats:
    """`unit_residuals`, given `directions`."""
    values = np.where(used, values, 0.0)
    size = np.maximum(used.sum(axis=-1, keepdims=True), 1)
    left = (values - values.sum(axis=-1, keepdims=True) / size) * used
    for direction in given:
        left = left - np.vecdot(left, direction)[..., None] * direction
    length = np.sqrt(np.vecdot(left, left))
    some = length > _ROUNDING * np.sqrt(np.vecdot(values, values))
    return np.asarray(left * (some / np.where(some, length, 1.0))[..., None])


def deviations(values: Floats) -> Floats:
    """Each row less its mean, with 0 for NaN and for a row that is constant."""
    present = np.isfinite(values) & varies(values)[..., None]
    kept = np.where(present, values, 0.0)
    mean = kept.sum(axis=-1, keepdims=True) / np.maximum(present.sum(axis=-1, keepdims=True), 1)
    return np.where(present, kept - mean, 0.0)


def varies(values: Floats) -> Mask:
    """Whether each row's values differ by more than rounding, NaN aside."""
    highest, lowest = np.fmax.reduce(values, axis=-1), np.fmin.reduce(values, axis=-1)
    return np.asarray(highest - lowest > _ROUNDING * np.abs(highest))


def each_with_each(x: Floats, y: Floats) -> tuple[Floats, Positions]:
    """r of every row of x with every row of y, and why any is undefined.

    That is 1 for under three shared values, 2 for a constant x, and 3 for a constant y.
    """
    has_x, has_y = np.isfinite(x).astype(float), np.isfinite(y).astype(float)
    x, y = deviations(x), deviations(y)
    n, sum_x, sum_y = has_x @ has_y.T, x @ has_y.T, has_x @ y.T
    squares_x, squares_y = n * (x**2 @ has_y.T), n * (has_x @ y.T**2)
    spread_x, spread_y = squares_x - sum_x**2, squares_y - sum_y**2
    lacks = [n < 3, spread_x <= _CONSTANT * squares_x, spread_y <= _CONSTANT * squares_y]
    why = np.select(lacks, [1, 2, 3])
    r = ratio(n * (x @ y.T) - sum_x * sum_y, np.sqrt(np.abs(spread_x * spread_y)))
    return np.where(why, np.nan, r.clip(-1, 1)), why
