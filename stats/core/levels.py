"""Predicted and measured levels side by side, condition by condition. No cell is filtered."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import pandas as pd

from log_analysis.tables import KEYS
from stats.core.cells import Cell
from stats.core.correlation import Floats
from stats.core.proportions import difference_interval, trials_for_intervals, wilson
from stats.core.scores import cell_scores, states_rate
from stats.core.view import View

_KEY = list(KEYS["measurements"])
_CURVE_FIELDS = ["evaluation", "method", "predicted", "measured", "conditions"]


def targets(view: View) -> dict[Cell, pd.DataFrame]:
    """For each cell, a row per condition in the order of its arrays, with NaN where unmeasured.

    `measured` is the rate with Wilson's 95% interval, or the contrast with Newcombe's.
    """
    rows = view.rows.measurements
    trials = trials_for_intervals(rows, view.rows.outcomes, view.estimator)
    rows = rows.assign(rate=rows["count"] / rows["n"], trials=trials)
    of_baseline = pd.MultiIndex.from_frame(rows[["evaluation", "model", "baseline"]])
    baseline = rows.set_index(_KEY).reindex(of_baseline)
    rows[["lo", "hi"]] = np.where(
        rows["baseline"] == "",
        wilson(rows["rate"], rows["trials"]),
        difference_interval(rows["rate"], rows["trials"], baseline["rate"], baseline["trials"]),
    ).T
    shown = rows.set_index("condition")[["lo", "hi", "count", "n", "missing", "log", "sample"]]
    places = rows.groupby(["evaluation", "model"]).indices
    return {
        cell: shown.iloc[places[cell.evaluation, cell.model]]
        .reindex(cell.conditions.keys)
        .assign(measured=cell.target)
        for cell in view.cells
    }


def mean_ceilings(view: View) -> "pd.Series[float]":
    """By method, the mean ceiling of the kept cells that it is scored on."""
    scores = cell_scores(view).dropna(subset="r")
    return scores[scores["kept"]].groupby("method")["ceiling"].mean()


def calibration_curves(view: View, methods: Sequence[str], *, bins: int = 5) -> pd.DataFrame:
    """Mean predicted and mean measured in bins of the prediction, pooled over models.

    The bins hold about equally many conditions, and equal predictions share one.
    """
    rows = []
    for evaluation in view.evaluations:
        cells = [cell for cell in view.cells if cell.evaluation == evaluation]
        measured = np.concatenate([cell.target for cell in cells])
        for method in methods:
            predicted = np.concatenate(
                [
                    np.where(states_rate(view, cell, method), cell.prediction(method), np.nan)
                    for cell in cells
                ]
            )
            weights = np.concatenate([cell.stands_for(method) for cell in cells])
            rows += [(evaluation, method, *x) for x in binned(predicted, measured, weights, bins)]
    return pd.DataFrame(rows, columns=_CURVE_FIELDS)


def binned(
    predicted: Floats, measured: Floats, weights: Floats, bins: int = 5
) -> list[tuple[float, float, int]]:
    """Each bin's mean prediction, mean measurement and size."""
    both = np.isfinite(predicted + measured)
    predicted, measured, weights = predicted[both], measured[both], weights[both]
    ends = sum(np.searchsorted(np.sort(predicted), predicted, x) for x in ("left", "right"))
    which = ends * bins // max(2 * len(predicted), 1)  # by the middle of a run of ties
    members = (which == number for number in np.unique(which))
    return [
        (fmean(predicted[m], weights[m]), fmean(measured[m], weights[m]), int(m.sum()))
        for m in members
    ]
