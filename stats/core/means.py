"""The mean over cells of any per-cell statistic, with its interval and p under either estimator.

A statistic takes a cell and `keep`, a row of booleans for each subset of the cell's conditions,
and gives its value on every subset. The functions in `stats.core.correlation` do just that:

    def gain(cell, keep):
        own = pearson(cell.prediction("item_informed"), cell.target, keep)
        return own - pearson(cell.prediction("item_generic"), cell.target, keep)

    mean_over_cells(view.kept, gain, estimator=view.estimator)

The first subset is always the whole. A cell whose value there is NaN is skipped.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask
from stats.core.estimate import Estimate
from stats.core.jackknife import Blocks, Influence, jackknife_means
from stats.core.options import Estimator

Statistic = Callable[[Cell, Mask], Floats]
"""Gives shape (subsets,), or (statistics, subsets) to score several things in one pass."""


@dataclass(frozen=True)
class Bootstrap:
    """How the paper resamples cells for some quantity. The calibrated estimator draws nothing."""

    resamples: int = 10_000
    seed: int = 1234
    """Used where no `rng` is given."""
    sign_flip: bool = True
    """Whether to find p too."""


CONTRAST = Bootstrap()
MACRO = Bootstrap(resamples=1_000, seed=0, sign_flip=False)


def mean_over_cells(
    cells: Sequence[Cell],
    statistic: Statistic,
    *,
    estimator: Estimator,
    correlation: bool = False,
    bootstrap: Bootstrap = CONTRAST,
    rng: np.random.Generator | None = None,
) -> Estimate:
    """The mean of a statistic of your own over cells, with the interval that ours get.

    Args:
        cells: Such as `view.kept`. Each counts alike.
        statistic: Takes a cell and `keep`, a matrix with a row of booleans for each subset of its
            units, and gives a value for each subset.
        estimator: `calibrated` leaves out units and base models in turn. `paper` resamples cells.
        correlation: Set it for a statistic between -1 and 1, so that its interval stays there.
        bootstrap: The number of the paper's resamples, and their seed.
        rng: Used in place of that seed.

    Returns:
        An `Estimate`: `value`, the 95% interval `lo` to `hi`, `p`, and the number of `cells`.

    >>> import selfknow
    >>> from stats.core.means import mean_over_cells
    >>> view = selfknow.example().view
    >>> def rate(cell, keep):
    ...     return keep @ cell.target / keep.sum(axis=1)
    >>> found = mean_over_cells(view.cells, rate, estimator="calibrated")
    >>> print(f"{found.value:.2f} ({found.lo:.2f} to {found.hi:.2f})")
    0.46 (0.40 to 0.52)
    """
    scores = CellScores(cells, statistic, estimator=estimator)
    return scores.means(correlation=correlation, bootstrap=bootstrap, rng=rng)[0]


class CellScores:
    """Statistics computed once on each cell, to be averaged over any choice of those cells."""

    def __init__(
        self, cells: Sequence[Cell], statistic: Statistic, *, estimator: Estimator, width: int = 1
    ) -> None:
        """`width` is the number of statistics that `statistic` gives."""
        self.cells = tuple(cells)
        self.values: Floats = np.full((len(cells), width), np.nan)
        """Cells by statistics."""
        self._blocks = Blocks(cells) if estimator == "calibrated" else None
        self._influences: list[Influence] = []
        for at, cell in enumerate(cells):
            whole = np.ones((1, len(cell.conditions)), dtype=bool)
            if self._blocks is None:
                self.values[at] = statistic(cell, whole).reshape(width)
                continue
            blocks, subsets = self._blocks.subsets(cell)
            found = statistic(cell, np.vstack([whole, subsets])).reshape(width, 1 + len(blocks))
            self.values[at] = found[:, 0]
            self._influences.append(Influence.of(found[:, 0], found[:, 1:], blocks, self._blocks))

    def means(
        self,
        where: Callable[[Cell], bool] = lambda cell: True,
        *,
        correlation: bool = False,
        bootstrap: Bootstrap = CONTRAST,
        rng: np.random.Generator | None = None,
    ) -> list[Estimate]:
        """One estimate per statistic, over the cells that `where` accepts."""
        chosen = [at for at, cell in enumerate(self.cells) if where(cell)]
        values = self.values[chosen]
        if self._blocks is None or not chosen:
            return [paper_mean(column, bootstrap=bootstrap, rng=rng) for column in values.T]
        influences = [self._influences[at] for at in chosen]
        weights = [self.cells[at].weights for at in chosen]
        return jackknife_means(values, influences, weights, self._blocks, correlation=correlation)


def paper_mean(
    values: Floats, *, bootstrap: Bootstrap = CONTRAST, rng: np.random.Generator | None = None
) -> Estimate:
    """The mean of the values that are not NaN, as independent draws."""
    values = np.sort(values[np.isfinite(values)])  # so that no order or name moves the interval
    if len(values) == 0:
        return Estimate(reason="no cells")
    if len(values) == 1:
        return Estimate(float(values[0]), cells=1, reason="one cell")
    rng = rng or np.random.default_rng(bootstrap.seed)
    lo, hi = percentile_interval(values, resamples=bootstrap.resamples, rng=rng)
    p = sign_flip_p(values, rng=rng) if bootstrap.sign_flip else np.nan
    return Estimate(float(values.mean()), lo, hi, p, len(values), "cells")


_MOST_EXACT = 20
_SIGN_DRAWS = 100_000
_TIE = 1e-12


def percentile_interval(
    values: Floats, *, resamples: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The 95% percentile bootstrap interval of a mean: entries 25 and 975 of 1,000 sorted means."""
    means = np.sort(values[rng.integers(len(values), size=(resamples, len(values)))].mean(axis=1))
    return float(means[resamples // 40]), float(means[resamples * 39 // 40])


def sign_flip_p(values: Floats, *, rng: np.random.Generator) -> float:
    """The share of sign patterns whose mean is at least as far from 0 as that of `values`.

    Exact up to 20 values, and from random patterns beyond. `scipy.stats.permutation_test`
    gives the same, but takes seconds over the million patterns of 20 values.

    >>> sign_flip_p(np.array([0.1, 0.2, 0.3]), rng=np.random.default_rng(0))
    0.25
    """
    least = abs(values.sum()) - _TIE * len(values)
    if len(values) <= _MOST_EXACT:
        return float(np.mean(np.abs(_signed_sums(values)) >= least))
    # One random byte picks the signs of eight values.
    sums = np.zeros(_SIGN_DRAWS)
    for eight in np.split(values, range(8, len(values), 8)):
        sums += rng.choice(_signed_sums(eight), size=_SIGN_DRAWS)
    return float((np.sum(np.abs(sums) >= least) + 1) / (_SIGN_DRAWS + 1))


def _signed_sums(values: Floats) -> Floats:
    sums = np.zeros(1)
    for value in values:
        sums = np.concatenate([sums + value, sums - value])
    return sums
