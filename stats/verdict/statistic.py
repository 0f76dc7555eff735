"""The verdict's statistic, on arrays: do answers fit a model's own outcomes better than others'?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stats.checks import Code, Failed, UnusableError, lack
from stats.checks.panel import FEWEST_DONORS, units_needed
from stats.checks.rare import is_thin
from stats.core.cells import Texts
from stats.core.correlation import Floats, Mask
from stats.core.options import Unit
from stats.core.residuals import deviations, directions, residuals, varies
from stats.rounds import stretches

FEWEST_DEGREES_OF_FREEDOM = 20
FEWEST_UNITS = 6  # one degree of freedom beside both covariates

_SURE = 3
_LARGEST_R = 0.999  # Fisher's z of a perfect fit is infinite


@dataclass(frozen=True)
class Evidence:
    """One model on one evaluation, unit by unit, with NaN for what is absent."""

    answers: Floats
    rates: Floats
    donor_rates: Floats
    """Donor bases x units."""
    donor_answers: Floats
    """In the same rows."""
    conditions: Texts
    """The units' keys. Equal keys in two evaluations mark a unit that they share."""
    clusters: Texts
    """Of each unit: see `Conditions.dependent`."""
    donor_names: Texts | None = None
    """Equal in two evaluations for one donor. By default, its row."""
    unit: Unit = "condition"
    drawn: int = 0
    """As in `Cell`."""

    @property
    def names(self) -> Texts:
        return np.arange(len(self.donor_rates)) if self.donor_names is None else self.donor_names


class Sum(NamedTuple):
    """Values that are sums over units, and what each unit adds beyond an even share."""

    value: Floats
    terms: Floats
    """With units along the last axis. Their squares add up to the value's sampling variance."""


@dataclass(frozen=True)
class Signal:
    """One evaluation's part in a verdict."""

    own: float
    """Fisher's z of the answers' partial correlation with the model's rates."""
    placebo: float
    """The mean of that z with each donor's rates in the model's place."""
    df: int
    constant: bool
    """Whether the answers are."""
    unit: Unit
    stretches: tuple[float, float]
    """See `stats.rounds.stretches`."""
    conditions: Texts
    clusters: Texts
    donor_names: Texts
    lean: Sum
    """The part of own less placebo that the model's steepness alone would give."""
    terms: Floats
    """Of own less placebo, as in `Sum`."""
    least_variance: float
    """What answers dealt out at random would give, where too few units carry `terms`; or else 0."""
    gaps: Sum
    """Each donor's z less their mean, scaled so that the squares add up to the variance of a
    further donor's."""
    steepness: Floats
    """How closely the model, and then each donor, follows the other donors: r / sqrt(1 - r²)."""
    likeness: Floats
    """The partial correlation of the model's rates with each donor's, given the other donors'."""

    @property
    def donors(self) -> int:
        return len(self.donor_names)


def self_signal(evidence: Evidence) -> Signal:
    """Own and placebo z on one evaluation. Raises `UnusableError` where there are none."""
    used, donors = usable(evidence)
    answers = evidence.answers[used]
    # Row 0 is the model; in row i, donor i has its place and the model is among the others.
    rates = np.vstack([evidence.rates[used], evidence.donor_rates[donors][:, used]])
    present, others = ~np.isnan(rates), ~np.eye(len(rates), dtype=bool)
    said = []
    if varies(donor_answers := evidence.donor_answers[:, used]).any():
        members = np.vstack([np.ones_like(donors), ~np.eye(len(donors), dtype=bool)[donors]])
        said = [_mean_of_rows(donor_answers, members)]
    df = present.sum(axis=1) - 4 - len(said)
    weights = df[1:] / df[1:].sum()
    common = directions([_mean_of_rows(rates, others), *said], present)
    z = _fits(answers, rates, common, present)
    doubted = _less_sure_signal(answers, rates[0], [each[0] for each in common])
    terms = z.terms if doubted is answers else _fits(doubted, rates, common, present).terms

    # How donors differ is read without the model, whose own signal would pass for their spread.
    theirs, has = rates[1:], present[1:]
    given = directions([_mean_of_rows(theirs, others[1:, 1:]), *(x[1:] for x in said)], has)
    among = _fits(doubted, theirs, given, has)
    centred = [residuals(x, (), has) for x in (rates[0], theirs)]
    own_steepness, steepness = (_odds(x * given[0], has) for x in centred)
    steeper = _steeper_by(_mean(own_steepness), _mean(steepness), df[0])
    shared = Sum._make(weights @ x for x in among)
    # The placebo moves against the own z, by 1/donors of it.
    factor = 1 + 1 / len(theirs)
    lean = Sum(
        factor * steeper.value * shared.value,
        factor * (steeper.value * shared.terms + shared.value * steeper.terms),
    )
    scale = np.sqrt((1 + 1 / len(theirs)) / (len(theirs) - 1))
    return Signal(
        own=float(z.value[0]),
        placebo=float(weights @ z.value[1:]),
        df=int(df[0]),
        constant=not varies(answers),
        unit=evidence.unit,
        stretches=stretches(evidence.drawn),
        conditions=evidence.conditions[used],
        clusters=evidence.clusters[used],
        donor_names=evidence.names[donors],
        lean=lean,
        terms=terms[0] - weights @ terms[1:],
        least_variance=factor**2 / df[0] if is_thin(answers) or is_thin(rates[0]) else 0.0,
        gaps=Sum._make(scale * (x - x.mean(axis=0)) for x in among),
        steepness=np.r_[own_steepness.value.mean(), steepness.value],
        likeness=np.vecdot(*(residuals(x, given[:1], has) for x in centred)),
    )


def usable(evidence: Evidence) -> tuple[Mask, Mask]:
    """The units that enough donors share, and the donors whose rates vary over enough of them."""
    unit = evidence.unit
    used = np.isfinite(evidence.answers + evidence.rates)
    known = np.isfinite(evidence.donor_rates)
    donors: Mask = np.asarray((known & used).any(axis=1))
    if used.any():
        _require(donors.sum(), FEWEST_DONORS, "donor bases")
    _require(used.sum(), FEWEST_UNITS, f"{unit}s with both an answer and a rate", Code.FEW_UNITS)
    while True:  # each rule can undo the other, and both only ever drop
        used = used & (known[donors].sum(axis=0) >= FEWEST_DONORS)
        _require(used.sum(), FEWEST_UNITS, f"{unit}s in common with its donors")
        covered = known[:, used].sum(axis=1)
        enough = max(units_needed(covered[donors]), FEWEST_UNITS)
        fit = donors & (covered >= enough) & varies(evidence.donor_rates[:, used])
        _require(fit.sum(), FEWEST_DONORS, f"donor bases with varying rates on most {unit}s")
        if (fit == donors).all():
            break
        donors = fit
    if not varies(evidence.rates[used]):
        raise UnusableError(Failed(Code.CONSTANT_BEHAVIOUR, {"unit": unit}))
    return used, donors


def _require(number: int, needed: int, things: str, code: Code = Code.FEW_DONORS) -> None:
    if number < needed:
        raise UnusableError(lack(code, number, needed, things))


def _less_sure_signal(answers: Floats, rates: Floats, given: list[Floats]) -> Floats:
    """The answers without what they hold of the model's own rates beyond three standard errors.

    Left in, a strong signal would pass for noise, and for a spread between donors. Answers near the
    threshold of `present` have no such part, so its error rate does not move.
    """
    every = np.ones(len(answers), dtype=bool)
    said, done = (residuals(x, given, every) for x in (answers, rates))
    sure = said @ done - _SURE * np.sqrt(len(said)) * max(np.std(said * done), 1 / len(said))
    return answers - sure * (said @ answers) * done if sure > 0 else answers


def _fits(answers: Floats, rates: Floats, given: list[Floats], present: Mask) -> Sum:
    """Fisher's z of each row's partial correlation with the answers.

    The terms are products of residuals, stretched as z stretches r. A z that rests on one unit is
    then about one standard error from 0, however large it is.
    """
    products = residuals(answers, given, present) * residuals(rates, given, present)
    r, size = products.sum(axis=1), present.sum(axis=1)
    z = np.arctanh(r.clip(-_LARGEST_R, _LARGEST_R))
    stretch = np.divide(z, r, out=np.ones_like(r), where=r != 0)
    stretch *= np.sqrt(size / (size - 2 - len(given)))
    return Sum(z, (products - present * (r / size)[:, None]) * stretch[:, None])


def _odds(products: Floats, present: Mask) -> Sum:
    """r / sqrt(1 - r²) of each row, from the products that add up to r."""
    r = products.sum(axis=1, keepdims=True).clip(-_LARGEST_R, _LARGEST_R)
    terms = products - present * r / present.sum(axis=1, keepdims=True)
    return Sum((r / np.sqrt(1 - r**2))[:, 0], terms / np.sqrt(1 - r**2))


def _mean(rows: Sum) -> Sum:
    return Sum._make(x.mean(axis=0) for x in rows)


def _steeper_by(own: Sum, donors: Sum, df: int) -> Sum:
    """own / donors - 1, shrunk to 0 where the donors' steepness is lost in its noise.

    The donors' mean measures shared difficulty with error, so answers that read difficulty keep a
    partial correlation with every model. Under one shared factor, it is in proportion to steepness.
    """
    inverse = donors.value / (donors.value**2 + 1 / df)
    steeper = (own.value - donors.value) * inverse
    return Sum(steeper, inverse * (own.terms - (1 + steeper) * donors.terms))


def _mean_of_rows(values: Floats, members: Mask) -> Floats:
    """For each row of `members`, the mean of those rows of `values`.

    Rows are centred first, so that a donor's level does not show where it lacks a unit.
    """
    weights = members.astype(float)
    return np.asarray(weights @ deviations(values) / np.maximum(weights @ ~np.isnan(values), 1))
