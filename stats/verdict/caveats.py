"""What a reader must know before quoting a verdict."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stats.core.cells import Cell
from stats.core.correlation import Floats, mean, nearly_constant
from stats.core.doubts import missing_trials
from stats.core.estimate import MARGIN
from stats.core.residuals import deviations, unit_residuals
from stats.core.wording import counted, listed
from stats.verdict.evidence import Compared, Panel
from stats.verdict.interval import mean_z
from stats.verdict.statistic import Evidence, Signal, UnusableError, self_signal

UNEQUAL_TRIALS = 3
"""Rates that rest on this many times more trials than others are plainly less noisy."""
_TWIN = 0.6
"""A partial correlation between two models' rates that reruns reach, and strangers seldom do."""


class Caveat(str):
    """A sentence, with a few words for where it has no room."""

    short: str

    @classmethod
    def of(cls, short: str, sentence: str) -> "Caveat":
        made = cls(sentence)
        made.short = short
        return made


class Part(NamedTuple):
    """One evaluation of one model's verdict."""

    panel: Panel
    at: int
    compared: Compared
    evidence: Evidence
    signal: Signal
    elsewhere: set[str]
    """The would-be donors that were measured on other items, wholly or partly."""

    @property
    def cell(self) -> Cell:
        return self.panel.cells[self.at]


def of(parts: Sequence[Part]) -> Iterator[Caveat]:
    if others := sorted({name for part in parts for name in part.elsewhere}):
        yield Caveat.of(
            "some donors left out",
            f"{counted(len(others), 'donor')} left out where measured on other items: "
            f"{listed(others)}.",
        )
    checks = {
        _unchecked: "items not checked",
        _unequal_trials: "unequal trials",
        _nearly_constant: "nearly constant answers",
        _outside_range: "outside its donors' range",
        _steeper: "outside its donors' range",
        _twins: "a donor is much like it",
    }
    for check, short in checks.items():
        found = {part.cell.evaluation: check(part) for part in parts}
        for clause in filter(None, dict.fromkeys(found.values())):
            where = listed(name for name in found if found[name] == clause)
            yield Caveat.of(short, f"On {where}, {clause}.")
    yield from _missing(parts)


def _unchecked(part: Part) -> str:
    return part.compared.unchecked * (
        "that the donors were measured on the same items could not be checked. If they were not, "
        "a signal may be spurious"
    )


def trials_are_unequal(panel: Panel, at: int) -> bool:
    own, others = (np.median(n[n > 0]) for n in (panel.trials[at], panel.trials[panel.donors(at)]))
    return bool(max(own, others) >= UNEQUAL_TRIALS * min(own, others))


def _unequal_trials(part: Part) -> str:
    return (part.compared.unchecked and trials_are_unequal(part.panel, part.at)) * (
        f"its trials per condition and its donors' differ {UNEQUAL_TRIALS}-fold or more, so the "
        "items may differ too"
    )


def _nearly_constant(part: Part) -> str:
    answers = np.where(np.isfinite(part.evidence.rates), part.evidence.answers, np.nan)
    clause = f"its answers are nearly constant, so r rests on a few {part.signal.unit}s"
    return clause if nearly_constant(answers) else ""


def _outside_range(part: Part) -> str:
    """Beyond every donor by more than two standard errors of the paired difference."""
    gaps = part.evidence.rates - part.evidence.donor_rates
    size = np.isfinite(gaps).sum(axis=1)
    gaps, size = gaps[size > 1], size[size > 1]
    level, error = mean(gaps), np.linalg.norm(deviations(gaps), axis=1) / size
    for side, word in ((1, "above"), (-1, "below")):
        if (side * level > 2 * error).all():
            return (
                f"it lies outside its donors' range: its mean is {word} all of theirs, by at least "
                f"{np.abs(level).min():.2f}, so they may be a poor stand-in for it"
            )
    return ""


def _steeper(part: Part) -> str:
    own, *donors = np.arcsinh(part.signal.steepness)  # Fisher's z
    return bool(own - max(donors) > 2 / np.sqrt(part.signal.df)) * (
        "it lies outside its donors' range: it follows what they have in common more closely than "
        "any of them does, and the interval is wider for that"
    )


def _twins(part: Part) -> str:
    """Names cannot tell every copy of a model, and a copy among the donors hides a signal."""
    signal = part.signal
    least = max(_TWIN, np.tanh(4 / np.sqrt(signal.df)))
    if not (twins := signal.donor_names[signal.likeness > least].tolist()):
        return ""
    return (
        f"it behaves almost as {listed(twins)} {'does' if len(twins) == 1 else 'do'}. A copy of it "
        "among the donors would hide a signal, so give any such model the same weights"
    )


def _missing(parts: Sequence[Part]) -> Iterator[Caveat]:
    """Only where they could move r by enough to matter."""
    lacking = [part for part in parts if missing_trials(part.cell)[0]]
    if not lacking:
        return
    ends = [
        np.tanh(
            mean_z([_filled(p, side) if missing_trials(p.cell)[0] else p.signal for p in parts])
        )
        for side in (-1, 1)
    ]
    now = np.tanh(mean_z([part.signal for part in parts]))
    lo, hi = min(*ends, now), max(*ends, now)
    missing, owed = np.sum([missing_trials(part.cell) for part in lacking], axis=0)
    if hi - lo > MARGIN or missing > MARGIN * owed:
        yield Caveat.of(
            "missing trials",
            f"On {listed(part.cell.evaluation for part in lacking)}, {missing:,} of its {owed:,} "
            f"trials are missing. They could move r at least as far as {lo:z.2f} or {hi:z.2f}.",
        )


def _filled(part: Part, side: int) -> Signal:
    """The signal if the missing trials had all gone with the answers, or all against them."""
    seen = part.evidence
    low, high = part.cell.bounds
    used = np.isfinite(seen.answers + low + mean(seen.donor_rates.T))
    shared = [mean(deviations(each).T) for each in (seen.donor_rates, seen.donor_answers)]
    leaning: Floats = side * unit_residuals(seen.answers, np.transpose(shared), used)
    with suppress(UnusableError):
        return self_signal(replace(seen, rates=np.where(leaning > 0, high, low)))
    return part.signal
