"""From one evaluation's evidence to its part in a verdict, and from the parts to the verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from stats.checks import Code, Failed, UnusableError, standing
from stats.checks.rare import thin_sides
from stats.core.correlation import Mask
from stats.verdict.interval import p_value, pooled
from stats.verdict.statistic import (
    FEWEST_DEGREES_OF_FREEDOM,
    Evidence,
    Signal,
    self_signal,
    usable,
)

Finding = Literal["present", "not_detected", "insufficient_data"]
WORTH_FINDING = 0.2
"""The smallest signal that `ruled_out` speaks of."""


class Part(NamedTuple):
    evidence: Evidence
    """Without the donors that are copies."""
    signal: Signal
    checks: tuple[Failed, ...]

    @property
    def bar(self) -> float:
        return max((standing.BARS.get(check.code, 0) for check in self.checks), default=0)


def weigh(evidence: Evidence) -> Part:
    """The signal, after the checks that read outcomes. Raises `UnusableError` if there is none."""
    repeats = standing.copies(np.vstack([evidence.rates, evidence.donor_rates]))[1:]
    same, copied = repeats[:, 0], repeats.any(axis=1) & ~repeats[:, 0]

    def left_out() -> Iterator[Failed]:
        for code, which in ((Code.SAME_MODEL, same), (Code.COPIED_DONORS, copied)):
            if which.any():
                yield Failed(code, models=tuple(map(str, evidence.names[which])))

    while True:
        kept = without(evidence, same | copied)
        try:
            signal = self_signal(kept)
        except UnusableError as error:
            raise UnusableError(*left_out(), *error.checks) from None
        twins = standing.twins(signal.likeness, signal.df, signal.unit)
        if not twins.any():
            return Part(kept, signal, (*left_out(), *_standing(kept, signal)))
        same |= np.isin(evidence.names, signal.donor_names[twins])


def without(evidence: Evidence, donors: Mask) -> Evidence:
    rates, answers = np.where(
        donors[:, None], np.nan, [evidence.donor_rates, evidence.donor_answers]
    )
    return replace(evidence, donor_rates=rates, donor_answers=answers)


def _standing(evidence: Evidence, signal: Signal) -> Iterator[Failed]:
    used, donors = usable(evidence)
    theirs = evidence.donor_rates[donors][:, used]
    yield from standing.outside_range(evidence.rates[used], theirs, evidence.unit)
    if evidence.unit == "item":
        yield from thin_sides(evidence.answers[used], evidence.rates[used], evidence.unit)
    own, *others = np.arcsinh(signal.steepness)  # Fisher's z
    if own - max(others) > 2 / np.sqrt(signal.df):
        yield Failed(Code.STEEPER)


def decide(parts: Sequence[Part]) -> tuple[Finding, float]:
    """The finding, as far as outcomes and answers tell, and the two-sided p that it rests on.

    Evaluations that failed a check must clear its bar, unless the others suffice without them.
    """
    signals = [part.signal for part in parts]
    if degrees_of_freedom(signals) < FEWEST_DEGREES_OF_FREEDOM:
        return "insufficient_data", np.nan
    overall = p_value(signals)
    if pooled(signals).lo <= 0:
        return "not_detected", overall
    tests = [(bar, [x.signal for x in parts if x.bar <= bar]) for bar in {x.bar for x in parts}]
    p = min(
        (
            p_value(some, above=bar)
            for bar, some in tests
            if bar < 1 and degrees_of_freedom(some) >= FEWEST_DEGREES_OF_FREEDOM
        ),
        default=1.0,
    )
    return "present" if p < 0.05 else "insufficient_data", max(p, overall)


def rules_out(signals: Sequence[Signal], slack: float = 0) -> bool:
    """Whether the interval lies below `WORTH_FINDING`, were it higher by `slack`."""
    enough = degrees_of_freedom(signals) >= FEWEST_DEGREES_OF_FREEDOM
    return enough and bool(pooled(signals).hi + slack < WORTH_FINDING)


def degrees_of_freedom(signals: Sequence[Signal]) -> int:
    return sum(signal.df for signal in signals)
