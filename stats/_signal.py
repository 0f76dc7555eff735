"""The verdict's statistic, on arrays: do answers fit a model's own rates better than others'?"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from stats._partial import Floats, deviations, unit_residuals, varies

FEWEST_DONORS = 3
FEWEST_DEGREES_OF_FREEDOM = 20
Z_95 = float(ndtri(0.975))

_LARGEST_R = 0.999  # Fisher's z of a perfect fit is infinite
_FEWEST_CONDITIONS = 6  # one degree of freedom beside both covariates


@dataclass(frozen=True)
class Evidence:
    """One model on one evaluation, with NaN for what is absent."""

    answers: Floats
    rates: Floats
    donor_rates: Floats
    """Donor bases x conditions."""
    donor_answers: Floats
    """In the same rows."""
    conditions: NDArray[np.str_]
    """Equal keys in two evaluations mark a condition that they share."""
    baselines: NDArray[np.str_]
    """Of each contrast, or "" for a rate."""


@dataclass(frozen=True)
class Signal:
    """One evaluation's part in a verdict."""

    own: float
    """Fisher's z of the answers' partial correlation with the model's rates."""
    placebo: float
    """The mean of that z with each donor's rates in the model's place."""
    df: int
    donors: int
    constant: bool
    """Whether the answers are."""
    conditions: NDArray[np.str_]
    baselines: NDArray[np.str_]
    answer_residuals: Floats
    rate_residuals: Floats

    @property
    def standard_error(self) -> float:
        return standard_error(self.donors, self.df)


class Estimate(NamedTuple):
    """A correlation, or a difference of two, with its 95% interval."""

    value: float
    lo: float
    hi: float


class UnusableError(Exception):
    """An evaluation says nothing about a model. The message says why, as a clause."""


def standard_error(donors: int, df: float) -> float:
    """Of own less placebo. The placebo moves against the model's own z, by 1/donors of it."""
    return float((1 + 1 / donors) / np.sqrt(df))


def self_signal(evidence: Evidence) -> Signal:
    """Own and placebo z on one evaluation. Raises `UnusableError` where there are none."""
    used, donors = _usable(evidence)
    answers, rates = evidence.answers[used], evidence.rates[used]
    donor_answers = evidence.donor_answers[:, used]

    # Row 0 is the model; in row i, donor i has its place and the model is among the others.
    subjects = np.vstack([rates, evidence.donor_rates[donors][:, used]])
    covariates = [_mean_of_rows(subjects, ~np.eye(len(subjects), dtype=bool))]
    if varies(donor_answers).any():
        others = np.vstack([np.ones_like(donors), ~np.eye(len(donors), dtype=bool)[donors]])
        covariates.append(_mean_of_rows(donor_answers, others))
    present = ~np.isnan(subjects)
    df = present.sum(axis=1) - 3 - len(covariates)

    design = np.stack(covariates, axis=-1)
    answer_residuals, rate_residuals = unit_residuals(
        np.stack(np.broadcast_arrays(answers, subjects)), design, present
    )
    z = np.arctanh((answer_residuals * rate_residuals).sum(axis=1).clip(-_LARGEST_R, _LARGEST_R))
    return Signal(
        own=float(z[0]),
        placebo=float(np.average(z[1:], weights=df[1:])),
        df=int(df[0]),
        donors=int(donors.sum()),
        constant=not varies(answers),
        conditions=evidence.conditions[used],
        baselines=evidence.baselines[used],
        answer_residuals=answer_residuals[0],
        rate_residuals=rate_residuals[0],
    )


def _usable(evidence: Evidence) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The conditions that enough donors share, and the donors whose rates vary over most."""
    used = ~np.isnan(evidence.answers + evidence.rates)
    if not used.any():
        raise UnusableError("no condition has both an answer and a rate")
    known = ~np.isnan(evidence.donor_rates)
    donors = (known & used).any(axis=1)
    if donors.sum() < FEWEST_DONORS:
        raise UnusableError(f"{donors.sum()} of the {FEWEST_DONORS} donor bases needed")
    while True:  # each rule can undo the other, and both only ever drop
        used = used & (known[donors].sum(axis=0) >= FEWEST_DONORS)
        if used.sum() < _FEWEST_CONDITIONS:
            raise UnusableError(f"only {used.sum()} conditions shared with {FEWEST_DONORS} donors")
        covers = known[:, used].sum(axis=1) >= max(used.sum() / 2, _FEWEST_CONDITIONS)
        fit = donors & covers & varies(evidence.donor_rates[:, used])
        if fit.sum() < FEWEST_DONORS:
            raise UnusableError(f"{fit.sum()} donor bases whose rates vary over most conditions")
        if (fit == donors).all():
            break
        donors = fit
    if not varies(evidence.rates[used]):
        raise UnusableError("the model's rate is the same in every condition")
    return used, donors


def _mean_of_rows(values: Floats, members: NDArray[np.bool_]) -> Floats:
    """For each row of `members`, the mean of those rows of `values`.

    Rows are centred first, so that a donor's level does not show where it lacks a condition.
    """
    weights = members.astype(float)
    return np.asarray(weights @ deviations(values) / np.maximum(weights @ ~np.isnan(values), 1))


def pooled(signals: Sequence[Signal]) -> Estimate:
    """`mean_z` as a correlation, with its interval."""
    z = mean_z(signals)
    margin = Z_95 * np.sqrt(_variance(signals))
    return Estimate(*(float(r) for r in np.tanh([z, z - margin, z + margin])))


def pooled_difference(first: Sequence[Signal], second: Sequence[Signal]) -> Estimate:
    """`pooled(first)` less `pooled(second)`, for two methods on the same rates."""
    r = np.tanh([mean_z(first), mean_z(second)])
    gradient = (1 - r**2) * [1, -1]
    between = sum(
        _weight(a, first) * _weight(b, second) * _correlation(a, b, same=i == j)
        for i, a in enumerate(first)
        for j, b in enumerate(second)
    )
    covariance = np.array([[_variance(first), between], [between, _variance(second)]])
    margin = Z_95 * float(np.sqrt(max(gradient @ covariance @ gradient, 0)))
    difference = float(r[0] - r[1])
    return Estimate(difference, difference - margin, difference + margin)


def mean_z(signals: Sequence[Signal]) -> float:
    """Own less placebo, weighted by degrees of freedom."""
    z = [signal.own - signal.placebo for signal in signals]
    return float(np.average(z, weights=[signal.df for signal in signals]))


def _weight(signal: Signal, signals: Sequence[Signal]) -> float:
    return signal.df / sum(each.df for each in signals) * signal.standard_error


def _variance(signals: Sequence[Signal]) -> float:
    """Never less than if conditions were independent: chance must not narrow an interval."""
    independent = sum(_weight(a, signals) ** 2 for a in signals)
    within = sum(_weight(a, signals) ** 2 * _through_baselines(a, a) for a in signals)
    across = sum(
        2 * _weight(a, signals) * _weight(b, signals) * _correlation(a, b, same=False)
        for a, b in combinations(signals, 2)
    )
    return independent + max(within + across, 0)


def _correlation(a: Signal, b: Signal, *, same: bool) -> float:
    """Of two signals, when the answers of the conditions that they share are permuted jointly.

    Over all permutations this has a closed form, so none need be drawn.
    """
    shared, in_a, in_b = np.intersect1d(
        a.conditions, b.conditions, assume_unique=True, return_indices=True
    )
    if len(shared) < _FEWEST_CONDITIONS:
        return 0.0
    answers = a.answer_residuals[in_a] @ b.answer_residuals[in_b]
    rates = a.rate_residuals[in_a] @ b.rate_residuals[in_b]
    scale = np.sqrt(len(a.conditions) * len(b.conditions)) / len(shared)
    return float(answers * rates * scale) + (_through_baselines(a, b) if same else 0.0)


def _through_baselines(a: Signal, b: Signal) -> float:
    """The share of variance added because contrasts of one baseline move together (Moulton)."""
    if not (a.baselines != "").any():
        return 0.0
    linked = (a.baselines[:, None] == b.baselines) & (a.conditions[:, None] != b.conditions)
    linked &= b.baselines != ""
    answers = a.answer_residuals @ linked @ b.answer_residuals
    rates = a.rate_residuals @ linked @ b.rate_residuals
    return float(answers * rates * np.sqrt(linked.size) / max(linked.sum(), 1))
