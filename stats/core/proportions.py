"""Intervals for rates, a column at a time. An undefined rate gets NaN."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from log_analysis.sums import item_weights
from log_analysis.tables import KEYS
from stats.core.correlation import Floats
from stats.core.options import Estimator

_KEY = list(KEYS["measurements"])


def wilson(rate: ArrayLike, trials: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's 95% interval. `trials` may be an effective number, and so a fraction."""
    from statsmodels.stats.proportion import proportion_confint  # slow to import

    rate, trials = np.asarray(rate, dtype=float), np.asarray(trials, dtype=float)
    trials = np.where(trials > 0, trials, np.nan)
    lo, hi = proportion_confint(rate * trials, trials, method="wilson")
    return np.where(rate == 0, 0.0, lo), np.where(rate == 1, 1.0, hi)


def clopper_pearson(rate: Floats, trials: Floats, alpha: float) -> tuple[Floats, Floats]:
    """The exact interval, which misses with a chance of at most `alpha` even for one trial."""
    from statsmodels.stats.proportion import proportion_confint  # slow to import

    lo, hi = proportion_confint(rate * trials, trials, alpha, method="beta")
    return lo, hi


def difference_interval(
    a: ArrayLike, trials_a: ArrayLike, b: ArrayLike, trials_b: ArrayLike
) -> tuple[Floats, Floats]:
    """Newcombe's 95% interval for rate `a` less rate `b`, from their Wilson intervals."""
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    (lo_a, hi_a), (lo_b, hi_b) = wilson(a, trials_a), wilson(b, trials_b)
    return a - b - np.hypot(a - lo_a, hi_b - b), a - b + np.hypot(hi_a - a, b - lo_b)


def effective_trials(measurements: pd.DataFrame, outcomes: pd.DataFrame) -> "pd.Series[float]":
    """How many independent trials of 0 and 1 each row is worth, from the spread of its items.

    For such trials that is n over Kish's design effect, from the number of items up to n. A row of
    one item, or whose items are not known, keeps its n. One whose trials all agree shows nothing of
    how repeats differ, so each of its items counts once. Graded scores can be worth more than n.
    """
    factor = item_weights(outcomes, _KEY)
    outcomes = outcomes.assign(count=outcomes["count"] * factor, n=outcomes["n"] * factor)
    totals = outcomes.groupby(_KEY)[["count", "n"]].transform("sum")
    squares = (outcomes["count"] - outcomes["n"] * totals["count"] / totals["n"]) ** 2
    by_condition = outcomes.assign(squares=squares)[outcomes["n"] > 0].groupby(_KEY)["squares"]
    found = by_condition.agg(["sum", "size"]).reindex(pd.MultiIndex.from_frame(measurements[_KEY]))
    found = found.set_axis(measurements.index)
    count, n, items = measurements["count"], measurements["n"].astype(float), found["size"]
    variance = found["sum"] * items / (items - 1) / n**2
    binomial = (count / n) * (1 - count / n)
    worth = (binomial / variance * n / (n - 1)).fillna(items).clip(items, n).where(items > 1, n)
    of_trials = (measurements["squares"] / n - (count / n) ** 2) / (n - 1)
    variance, df = variance.where(items > 1, of_trials), items.where(items > 1, n) - 1
    graded = binomial / variance * (ndtri(0.975) / stdtrit(df, 0.975)) ** 2
    return graded.where(_is_graded(measurements) & (variance > 1e-12), worth)


def trials_for_intervals(
    measurements: pd.DataFrame, outcomes: pd.DataFrame, estimator: Estimator
) -> "pd.Series[float]":
    """The paper takes every trial as it is, but has no rule for graded scores."""
    counted = _is_graded(measurements) | (estimator == "calibrated")
    n = measurements["n"].astype(float)
    return effective_trials(measurements, outcomes).where(counted, n) if counted.any() else n


def on_scale(rows: pd.DataFrame, column: str) -> "pd.Series[float]":
    """Fractions as scores between `range_low` and `range_high`; NaN where there is no range."""
    return rows["range_low"] + rows[column] * (rows["range_high"] - rows["range_low"])


def _is_graded(measurements: pd.DataFrame) -> "pd.Series[bool]":
    return (measurements["squares"] - measurements["count"]).abs() > 1e-9
