"""The verdict's statistic over evaluations, with its interval. Nothing is drawn.

Three variances join in Student's t by Satterthwaite's rule: that of the units, what their clusters
add, and what is left of the spread between donors. More units do not shrink the last.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import stdtr, stdtrit

from stats.core.correlation import Floats
from stats.core.estimate import satterthwaite
from stats.verdict.statistic import Signal


class Bounded(NamedTuple):
    """A correlation, or a difference of two, with its 95% interval."""

    value: float
    lo: float
    hi: float


class Variances(NamedTuple):
    """What the units give an interval, with degrees of freedom."""

    units: float
    units_df: float
    clusters: float
    """Beyond `units`."""
    clusters_df: float
    of_gaps: float
    """The part of the donors' spread that sampling explains."""
    donors: int

    def error(self, spread: ArrayLike) -> tuple[Floats, Floats]:
        """The standard error and its degrees of freedom, given the variance between donors."""
        beyond = np.asarray(spread) - max(self.units + self.clusters, self.of_gaps)
        parts = [(self.units, self.units_df), (self.clusters, self.clusters_df)]
        variance, df = satterthwaite([*parts, (beyond, self.donors - 1)])
        return np.sqrt(variance), df

    def margin(self, spread: ArrayLike) -> Floats:
        """The half-width of an interval."""
        error, df = self.error(spread)
        return np.asarray(stdtrit(df, 0.975) * error)


class _Combined(NamedTuple):
    """A weighted sum of signals."""

    lean: float
    gaps: Floats
    variances: Variances

    @property
    def spreads(self) -> list[float]:
        """Below and above. Donors' values are skewed, so each side has a spread of its own."""
        return [2 * np.sum(np.maximum(side * self.gaps, 0) ** 2) for side in (1, -1)]

    def margins(self) -> tuple[float, float]:
        below, above = self.variances.margin(self.spreads).tolist()
        return below + max(self.lean, 0), above + max(-self.lean, 0)


def mean_z(signals: Sequence[Signal]) -> float:
    """Own less placebo, weighted by degrees of freedom."""
    return float(_weights(signals) @ [signal.own - signal.placebo for signal in signals])


def pooled(signals: Sequence[Signal]) -> Bounded:
    """`mean_z` as a correlation, with its interval."""
    z, (below, above) = mean_z(signals), _combined([signals], [1.0]).margins() * _stretches(signals)
    return Bounded(*np.tanh([z, z - below, z + above]).tolist())


def p_value(signals: Sequence[Signal], above: float = 0) -> float:
    """Twice the one-sided p, so that it is under 0.05 just where `pooled` lies `above` a value."""
    combined = _combined([signals], [1.0])
    error, df = combined.variances.error(combined.spreads[0])
    excess = (mean_z(signals) - np.arctanh(above)) / _stretches(signals)[0] - max(combined.lean, 0)
    return min(2 * float(stdtr(df, -excess / max(error, 1e-15))), 1.0)


def pooled_difference(first: Sequence[Signal], second: Sequence[Signal]) -> Bounded:
    """`pooled(first)` less `pooled(second)`: two methods on the same evaluations and units."""
    a, b = np.tanh([mean_z(first), mean_z(second)]).tolist()
    below, above = _combined([first, second], [1 - a**2, b**2 - 1]).margins()
    return Bounded(a - b, max(a - b - below, -2), min(a - b + above, 2))


def variances(signals: Sequence[Signal]) -> Variances:
    """Of `mean_z`."""
    return _combined([signals], [1.0]).variances


def _stretches(signals: Sequence[Signal]) -> Floats:
    return np.asarray(np.max([signal.stretches for signal in signals], axis=0))


def _weights(signals: Sequence[Signal]) -> Floats:
    df = np.array([signal.df for signal in signals])
    return np.asarray(df / df.sum())


def _combined(methods: Sequence[Sequence[Signal]], factors: Sequence[float]) -> _Combined:
    """Evaluations lie side by side. A donor's gaps add up over them, as its quirks may persist."""
    signals = methods[0]
    donors = pd.Index(pd.unique(np.concatenate([signal.donor_names for signal in signals])))
    ends = np.cumsum([0, *(len(signal.conditions) for signal in signals)])
    lean, terms = 0.0, np.zeros(ends[-1])
    gaps, gap_terms = np.zeros(len(donors)), np.zeros((len(donors), ends[-1]))
    for method, factor in zip(methods, factors, strict=True):
        for at, (signal, weight) in enumerate(zip(method, factor * _weights(method), strict=True)):
            units, rows = slice(ends[at], ends[at + 1]), donors.get_indexer(signal.donor_names)
            lean += weight * float(signal.lean.value)
            terms[units] += weight * (signal.terms - signal.lean.terms)
            gaps[rows] += weight * signal.gaps.value
            gap_terms[rows, units] += weight * signal.gaps.terms
    members = _members(signals)
    belongs = members.sign()
    shared = (belongs @ terms**2)[belongs.sum(axis=1) > 1]
    least = _weights(signals) ** 2 @ [x.least_variance for x in signals] if len(methods) == 1 else 0
    found = Variances(
        units=float(max(terms @ terms, least)),
        units_df=sum(signal.df for signal in signals),
        clusters=max(float(np.sum((members @ terms) ** 2) - terms @ terms), 0),
        clusters_df=shared.sum() ** 2 / max(shared @ shared, 1e-300) - 1,
        of_gaps=float(max(np.sum(gap_terms**2), np.sum((members @ gap_terms.T) ** 2))),
        donors=len(donors),
    )
    return _Combined(lean, gaps, found)


def _members(signals: Sequence[Signal]) -> sparse.csr_array:
    """Clusters by units. A unit that evaluations share is a cluster too.

    Terms add up to 0 in each evaluation, and the weights make up for that where clusters are few.
    """
    keys, weights = [], []
    for signal in signals:
        own = np.where(signal.clusters == "", signal.conditions, signal.clusters)
        count = len(set(own.tolist()))
        keys.append(own if count > 1 else signal.conditions)
        weights.append(
            np.full(len(own), np.sqrt(count / (count - 1)) if 1 < count < len(own) else 1)
        )
    cluster = pd.factorize(np.concatenate(keys))[0]
    return sparse.csr_array((np.concatenate(weights), (cluster, np.arange(len(cluster)))))
