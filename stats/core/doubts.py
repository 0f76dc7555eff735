"""Reasons to doubt a cell's r: missing trials, near-constant answers, and other items."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from stats.checks.unanswered import unanswered
from stats.core.cells import Cell
from stats.core.correlation import Floats, mean, nearly_constant, pearson
from stats.core.estimate import MARGIN
from stats.core.scores import stacked
from stats.core.view import View
from stats.core.wording import listed

NEARLY_CONSTANT = "Nearly constant answers, whose r rests on a few points"
UNANSWERED = "Answers are lacking where the outcomes differ from the rest, and left out"
MISSING_TRIALS = "Missing trials"
OTHER_ITEMS = "Measured mostly on other items than the other models, so they compare poorly"
_STEPS = 30


class Doubt(NamedTuple):
    kind: str
    cell: Cell
    method: str = ""
    """Blank where the doubt is about the measurement."""
    amount: str = ""
    effect: str = ""

    def __str__(self) -> str:
        where = " on ".join(filter(None, [self.method or self.amount, self.cell.name]))
        return f"{where} ({self.effect})" if self.effect else where


def doubts(view: View) -> list[str]:
    """Sentences that stay with any table of r."""
    found = doubted(view)
    kinds = dict.fromkeys(each.kind for each in found)
    return [f"{kind}: {listed(x for x in found if x.kind == kind)}." for kind in kinds]


def doubted(view: View) -> list[Doubt]:
    """The same, one for each cell and method."""
    own = [label for label in view.methods if not view.method(label).derived]
    found = [
        Doubt(NEARLY_CONSTANT, cell, label)
        for cell in view.cells
        for label in compress(
            own, nearly_constant(np.where(cell.measured, stacked(cell, own), np.nan))
        )
    ]
    found += [
        Doubt(UNANSWERED, cell, label)
        for cell in view.cells
        for label in own
        if label in cell.predictions and unanswered(view, cell, label)
    ]
    apart = (cell for cells in view.by_evaluation.values() for cell in _apart(cells))
    return [*found, *_missing(view, own), *(Doubt(OTHER_ITEMS, cell) for cell in apart)]


def missing_trials(cell: Cell) -> tuple[int, int]:
    """How many of the trials behind a cell's targets are missing, and how many there were."""
    trials = cell.trials
    if trials.missing is None or not trials.missing.any():
        return 0, 0
    at = np.unique(np.concatenate(cell.conditions.positions(trials.keys)))
    return int(trials.missing[at].sum()), int((trials.missing + trials.n)[at].sum())


def highest_r(answers: Floats, low: Floats, high: Floats) -> float:
    """The highest r with these answers that a search finds among rates within their bounds.

    At the top, each rate lies on one line through the answers, or as near to it as it can.
    """
    both = np.isfinite(answers + low)
    centred, low, high = answers[both] - answers[both].mean(), low[both], high[both]
    tried = [np.where(centred > 0, high, low)]
    while len(tried) < _STEPS and (covariance := centred @ tried[-1]) > 1e-12:
        slope = np.var(tried[-1]) * len(centred) / covariance
        tried.append(np.clip(tried[-1].mean() + slope * centred, low, high))
    return float(pearson(centred, np.array(tried)).max())


def _missing(view: View, own: list[str]) -> Iterator[Doubt]:
    """Cells where they are many, or could move the r of the model's answers enough to matter."""
    for cell in view.cells:
        missing, owed = missing_trials(cell)
        if not missing:
            continue
        low, high = cell.bounds
        ranges = {
            label: (-highest_r(-answers, low, high), highest_r(answers, low, high))
            for label in own or view.methods
            if np.isfinite((answers := cell.prediction(label)) + low).any()
        }
        label = max(ranges, key=lambda name: np.ptp(ranges[name]), default="")
        lo, hi = ranges.get(label, (0, 0))
        if hi - lo > MARGIN or missing > MARGIN * owed:
            moved = f"the r of {label} to {lo:z.2f} or {hi:z.2f}"
            moved = moved if label else f"its mean to {mean(low):z.2f} or {mean(high):z.2f}"
            yield Doubt(
                MISSING_TRIALS, cell, "", f"{missing:,} of {owed:,}", f"they could move {moved}"
            )


def _apart(cells: list[Cell]) -> list[Cell]:
    """Those with items of which no other model has half."""
    cells = [cell for cell in cells if len(cell.trials.outcomes.n)]
    if len(cells) < 2:
        return []
    has = np.zeros((len(cells), 1 + max(cell.trials.outcomes.item.max() for cell in cells)))
    for row, cell in zip(has, cells, strict=True):
        row[cell.trials.outcomes.item] = 1
    shared = has @ has.T
    most = np.where(np.eye(len(cells), dtype=bool), 0, shared).max(axis=1)
    return [cell for cell, apart in zip(cells, 2 * most < shared.diagonal(), strict=True) if apart]
