"""The paper's uncertainty: cells count as independent draws."""

import numpy as np

from stats.core.correlation import Floats

_MOST_EXACT = 20
_SIGN_DRAWS = 100_000
_TIE = 1e-12


def percentile_interval(
    values: Floats, *, resamples: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The 95% percentile bootstrap interval of a mean: entries 25 and 975 of 1,000 sorted means."""
    means = np.sort(values[rng.integers(len(values), size=(resamples, len(values)))].mean(axis=1))
    return float(means[resamples // 40]), float(means[resamples * 39 // 40])


def sign_flip_p(
    values: Floats,
    *,
    rng: np.random.Generator,
    most_exact: int = _MOST_EXACT,
    draws: int = _SIGN_DRAWS,
) -> float:
    """The share of sign patterns whose mean is at least as far from 0 as that of `values`.

    Exact up to `most_exact` values, and from random patterns beyond. `scipy.stats.permutation_test`
    gives the same, but takes seconds over the million patterns of 20 values.

    >>> sign_flip_p(np.array([0.1, 0.2, 0.3]), rng=np.random.default_rng(0))
    0.25
    """
    least = abs(values.sum()) - _TIE * len(values)
    if len(values) <= most_exact:
        return float(np.mean(np.abs(_signed_sums(values)) >= least))
    # One random byte picks the signs of eight values.
    sums = np.zeros(draws)
    for eight in np.split(values, range(8, len(values), 8)):
        sums += rng.choice(_signed_sums(eight), size=draws)
    return float((np.sum(np.abs(sums) >= least) + 1) / (draws + 1))


def _signed_sums(values: Floats) -> Floats:
    sums = np.zeros(1)
    for value in values:
        sums = np.concatenate([sums + value, sums - value])
    return sums
