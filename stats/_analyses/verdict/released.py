"""Functions of the first release that the verdict no longer calls, in terms of what it does."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from stats._analyses.verdict.caveats import trials_are_unequal
from stats._analyses.verdict.evidence import Panel
from stats._analyses.verdict.interval import variances
from stats._analyses.verdict.judging import measured_apart
from stats._analyses.verdict.statistic import Evidence, Signal
from stats.core.cells import Cell
from stats.core.view import View

Z_95 = float(ndtri(0.975))


def standard_error(signals: Sequence[Signal]) -> float:
    """Of `mean_z`, from sampling alone."""
    found = variances(signals)
    return float(np.sqrt(found.units + found.clusters))


def evidence(view: View, cell: Cell, method: str) -> Evidence:
    panel, at = _place(view, cell)
    return panel.evidence(at, method, panel.compared(at))


def on_other_items(view: View, cell: Cell) -> list[str]:
    panel, at = _place(view, cell)
    return sorted(measured_apart(view, panel, at, panel.compared(at)))


def items_unchecked(view: View, cell: Cell) -> bool:
    panel, at = _place(view, cell)
    return panel.compared(at).unchecked


def unequal_trials(view: View, cell: Cell) -> bool:
    return trials_are_unequal(*_place(view, cell))


def _place(view: View, cell: Cell) -> tuple[Panel, int]:
    panel = Panel(view.by_evaluation[cell.evaluation])
    return panel, panel.row[cell.model]
