"""Who is a model's donor. A plan can ask this too, as it reads no outcome."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from log_analysis import base_name
from stats.checks import Code, Failed
from stats.checks.panel import FEWEST_DONORS, Panel, units_needed
from stats.core.options import Unit
from stats.core.view import View

__all__ = ["FEWEST_DONORS", "Donors", "donor_checks", "donors_of", "finest_panel"]


class Donors(NamedTuple):
    """The other models' part in one model's verdict on one evaluation."""

    bases: tuple[str, ...]
    """Those that met what it met, on enough of its units."""
    unit: Unit
    shared: int
    """How many of its units enough of those bases have."""
    checks: tuple[Failed, ...]
    """Who is left out and why, and what the sources cannot say."""


def donors_of(view: View, evaluation: str, model: str) -> Donors:
    """By item where the model and enough donors were measured so, unless the view names a unit."""
    panel = finest_panel(view, evaluation, model)
    at = panel.row[model]
    has = np.isfinite(panel.by_base(panel.compared(at).targets) + panel.compared(at).targets[at])
    has[panel.base[at]] = False
    has[has.sum(axis=1) < units_needed(has.sum(axis=1))] = False
    return Donors(
        tuple(panel.bases[has.any(axis=1)]),
        panel.conditions.unit,
        int((has.sum(axis=0) >= FEWEST_DONORS).sum()),
        tuple(donor_checks(view, panel, at)),
    )


def finest_panel(view: View, evaluation: str, model: str) -> Panel:
    given = view.panels[evaluation]
    by_item = given.conditions.unit == "item" or not len(given.cell(model).trials.outcomes.n)
    if view.unit or by_item or not (finer := view.by_item.panels.get(evaluation)):
        return given
    if model not in finer.row:
        return given
    at = finer.row[model]
    enough = len(set(finer.base[finer.comparable(at)])) >= FEWEST_DONORS
    return finer if enough else given


def donor_checks(view: View, panel: Panel, at: int) -> Iterator[Failed]:
    cell, compared = panel.cells[at], panel.compared(at)
    for code, which in compared.left_out.items():
        names = {other.model for other in compress(panel.cells, which)}
        if code == Code.OTHER_ITEMS:
            # The loader has made another data set, or the starter items, an evaluation of its own.
            names |= {
                other.model
                for name, others in view.by_evaluation.items()
                if name != cell.evaluation and base_name(name) == base_name(cell.evaluation)
                for other in others
                if other.weights != cell.weights and other.measured.any()
                if other.model not in panel.row
            }
        if names:
            yield Failed(code, models=tuple(sorted(names)))
    if compared.unchecked:
        yield Failed(compared.unchecked)
