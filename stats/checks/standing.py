"""Whether donors can stand in for a model: they are other models, and it lies in their range."""

from collections.abc import Iterator

import numpy as np

from stats.checks import Code, Failed
from stats.checks.panel import FEWEST_DONORS
from stats.checks.rare import is_thin
from stats.core.correlation import Floats, Mask, mean
from stats.core.options import Unit
from stats.core.residuals import deviations, each_with_each

BARS = {Code.OUTSIDE_RANGE: 0.2, Code.DONORS_AT_LIMIT: 1.0, Code.FEWER_TRIALS: 1.0}
"""What a signal's interval must lie above, for `present`, where these checks fail. 1 is never.

Answers see difficulty at their model's own level, which donors at another cannot resolve.
"""
_COPY = 0.99
_FEWEST_TO_TELL = 20
_TWIN = {"item": 0.7, "condition": 0.9}
"""A partial correlation between two models' outcomes that reruns pass, and strangers do not.
The rates of conditions are less noisy, so both come closer there."""


def copies(rates: Floats) -> Mask:
    """Rows by rows: whether one all but repeats an earlier one."""
    has = np.isfinite(rates).astype(float)
    alike = (each_with_each(rates, rates)[0] > _COPY) & (has @ has.T >= _FEWEST_TO_TELL)
    return np.asarray(np.tril(alike, -1))


def twins(likeness: Floats, df: int, unit: Unit) -> Mask:
    """From the partial correlations of a model's outcomes with each donor's, given the others'."""
    return np.asarray(likeness > max(_TWIN[unit], np.tanh(4 / np.sqrt(df))))


def outside_range(rates: Floats, donor_rates: Floats, unit: Unit) -> Iterator[Failed]:
    """On each side it needs a donor at its level or beyond, or three within a standard error.

    Where too few donors' outcomes vary enough to tell hard items, it needs two.
    """
    gaps = rates - donor_rates
    level = mean(gaps)
    error = np.linalg.norm(deviations(gaps), axis=1) / np.isfinite(gaps).sum(axis=1)
    for sign, side, beyond in ((1, "above", "higher"), (-1, "below", "lower")):
        facts = {"mean": float(mean(rates)), "side": side, "beyond": beyond}
        near = (sign * level <= error).sum()
        if near < 2 and unit == "item" and sum(not is_thin(x) for x in donor_rates) < FEWEST_DONORS:
            yield Failed(Code.DONORS_AT_LIMIT, facts)
        elif near < FEWEST_DONORS and (sign * level > 0).all():
            yield Failed(Code.OUTSIDE_RANGE, facts | {"bar": BARS[Code.OUTSIDE_RANGE]})
