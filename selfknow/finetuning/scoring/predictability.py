"""The predictability control: did tuning teach the model about itself, or make it more typical?

A model that drifts towards the average gets easier to predict for anyone. The self-specific gain
is the rise in r of its own answers, less the rise in r of the other models' mean behaviour.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from protocol.errors import UserError, unknown_name
from stats.cli import Report, estimates_report
from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask, is_constant, pearson
from stats.core.estimate import Estimate
from stats.core.means import CellScores
from stats.core.view import View

CONTROL = "others_behavior_mean"
_FEWEST_CONDITIONS = 3


class Gain(NamedTuple):
    """Each change is the tuned model's r less the base's."""

    own_change: Estimate
    control_change: Estimate
    self_specific_gain: Estimate


def self_specific_gains(view: View, base: str, tuned: str, method: str) -> dict[str, Gain]:
    """By evaluation and, if there are several, their mean under "all". No cell is filtered out."""
    for name in (base, tuned):
        if name not in view.models:
            raise unknown_name("model", name, view.models)
    method = view.label(method)
    cells = {(cell.evaluation, cell.model): cell for cell in view.cells}
    pairs = {
        name: _aligned(cells[name, base], cells[name, tuned], method)
        for name in view.evaluations
        if (name, base) in cells and (name, tuned) in cells
    }
    usable = [cells[name, base] for name, arrays in pairs.items() if _is_usable(arrays)]
    if not usable:
        raise UserError(
            f"No evaluation has, in the {view.split} split, rates that vary and {method} answers "
            f"for both {base} and {tuned}, beside rates of a model with other weights. Run those."
        )

    def changes(cell: Cell, keep: Mask) -> Floats:
        before, after = (pearson(each[1:], each[0], keep) for each in pairs[cell.evaluation])
        own, control = after - before
        return np.array([own, control, own - control])

    scores = CellScores(usable, changes, estimator="calibrated", width=len(Gain._fields))
    gains = {cell.evaluation: Gain(*scores.means({cell}.__contains__)) for cell in usable}
    return gains | {"all": Gain(*scores.means())} if len(gains) > 1 else gains


def _aligned(base: Cell, tuned: Cell, method: str) -> Floats:
    """For each model its rates, its answers and the control, on the conditions that have all."""
    arrays = np.array(
        [[c.target, c.prediction(method), c.prediction(CONTROL)] for c in (base, tuned)]
    )
    return np.where(np.isfinite(arrays).all(axis=(0, 1)), arrays, np.nan)


def _is_usable(arrays: Floats) -> bool:
    enough = np.isfinite(arrays[0, 0]).sum() >= _FEWEST_CONDITIONS
    return bool(enough) and not any(map(is_constant, arrays[:, 0]))


def gain_report(
    gains: Mapping[str, Gain], base: str, tuned: str, method: str, split: str
) -> Report:
    legend = [
        f"own_change: in the r of {method}. control_change: in that of {CONTROL}.",
        "Intervals are 95%, over conditions. No noise filter is applied.",
    ]
    rows = {evaluation: gain._asdict() for evaluation, gain in gains.items()}
    title = f"From {base} to {tuned} ({split} split)"
    return estimates_report(title, "evaluation", rows, legend=legend)
