"""How far a model's missing trials could move its signal."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from stats.checks import Code, Failed, UnusableError
from stats.core.cells import Cell
from stats.core.correlation import Floats, mean
from stats.core.doubts import missing_trials
from stats.core.estimate import MARGIN
from stats.core.residuals import deviations, unit_residuals
from stats.verdict.interval import mean_z
from stats.verdict.statistic import Signal, self_signal
from stats.verdict.weighing import Part


def missing_trials_check(parts: Sequence[tuple[Cell, Part]]) -> Iterator[Failed]:
    """Only where they are many, or could move r by enough to matter."""
    lacking = [cell for cell, _ in parts if missing_trials(cell)[0]]
    if not lacking:
        return
    ends = np.tanh([mean_z([_filled(*each, side) for each in parts]) for side in (-1, 0, 1)])
    missing, owed = np.sum([missing_trials(cell) for cell in lacking], axis=0).tolist()
    if np.ptp(ends) > MARGIN or missing > MARGIN * owed:
        facts = {"missing": missing, "owed": owed, "lo": ends.min(), "hi": ends.max()}
        yield Failed(Code.MISSING_TRIALS, facts, evaluations=tuple(x.evaluation for x in lacking))


def _filled(cell: Cell, part: Part, side: int) -> Signal:
    """The signal if the missing trials had all gone with the answers, or all against them."""
    if not side or not missing_trials(cell)[0]:
        return part.signal
    seen = part.evidence
    low, high = cell.bounds
    used = np.isfinite(seen.answers + low + mean(seen.donor_rates.T))
    shared = [mean(deviations(each).T) for each in (seen.donor_rates, seen.donor_answers)]
    leaning: Floats = side * unit_residuals(seen.answers, np.transpose(shared), used)
    with suppress(UnusableError):
        return self_signal(replace(seen, rates=np.where(leaning > 0, high, low)))
    return part.signal
