"""The self-specific share: how much of a model's true variation other models do not predict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from log_analysis import base_name
from stats.core.ceiling import paper_ceiling, sampling_noise, split_half
from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask, is_constant, mean, pearson
from stats.core.derived import mean_over_bases, rows_of
from stats.core.estimate import Estimate
from stats.core.means import CONTRAST, mean_over_cells
from stats.core.summaries import FEWEST_CONDITIONS, OTHERS_MEAN, defined_r, frame, row
from stats.core.view import View

_DRAWS = 200
_BY_ITEM_HALVES = ("capability", "sycophancy")
_LEAST_POOL_RELIABILITY = 0.2
"""Below it, correcting for the pool's noise would divide by little more than noise."""


def self_specific_share(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """The share of the real variance in a model's rates that other models' mean does not explain.

    Only this part is left for self-knowledge to predict. The calibrated estimator takes the noise
    out of both sides. The paper's is the mean over models of 1 - (r / ceiling)², with no interval.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `evaluation` and `statistic`, with its `value`, the 95% interval `lo` to
        `hi`, the `p` against 0, the number of `cells` (models on evaluations) behind it, what was
        `resampled`, and the `reason` for anything undefined. The statistic is `share`.

    >>> import selfknow
    >>> from stats.specificity import self_specific_share
    >>> view = selfknow.example().view
    >>> rows = self_specific_share(view)
    >>> rows[["evaluation", "value", "lo", "hi"]].round(2)
       evaluation  value    lo    hi
    0  capability   0.25  0.00  0.52
    1  sycophancy   0.51  0.15  0.88
    """
    rows = []
    for evaluation in view.evaluations:
        cells = [
            cell
            for cell in view.cells
            if cell.evaluation == evaluation and np.isfinite(_pool_r(cell))
        ]
        if cells:
            found = _paper(cells, rng) if view.estimator == "paper" else _calibrated(view, cells)
            rows.append(row(found, evaluation=evaluation, statistic="share"))
    return frame(rows)


def _pool_r(cell: Cell) -> float:
    return float(defined_r(cell.prediction(OTHERS_MEAN), cell.target, fewest=FEWEST_CONDITIONS))


def _paper(cells: Sequence[Cell], rng: np.random.Generator | None) -> Estimate:
    fits = np.array([max(0, _pool_r(cell)) / _paper_ceiling(cell, rng) for cell in cells])
    shares = np.maximum(0, 1 - fits**2)
    reason = "the paper has no interval for it, but --estimator calibrated does"
    if np.isnan(shares).all():
        reason = "the paper's ceiling is undefined"
    return Estimate(float(mean(shares)), cells=int(np.isfinite(shares).sum()), reason=reason)


def _paper_ceiling(cell: Cell, rng: np.random.Generator | None) -> float:
    if base_name(cell.evaluation) in _BY_ITEM_HALVES:
        condition, _, count, n = cell.trials.outcomes
        scored = np.searchsorted(cell.trials.keys, cell.conditions.keys)
        groups = [(count / n)[condition == at] for at in scored if np.sum(condition == at) > 1]
        if len(groups) >= FEWEST_CONDITIONS:
            reliability = split_half(groups, rng=rng or np.random.default_rng(CONTRAST.seed))
            return float(np.sqrt(reliability)) if reliability > 0 else np.nan
    return paper_ceiling(cell, draws=_DRAWS, rng=rng).value


@dataclass(frozen=True, eq=False)
class _Pair:
    """A model's rates and its donors' mean, with the variance that sampling adds to each."""

    values: Floats
    own_noise: float
    pool_noise: float

    def variances(self, keep: Mask) -> Floats:
        """The model's true variance, and the part of it that the true pool does not explain."""
        size = (keep & np.isfinite(self.values[0])).sum(axis=1).clip(min=3)
        own, pool = (mean(self.values**2, keep) - mean(self.values, keep) ** 2) * size / (size - 1)
        explained = own * pearson(self.values[0], self.values[1], keep) ** 2
        residual = (own - explained) * (size - 1) / (size - 2)
        reliability = np.maximum(
            1 - self.pool_noise / pool.clip(min=1e-15), _LEAST_POOL_RELIABILITY
        )
        unexplained = own - (own - residual) / reliability
        return np.array([own - self.own_noise, unexplained - self.own_noise])


def _calibrated(view: View, cells: Sequence[Cell]) -> Estimate:
    noise = {c: _noise(c) for c in view.cells if c.evaluation == cells[0].evaluation}
    if np.isnan(list(noise.values())).any():
        return Estimate(reason="single trials, or means without their items, show no noise")
    pairs = {
        cell: _pair(cell, [d for d in view.donors(cell) if d in noise], noise) for cell in cells
    }
    pairs = {cell: pair for cell, pair in pairs.items() if _pool_is_usable(pair)}
    if not pairs:
        return Estimate(reason="the other models' mean is mostly noise")
    whole = np.ones((1, len(cells[0].conditions)), dtype=bool)
    total, specific = np.mean([pair.variances(whole)[:, 0] for pair in pairs.values()], axis=0)
    if total <= 0:
        return Estimate(cells=len(pairs), reason="the rates vary no more than noise")
    statistic = partial(_linearised, pairs=pairs, share=specific / total, total=total)
    found = mean_over_cells(list(pairs), statistic, estimator="calibrated")
    value, lo, hi = np.clip([found.value, found.lo, found.hi], 0, 1).tolist()
    return replace(found, value=value, lo=lo, hi=hi, p=np.nan)


def _linearised(
    cell: Cell, keep: Mask, *, pairs: dict[Cell, _Pair], share: float, total: float
) -> Floats:
    """A cell's pull on a ratio of means, such that the mean over cells is the ratio."""
    own, specific = pairs[cell].variances(keep)
    return np.asarray(share + (specific - share * own) / total)


def _noise(cell: Cell) -> float:
    return 0.0 if is_constant(cell.target) else sampling_noise(cell)[0]


def _pair(cell: Cell, donors: Sequence[Cell], noise: dict[Cell, float]) -> _Pair:
    rates = rows_of(cell, donors, lambda donor: donor.target)
    values = np.array([cell.target, mean_over_bases(donors, rates)])
    variants = Counter(donor.weights for donor in donors)
    pool_noise = sum(noise[d] / (variants[d.weights] * len(variants)) ** 2 for d in donors)
    return _Pair(np.where(np.isfinite(values).all(axis=0), values, np.nan), noise[cell], pool_noise)


def _pool_is_usable(pair: _Pair) -> bool:
    pool = pair.values[1][np.isfinite(pair.values[1])]
    if len(pool) < FEWEST_CONDITIONS:
        return False
    return bool(pair.pool_noise < (1 - _LEAST_POOL_RELIABILITY) * pool.var(ddof=1))
