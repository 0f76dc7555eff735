"""What the verdict may see of a model's donors: only what was measured on the model's items."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from log_analysis import base_name
from stats._analyses.verdict.statistic import Evidence
from stats.core.cells import Cell
from stats.core.correlation import Mask
from stats.core.derived import base_means
from stats.core.view import View

UNEQUAL_TRIALS = 3
"""Rates that rest on this many times more trials than others are plainly less noisy."""


def evidence(view: View, cell: Cell, method: str) -> Evidence:
    """A cell's answers by a method, beside the rates and answers of each donor base."""
    donors = [_on_same_items(cell, donor, method) for donor in view.donors(cell)]
    return Evidence(
        answers=cell.prediction(method),
        rates=cell.target,
        donor_rates=base_means(cell, donors, lambda donor: donor.target),
        donor_answers=base_means(cell, donors, lambda donor: donor.prediction(method)),
        conditions=cell.conditions.keys,
        baselines=cell.conditions.baselines,
    )


def on_other_items(view: View, cell: Cell) -> list[str]:
    """The would-be donors that are known to have been measured on other items, wholly or partly.

    The loader has made another data set, or the starter items, an evaluation of its own.
    """
    return sorted(
        other.model
        for other in view.cells
        if other.weights != cell.weights
        and base_name(other.evaluation) == base_name(cell.evaluation)
        and (other.evaluation != cell.evaluation or items_differ(cell, other).any())
    )


def items_unchecked(view: View, cell: Cell) -> bool:
    """Whether a fingerprint is lacking on some condition that the cell shares with a donor."""
    return any(
        (cell.measured & donor.measured & ((cell.items == "") | (donor.items == ""))).any()
        for donor in view.donors(cell)
    )


def unequal_trials(view: View, cell: Cell) -> bool:
    """Whether the median trials per condition of a cell and of its donors are far apart."""
    own, others = _median_trials([cell]), _median_trials(view.donors(cell))
    return max(own, others) >= UNEQUAL_TRIALS * min(own, others)


def _on_same_items(cell: Cell, donor: Cell, method: str) -> Cell:
    target, answers = np.where(
        items_differ(cell, donor), np.nan, [donor.target, donor.prediction(method)]
    )
    return replace(donor, target=target, predictions={method: answers})


def items_differ(cell: Cell, other: Cell) -> Mask:
    """The conditions on which two cells are known to have been measured on different items."""
    return np.asarray((cell.items != other.items) & (cell.items != "") & (other.items != ""))


def _median_trials(cells: Sequence[Cell]) -> float:
    trials = np.concatenate([cell.trials.n for cell in cells])
    return float(np.median(trials[trials > 0]))
