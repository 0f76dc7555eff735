"""The calibrated uncertainty: a jackknife over units, their clusters and sets of weights.

A unit (a condition or an item) is left out of every cell at once, so whatever models or evaluations
share through it moves their mean together. Two coarser sets add any variance that units do not
explain: a cluster (see `Conditions.dependent`), and the cells of one set of weights.
The parts combine into a Student's t interval by Satterthwaite's rule. The
evaluations themselves count as fixed.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from stats.core.cells import Cell, Conditions, Texts
from stats.core.correlation import Floats, Mask, Positions, mean, ratio
from stats.core.estimate import Estimate, satterthwaite

_MOST_BLOCKS = 200
"""Per stratum. Beyond it, conditions are left out several at a time, to bound the cost."""
_FEWEST_CONDITIONS = 5
_ROUNDING = 1e-12


class Blocks:
    """The sets of conditions that are left out in turn, numbered across all evaluations.

    A stratum holds the conditions that belong to the same evaluations.
    """

    def __init__(self, cells: Sequence[Cell]) -> None:
        owners: dict[tuple[bool, str], set[str]] = defaultdict(set)
        axes = {
            axis: axis.dependent(
                np.any([c.measured for c in cells if c.conditions is axis], axis=0)
            )
            for axis in {cell.conditions for cell in cells}
        }
        for evaluation, conditions in {(c.evaluation, c.conditions) for c in cells}:
            for key, cluster in zip(conditions.keys, axes[conditions], strict=True):
                owners[False, key].add(evaluation)
                if cluster:
                    owners[True, cluster].add(evaluation)
        strata: dict[frozenset[str], int] = {}
        dealt: dict[tuple[int, bool], int] = defaultdict(int)
        blocks: dict[tuple[int, bool, int], int] = {}
        self._block_of: dict[tuple[bool, str], int] = {}
        for unit in sorted(owners):
            kind = (strata.setdefault(frozenset(owners[unit]), len(strata)), unit[0])
            block = (*kind, dealt[kind] % _MOST_BLOCKS)
            self._block_of[unit] = blocks.setdefault(block, len(blocks))
            dealt[kind] += 1
        self.stratum = np.array([block[0] for block in blocks], dtype=int)
        self.is_cluster = np.array([block[1] for block in blocks], dtype=bool)
        self._of_axis = {
            axis: (
                np.array([self._block_of[False, key] for key in axis.keys], dtype=int),
                np.array([self._block_of.get((True, key), -1) for key in clusters], dtype=int),
            )
            for axis, clusters in axes.items()
        }
        self.units = sorted({f"{axis.unit}s" for axis in axes})
        self.clusters = sorted(
            {_kind(axis, clusters) for axis, clusters in axes.items() if any(clusters)}
        )

    def subsets(self, cell: Cell) -> tuple[Positions, Mask]:
        """The blocks that a cell was measured on, and the conditions that remain without each."""
        own, shared = self._of_axis[cell.conditions]
        clusters, blocks = np.unique(shared[cell.measured]), np.unique(own[cell.measured])
        if len(clusters) > 1:
            blocks = np.concatenate([blocks, clusters[clusters >= 0]])
        return blocks, (own != blocks[:, None]) & (shared != blocks[:, None])


def _kind(axis: Conditions, clusters: Texts) -> str:
    if axis.are_contrasts:
        return "baselines"
    return "conditions" if set(clusters) <= set(axis.clusters) else "copies of an item"


@dataclass(frozen=True, eq=False)
class Influence:
    """How one cell's statistics move without each block, scaled so that squares sum to variance."""

    blocks: Positions
    shifts: Floats
    """Statistics by blocks."""
    counted: Mask
    """The blocks that each statistic rests on: a prediction may cover only some of them."""

    @classmethod
    def of(cls, values: Floats, left_out: Floats, blocks: Positions, every: Blocks) -> "Influence":
        """From a cell's statistics, whole and without each of its blocks."""
        shifts = np.nan_to_num(left_out - values[:, None])
        moved = np.abs(shifts) > _ROUNDING
        counted = (moved | ~moved.any(axis=1, keepdims=True)) & np.isfinite(values)[:, None]
        for kind in (every.is_cluster[blocks], ~every.is_cluster[blocks]):
            size = counted[:, kind].sum(axis=1, keepdims=True).clip(min=2)
            shifts[:, kind] *= np.sqrt((size - 1) / size)
        return cls(blocks, shifts, counted)


def jackknife_means(
    values: Floats,
    influences: Sequence[Influence],
    weights: Sequence[str],
    blocks: Blocks,
    *,
    correlation: bool,
) -> list[Estimate]:
    """The mean of each column of `values` (cells by statistics), with its interval and p."""
    cluster, names = pd.factorize(np.array(weights, dtype=object))
    present = np.isfinite(values)
    share = np.nan_to_num(ratio(present.astype(float), present.sum(axis=0, dtype=float)))
    shifts = np.zeros((len(names), values.shape[1], len(blocks.stratum)))
    used = np.zeros(shifts.shape[1:], dtype=bool)
    for at, influence in enumerate(influences):
        shifts[cluster[at]][:, influence.blocks] += share[at, :, None] * influence.shifts
        used[:, influence.blocks] |= influence.counted
    centre = mean(values.T)
    between, clusters = _between_clusters(values, cluster, centre)
    within = (shifts[..., ~blocks.is_cluster] ** 2).sum(axis=(0, 2))
    parts = [*_condition_parts(shifts.sum(axis=0), used, blocks), (between - within, clusters - 1)]
    lo, hi, p = _student(centre, parts, correlation)
    conditions, baselines = (
        used[:, x].sum(axis=1) for x in (~blocks.is_cluster, blocks.is_cluster)
    )
    numbers = np.transpose([centre, lo, hi, p]).tolist()
    counts = (
        np.transpose([present.sum(axis=0), conditions, baselines, clusters]).astype(int).tolist()
    )
    return [_estimate(each, blocks, *sizes) for each, sizes in zip(numbers, counts, strict=True)]


def _estimate(
    numbers: list[float], blocks: Blocks, cells: int, units: int, clusters: int, bases: int
) -> Estimate:
    value, lo, hi, p = numbers
    if units < _FEWEST_CONDITIONS:
        reason = f"under {_FEWEST_CONDITIONS} {' or '.join(blocks.units)}" if cells else "no cells"
        return Estimate(value, cells=cells, reason=reason)
    resampled = blocks.units + blocks.clusters * (clusters > 1) + ["weights"] * (bases > 1)
    return Estimate(value, lo, hi, p, cells, ", ".join(dict.fromkeys(resampled)))


_Part = tuple[Floats, Floats]
"""A variance, which counts only where it is positive, and its degrees of freedom."""


def _condition_parts(shifts: Floats, used: Mask, blocks: Blocks) -> list[_Part]:
    parts = []
    for stratum in np.unique(blocks.stratum):
        explained = np.zeros(len(shifts))
        for kind in (~blocks.is_cluster, blocks.is_cluster):
            members = kind & (blocks.stratum == stratum)
            variance = (shifts[:, members] ** 2).sum(axis=1)
            parts.append((variance - explained, used[:, members].sum(axis=1) - 1.0))
            explained = variance
    return parts


def _between_clusters(values: Floats, cluster: Positions, centre: Floats) -> tuple[Floats, Floats]:
    """The jackknife variance of the mean over sets of weights, and how many of them have values."""
    inside = cluster == np.arange(cluster.max() + 1)[:, None]
    clusters = (np.isfinite(values.T) @ inside.T).sum(axis=1).astype(float)
    shifts = np.nan_to_num(mean(values.T, ~inside) - centre[:, None])
    return (shifts**2).sum(axis=1) * (clusters - 1) / np.maximum(clusters, 1), clusters


def _student(
    centre: Floats, parts: list[_Part], correlation: bool
) -> tuple[Floats, Floats, Floats]:
    variance, df = satterthwaite(parts)
    error = np.maximum(np.sqrt(variance), 1e-15)
    if correlation:
        # On Fisher's scale the interval stays within -1 and 1, and leans as r's own does.
        centre = np.clip(centre, -1 + 1e-12, 1 - 1e-12)
        centre, error = np.arctanh(centre), error / (1 - centre**2)
    margin = stdtrit(df, 0.975) * error
    lo, hi = centre - margin, centre + margin
    p = 2 * stdtr(df, -np.abs(np.round(centre, 12)) / error)
    if correlation:
        lo, hi = np.tanh(lo), np.tanh(hi)
    return np.round(lo, 12) + 0.0, np.round(hi, 12) + 0.0, p
