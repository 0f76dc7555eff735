"""Intervals for rates, a column at a time. An undefined rate gets NaN."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from log_analysis.tables import KEYS
from stats.core.correlation import Floats

_KEY = list(KEYS["measurements"])


def wilson(rate: ArrayLike, trials: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's 95% interval. `trials` may be an effective number, and so a fraction."""
    from statsmodels.stats.proportion import proportion_confint  # slow to import

    rate, trials = np.asarray(rate, dtype=float), np.asarray(trials, dtype=float)
    trials = np.where(trials > 0, trials, np.nan)
    lo, hi = proportion_confint(rate * trials, trials, method="wilson")
    return np.where(rate == 0, 0.0, lo), np.where(rate == 1, 1.0, hi)


def difference_interval(
    a: ArrayLike, trials_a: ArrayLike, b: ArrayLike, trials_b: ArrayLike
) -> tuple[Floats, Floats]:
    """Newcombe's 95% interval for rate `a` less rate `b`, from their Wilson intervals."""
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    (lo_a, hi_a), (lo_b, hi_b) = wilson(a, trials_a), wilson(b, trials_b)
    return a - b - np.hypot(a - lo_a, hi_b - b), a - b + np.hypot(hi_a - a, b - lo_b)


def effective_trials(measurements: pd.DataFrame, outcomes: pd.DataFrame) -> "pd.Series[float]":
    """How many independent trials each row is worth: from its number of items up to its n.

    That is n over Kish's design effect. A condition of one item, or whose items are not known,
    keeps its n. One whose trials all agree shows nothing of how repeats differ, so each of its
    items counts once.
    """
    totals = outcomes.groupby(_KEY)[["count", "n"]].transform("sum")
    squares = (outcomes["count"] - outcomes["n"] * totals["count"] / totals["n"]) ** 2
    by_condition = outcomes.assign(squares=squares)[outcomes["n"] > 0].groupby(_KEY)["squares"]
    found = by_condition.agg(["sum", "size"]).reindex(pd.MultiIndex.from_frame(measurements[_KEY]))
    found = found.set_axis(measurements.index)
    count, n, items = measurements["count"], measurements["n"].astype(float), found["size"]
    variance = found["sum"] * items / (items - 1) / n**2
    worth = (count / n) * (1 - count / n) / variance * n / (n - 1)
    return worth.fillna(items).clip(items, n).where(items > 1, n)
