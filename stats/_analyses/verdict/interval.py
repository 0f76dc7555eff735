"""The verdict's statistic over evaluations, with an interval that respects what they share.

Conditions that evaluations share are resampled jointly, by permuting their answers together. The
variance over all such permutations has a closed form, so nothing is drawn.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from stats._analyses.verdict.statistic import FEWEST_CONDITIONS, Signal

Z_95 = float(ndtri(0.975))


class Bounded(NamedTuple):
    """A correlation, or a difference of two, with its 95% interval."""

    value: float
    lo: float
    hi: float


class _Term(NamedTuple):
    """One signal in a weighted sum."""

    signal: Signal
    evaluation: int
    error: float
    """Its standard error times its weight."""


def mean_z(signals: Sequence[Signal]) -> float:
    """Own less placebo, weighted by degrees of freedom."""
    z = [signal.own - signal.placebo for signal in signals]
    return float(np.average(z, weights=[signal.df for signal in signals]))


def standard_error(signals: Sequence[Signal]) -> float:
    """Of `mean_z`."""
    return _error_of_sum(_terms(signals, 1.0))


def pooled(signals: Sequence[Signal]) -> Bounded:
    """`mean_z` as a correlation, with its interval."""
    z, margin = mean_z(signals), Z_95 * standard_error(signals)
    return Bounded(*np.tanh([z, z - margin, z + margin]).tolist())


def pooled_difference(first: Sequence[Signal], second: Sequence[Signal]) -> Bounded:
    """`pooled(first)` less `pooled(second)`: two methods on the same evaluations and conditions."""
    a, b = np.tanh([mean_z(first), mean_z(second)]).tolist()
    margin = Z_95 * _error_of_sum([*_terms(first, 1 - a**2), *_terms(second, b**2 - 1)])
    return Bounded(a - b, a - b - margin, a - b + margin)


def _terms(signals: Sequence[Signal], factor: float) -> list[_Term]:
    df = sum(signal.df for signal in signals)
    return [
        _Term(signal, at, factor * signal.df / df * signal.standard_error)
        for at, signal in enumerate(signals)
    ]


def _error_of_sum(terms: Sequence[_Term]) -> float:
    """Never less than if conditions were independent: chance must not narrow an interval."""
    independent = added = 0.0
    for a, b in combinations_with_replacement(terms, 2):
        weight = a.error * b.error * (1 if a is b else 2)
        if a.evaluation == b.evaluation:
            independent += weight * (1 if a is b else _correlation(a.signal, b.signal))
            added += weight * _through_baselines(a.signal, b.signal)
        else:
            added += weight * _correlation(a.signal, b.signal)
    return float(np.sqrt(max(independent, 0) + max(added, 0)))


def _correlation(a: Signal, b: Signal) -> float:
    """Of two signals, when the answers of the conditions that they share are permuted together."""
    shared, in_a, in_b = np.intersect1d(
        a.conditions, b.conditions, assume_unique=True, return_indices=True
    )
    if len(shared) < FEWEST_CONDITIONS:
        return 0.0
    answers = a.answer_residuals[in_a] @ b.answer_residuals[in_b]
    rates = a.rate_residuals[in_a] @ b.rate_residuals[in_b]
    return float(answers * rates * np.sqrt(len(a.conditions) * len(b.conditions)) / len(shared))


def _through_baselines(a: Signal, b: Signal) -> float:
    """What is added when the contrasts of a baseline are permuted as a block, and within it.

    Both signals are of one evaluation, on the same conditions.
    """
    _, block, sizes = np.unique(a.baselines, return_inverse=True, return_counts=True)
    size, blocks = len(block), len(sizes)
    if blocks in (1, size):
        return 0.0
    pairs = ((a.answer_residuals, b.answer_residuals), (a.rate_residuals, b.rate_residuals))
    whole = np.array([x @ y for x, y in pairs])
    between = np.array([np.bincount(block, x) @ (np.bincount(block, y) / sizes) for x, y in pairs])
    in_blocks = between.prod() / (blocks - 1) + (whole - between).prod() / (size - blocks)
    return float((size - 1) * in_blocks - whole.prod())
