"""A mean over models, or the difference between two groups of them, under either estimator."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask
from stats.core.estimate import Estimate
from stats.core.means import CONTRAST, CellScores, Statistic, mean_over_cells
from stats.core.options import Estimator


def mean_over_models(
    cells: Sequence[Cell],
    statistic: Statistic,
    *,
    estimator: Estimator,
    less: Sequence[Cell] | None = None,
    rng: np.random.Generator | None = None,
) -> Estimate:
    """The mean of each model's mean over its cells, `less` the same of a second group.

    The paper resamples models within each group. `cells` of the result counts those of both.
    """
    groups = [_scored(group, statistic) for group in (cells, less) if group is not None]
    if any(group.empty for group in groups):
        return Estimate(reason="no cells")
    means = [np.sort(group.groupby("model")["value"].mean().to_numpy(float)) for group in groups]
    value = float(means[0].mean() - sum(other.mean() for other in means[1:]))
    found = Estimate(value, cells=sum(map(len, groups)))
    unit = "model" if estimator == "paper" else "weights"
    if min(group[unit].nunique() for group in groups) < 2 and (less or estimator == "paper"):
        return replace(found, reason="a group has one model")
    if estimator == "calibrated":
        return _jackknifed(groups, statistic, value)
    rng = rng or np.random.default_rng(CONTRAST.seed)
    first, *rest = (
        rng.choice(each, (CONTRAST.resamples, len(each))).mean(axis=1) for each in means
    )
    lo, hi = np.percentile(first - sum(rest), [2.5, 97.5]).tolist()
    return replace(found, lo=lo, hi=hi, resampled="models")


def _scored(cells: Sequence[Cell], statistic: Statistic) -> pd.DataFrame:
    values = CellScores(cells, statistic, estimator="paper").values[:, 0]
    rows = [(c, c.model, c.weights, value) for c, value in zip(cells, values, strict=True)]
    return pd.DataFrame(rows, columns=["cell", "model", "weights", "value"]).dropna(subset="value")


def _jackknifed(groups: Sequence[pd.DataFrame], statistic: Statistic, value: float) -> Estimate:
    """As a plain mean over cells: of `value`, plus each cell's weighted pull on it."""
    size = sum(map(len, groups))
    pulls = {}
    for sign, group in zip((1, -1), groups, strict=False):
        share = 1 / group.groupby("model")["value"].transform("size") / group["model"].nunique()
        centre = share @ group["value"]
        # Deviations from a group's own mean understate the spread of its few bases.
        bases = group["weights"].nunique()
        widening = np.sqrt(bases / (bases - 1)) if len(groups) > 1 else 1
        for cell, weight, whole in zip(group["cell"], share, group["value"], strict=True):
            pulls[cell] = (sign * size * weight, widening * (whole - centre) - whole)

    def pulled(cell: Cell, keep: Mask) -> Floats:
        weight, offset = pulls[cell]
        return np.asarray(value + weight * (statistic(cell, keep) + offset))

    return mean_over_cells(list(pulls), pulled, estimator="calibrated")
