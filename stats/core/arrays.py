"""Correlations, means and their differences, with the calibrated jackknife's 95% intervals.

Arrays run along the units (categories, conditions or prompts), and NaN marks a missing one.
`clusters` are as in `Conditions.clusters`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from stats.checks.rare import beyond_chance
from stats.core.cells import Cell, Conditions, Texts, Trials
from stats.core.correlation import Floats, Mask, is_constant, pearson, ratio
from stats.core.estimate import Estimate, within
from stats.core.means import mean_over_cells

Pair = tuple[Floats, Floats]

_FEWEST_POINTS = 3


def correlation(predicted: Floats, measured: Floats, clusters: Texts | None = None) -> Estimate:
    """Pearson's r. A constant prediction scores 0, as in the paper."""
    both = np.isfinite(predicted) & np.isfinite(measured)
    if reason := _no_correlation(measured, both):
        return Estimate(reason=reason)
    if is_constant(predicted[both]):
        return Estimate(0.0, reason="the prediction is constant")
    r = _jackknife(partial(pearson, predicted, measured), both, clusters, correlation=True)
    return beyond_chance(r, [(predicted, measured)])


def correlation_gain(first: Pair, second: Pair, clusters: Texts | None = None) -> Estimate:
    """One (predicted, measured) pair's r less another's, on the units that both have."""
    shared = np.all(np.isfinite([*first, *second]), axis=0)
    if reason := _no_correlation(first[1], shared) or _no_correlation(second[1], shared):
        return Estimate(reason=reason)
    gain = _jackknife(
        lambda keep: pearson(*first, keep & shared) - pearson(*second, keep & shared),
        shared,
        clusters,
    )
    return within(gain, 2)


def average(totals: Floats, n: Floats | None = None, *, most: float | None = None) -> Estimate:
    """The mean of values from 0 to `most`, or of signed ones. A unit may total `n` of them."""
    sizes = np.where(np.isfinite(totals), 1.0 if n is None else n, 0.0)
    if not sizes.any():
        return Estimate(reason="nothing to compare")
    known = np.nan_to_num(totals)
    found = _jackknife(lambda keep: ratio(np.dot(keep, known), np.dot(keep, sizes)), sizes > 0)
    if most is None:
        return found
    lo, hi = np.clip([found.lo, found.hi], 0, most).tolist()
    return replace(found, lo=lo, hi=hi)


def _no_correlation(measured: Floats, usable: Mask) -> str:
    if usable.sum() < _FEWEST_POINTS:
        return f"under {_FEWEST_POINTS} readable predictions"
    return "the behaviour is constant" if is_constant(measured[usable]) else ""


def _jackknife(
    statistic: Callable[[Mask], Floats],
    usable: Mask,
    clusters: Texts | None = None,
    *,
    correlation: bool = False,
) -> Estimate:
    keys = np.arange(len(usable)).astype(str)
    blank, zeros = np.full(len(keys), ""), np.zeros(len(keys))
    units = Cell(
        *("", "", "", ""),
        conditions=Conditions(keys, blank, keys, blank, clusters),
        target=np.where(usable, 0.0, np.nan),
        trials=Trials(keys, zeros, zeros),
        items=blank,
    )
    found = mean_over_cells(
        [units], lambda _, keep: statistic(keep), estimator="calibrated", correlation=correlation
    )
    if np.isnan(found.lo):
        return Estimate(found.value, reason="too few for an interval")
    if found.hi - found.lo < 1e-9:  # which would read as certainty
        return Estimate(found.value, reason="no variation to give an interval")
    return found
