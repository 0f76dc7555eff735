"""The verdict's statistic, on arrays: do answers fit a model's own rates better than others'?"""

from dataclasses import dataclass

import numpy as np

from stats.core.cells import Texts
from stats.core.correlation import Floats, Mask
from stats.core.residuals import deviations, unit_residuals, varies

FEWEST_DONORS = 3
FEWEST_DEGREES_OF_FREEDOM = 20

_LARGEST_R = 0.999  # Fisher's z of a perfect fit is infinite
FEWEST_CONDITIONS = 6  # one degree of freedom beside both covariates


@dataclass(frozen=True)
class Evidence:
    """One model on one evaluation, with NaN for what is absent."""

    answers: Floats
    rates: Floats
    donor_rates: Floats
    """Donor bases x conditions."""
    donor_answers: Floats
    """In the same rows."""
    conditions: Texts
    """Equal keys in two evaluations mark a condition that they share."""
    baselines: Texts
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
    conditions: Texts
    baselines: Texts
    answer_residuals: Floats
    rate_residuals: Floats

    @property
    def standard_error(self) -> float:
        """Of own less placebo. The placebo moves against the own z, by 1/donors of it."""
        return float((1 + 1 / self.donors) / np.sqrt(self.df))


class UnusableError(Exception):
    """An evaluation says nothing about a model. The message says why, as a clause."""

    def __init__(self, why: str, *, lacks_donors: bool = False) -> None:
        super().__init__(why)
        self.lacks_donors = lacks_donors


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


def _usable(evidence: Evidence) -> tuple[Mask, Mask]:
    """The conditions that enough donors share, and the donors whose rates vary over most."""
    used = np.isfinite(evidence.answers + evidence.rates)
    known = np.isfinite(evidence.donor_rates)
    donors: Mask = np.asarray((known & used).any(axis=1))
    if not used.any():
        raise UnusableError("no condition has both an answer and a rate")
    _require(donors.sum(), FEWEST_DONORS, "donor bases")
    _require(used.sum(), FEWEST_CONDITIONS, "conditions", lacks_donors=False)
    while True:  # each rule can undo the other, and both only ever drop
        used = used & (known[donors].sum(axis=0) >= FEWEST_DONORS)
        _require(used.sum(), FEWEST_CONDITIONS, "conditions in common with its donors")
        covers = known[:, used].sum(axis=1) >= max(used.sum() / 2, FEWEST_CONDITIONS)
        fit = donors & covers & varies(evidence.donor_rates[:, used])
        _require(fit.sum(), FEWEST_DONORS, "donor bases with varying rates on most conditions")
        if (fit == donors).all():
            break
        donors = fit
    if not varies(evidence.rates[used]):
        raise UnusableError("its rate is the same in every condition")
    return used, donors


def _require(number: int, needed: int, things: str, *, lacks_donors: bool = True) -> None:
    if number < needed:
        why = f"it has {number} of the {needed} {things} needed"
        raise UnusableError(why, lacks_donors=lacks_donors)


def _mean_of_rows(values: Floats, members: Mask) -> Floats:
    """For each row of `members`, the mean of those rows of `values`.

    Rows are centred first, so that a donor's level does not show where it lacks a condition.
    """
    weights = members.astype(float)
    return np.asarray(weights @ deviations(values) / np.maximum(weights @ ~np.isnan(values), 1))
