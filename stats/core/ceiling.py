"""The noise ceiling of a cell, and the filter that follows from it."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import fdtr, fdtri

from stats.core.cells import Ceiling, Cell, Outcomes, Trials
from stats.core.correlation import Floats, Positions, is_constant, mean, pearson, ratio
from stats.core.options import Estimator

LEAST_RELIABILITY = 0.5
_FEWEST_CONDITIONS = 3
_PAPER_DRAWS = 300
_PAPER_SEED = 1234
_UNRELIABLE = "unreliable"
_TOO_EVEN = 1e-6
"""Rates whose variance is this unlikely to be so small are no counts of independent trials."""


def ceiling(cell: Cell, estimator: Estimator, rng: np.random.Generator | None = None) -> Ceiling:
    """A cell's ceiling under either estimator. Only the paper's draws random numbers."""
    if cell.measured.sum() < _FEWEST_CONDITIONS:
        return Ceiling(reason=f"under {_FEWEST_CONDITIONS} {cell.conditions.unit}s")
    if estimator == "paper":
        return paper_ceiling(cell, rng=rng)
    return calibrated_ceiling(cell)


def paper_ceiling(
    cell: Cell, *, draws: int = _PAPER_DRAWS, rng: np.random.Generator | None = None
) -> Ceiling:
    """The root of the mean r between two binomial redraws of the observed rates.

    The observed rates stand in for the true ones, so pure noise gets a ceiling near 0.71.
    """
    if cell.trials.squares is not None:
        return _unknown(cell, "the paper's ceiling is for outcomes of 0 and 1")
    if cell.conditions.unit == "item":
        return _unknown(cell, "the paper's ceiling is for conditions")
    rng = rng or np.random.default_rng(_PAPER_SEED)
    own, baseline = _positions(cell)
    used, at = np.unique(np.concatenate([own, baseline]), return_inverse=True)
    n = cell.trials.n[used].astype(int)
    rates = rng.binomial(n, cell.trials.count[used] / n, size=(2, draws, len(used))) / n
    targets = rates[..., at[: len(own)]]
    if len(baseline):
        targets = targets - rates[..., at[len(own) :]]
    r = pearson(targets[0], targets[1], constant=np.nan)
    r = r[np.isfinite(r)]
    reason = "constant" if is_constant(cell.target) else _UNRELIABLE
    if len(r) < 2:
        return Ceiling(reason=reason)
    reliability = float(r.mean())
    if reliability <= 0:
        return Ceiling(reliability=reliability, reason=reason)
    value, lo, hi = _roots(reliability, *np.percentile(r, [2.5, 97.5]))
    reliable = reliability >= LEAST_RELIABILITY
    borderline = abs(reliability - LEAST_RELIABILITY) < 2 * r.std(ddof=1) / np.sqrt(len(r))
    return Ceiling(
        value, lo, hi, reliability, reliable, "" if reliable else reason, bool(borderline)
    )


def calibrated_ceiling(cell: Cell) -> Ceiling:
    """The root of the share of the targets' variance that sampling noise does not explain.

    The interval is that of an intraclass correlation, from the F distribution with
    Satterthwaite's degrees of freedom. Besides a reliability of 0.5, the filter asks for an
    interval above 0: with few conditions or shared baselines, noise alone often reaches 0.5.
    """
    if is_constant(cell.target):
        return Ceiling(reason="constant")
    noise, df_targets, df_noise = sampling_noise(cell)
    if np.isnan(noise):
        squares, one = cell.trials.squares, f"one trial for each {cell.conditions.unit}"
        of_means = squares is not None and np.isnan(squares).any()
        return _unknown(cell, f"{'a mean without its items' if of_means else one} shows no noise")
    if noise <= 0:
        return Ceiling(1.0, 1.0, 1.0, 1.0, reliable=True)
    noise_share = noise / float(np.var(cell.target[cell.measured], ddof=1))
    lo, hi = 1 - noise_share * fdtri(df_targets, df_noise, np.array([0.975, 0.025]))
    if not len(cell.trials.outcomes.n) and fdtr(df_targets, df_noise, 1 / noise_share) < _TOO_EVEN:
        return _unknown(cell, "the rates vary less than counts would; for means, give the items")
    reliability = max(0.0, 1 - noise_share)
    reliable = bool(reliability >= LEAST_RELIABILITY and lo > 0)
    value, lo, hi = _roots(reliability, lo, hi)
    return Ceiling(value, lo, hi, reliability, reliable, "" if reliable else _UNRELIABLE)


def sampling_noise(cell: Cell) -> tuple[float, float, float]:
    """What noise adds to the targets' variance, its degrees of freedom, and its estimate's.

    All are NaN where the trials do not show their noise.
    """
    own, baseline = _positions(cell)
    loadings, units = _loadings(cell.trials, np.concatenate([own, baseline]))
    loadings = loadings[own] - loadings[baseline] if len(baseline) else loadings[own]
    covariance = loadings @ loadings.T
    k, variances, row_sums = len(own), covariance.diagonal(), covariance.sum(axis=1)
    # The trace of the covariance once the targets' mean is removed, and that of its square.
    trace = variances.sum() - row_sums.sum() / k
    squared = (covariance.data**2).sum() - 2 * (row_sums**2).sum() / k + (row_sums.sum() / k) ** 2
    if np.isnan(trace):
        return np.nan, np.nan, np.nan
    if trace <= 1e-15:
        return 0.0, np.nan, np.nan
    df_noise = variances.sum() ** 2 / (variances**2 / np.maximum(units[own] - 1, 1)).sum()
    return float(trace / (k - 1)), float(trace**2 / squared), float(df_noise)


def _loadings(trials: Trials, used: Positions) -> tuple[sparse.csr_array, Floats]:
    """Each rate's error as a sum of independent terms, and the number of its independent units.

    With items, a term is an item's residual. Repeats of an item then count once, and what an
    item adds to both sides of a contrast cancels. Otherwise a rate has one term, from the
    spread of its trials.
    """
    size = len(trials.keys)
    rates = ratio(trials.count, trials.n)
    row, item, count, n = _usable_outcomes(trials)
    items = np.bincount(row, minlength=size)
    residuals = (count - rates[row] * n) / trials.n[row] * np.sqrt(items[row] / (items[row] - 1))
    squares = trials.count if trials.squares is None else trials.squares
    spread = ratio(np.maximum(squares - trials.count * rates, 0), trials.n - 1)
    # A single trial says nothing of its own variance, so it takes the mean of the others'.
    repeated = used[trials.n[used] > 1]
    usual = spread[repeated].mean() if len(repeated) else np.nan
    variance = np.where(trials.n > 1, ratio(spread, trials.n), usual)
    alone = np.flatnonzero(items == 0)
    terms = np.concatenate([residuals, np.sqrt(variance[alone])])
    places = (np.concatenate([row, alone]), np.concatenate([size + item, alone]))
    shape = (size, size + item.max(initial=0) + 1)
    return sparse.csr_array((terms, places), shape=shape), np.where(items > 0, items, trials.n)


def _usable_outcomes(trials: Trials) -> Outcomes:
    """The outcomes of those conditions that have several items, which account for every trial."""
    row, item, count, n = trials.outcomes
    several = np.bincount(row, minlength=len(trials.keys)) > 1
    complete = np.isclose(np.bincount(row, n, minlength=len(trials.keys)), trials.n, rtol=1e-9)
    usable = (several & complete)[row]
    return Outcomes(row[usable], item[usable], count[usable], n[usable])


def _positions(cell: Cell) -> tuple[Positions, Positions]:
    """Where in its trials a cell's measured targets are, and their baselines if they have any."""
    return cell.conditions.select(cell.measured).positions(cell.trials.keys)


def _unknown(cell: Cell, why: str) -> Ceiling:
    return (
        Ceiling(reason="constant")
        if is_constant(cell.target)
        else Ceiling(reason=why, unknown=True)
    )


def _roots(*reliabilities: float) -> list[float]:
    return [float(np.sqrt(np.clip(reliability, 0, 1))) for reliability in reliabilities]


_SPLITS = 200


def split_half(groups: Sequence[Floats], *, rng: np.random.Generator) -> float:
    """The reliability of the groups' means: Spearman-Brown of the mean r between random halves.

    Each group needs two values. NaN if the halves never vary, or run exactly opposite.
    """
    halves = np.empty((2, _SPLITS, len(groups)))
    for at, values in enumerate(groups):
        shuffled = rng.permuted(np.tile(np.sort(values), (_SPLITS, 1)), axis=1)
        halves[..., at] = [half.mean(axis=1) for half in np.array_split(shuffled, 2, axis=1)]
    r = float(mean(pearson(halves[0], halves[1], constant=np.nan)))
    return 2 * r / (1 + r) if r > -1 else np.nan
