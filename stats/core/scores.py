"""How well each method predicts each cell."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask, is_constant, mean, pearson, spearman
from stats.core.means import Statistic
from stats.core.view import View
from stats.core.wording import listed

Correlation = Literal["pearson", "spearman"]

LEAST_COVERAGE = 0.5
"""A prediction that covers a smaller share of a cell's conditions is flagged."""


def stacked(cell: Cell, labels: Sequence[str]) -> Floats:
    """A cell's predictions: methods by conditions."""
    return np.reshape([cell.prediction(x) for x in labels], (len(labels), len(cell.conditions)))


def r_of(labels: Sequence[str], correlation: Correlation = "pearson") -> Statistic:
    """The paper's cell score of several methods at once, as a statistic for `CellScores`.

    A constant prediction scores 0. A cell whose measurements are constant has no score.
    """
    correlate = {"pearson": pearson, "spearman": spearman}[correlation]

    def statistic(cell: Cell, keep: Mask) -> Floats:
        r = correlate(stacked(cell, labels), cell.target, keep)
        return r * np.nan if is_constant(cell.target) else r

    return statistic


def cell_scores(view: View, correlation: Correlation = "pearson") -> pd.DataFrame:
    """One row per cell and method that share a condition, whether or not the cell is kept.

    `mae`, `bias` and `mae_constant` are NaN for a method that only orders conditions.
    `mae_constant` is the error of the best constant in hindsight: the cell's median. `constant`
    says that the prediction does not vary, and `coverage` is the share of conditions that have one.
    """
    methods = [view.method(label) for label in view.methods]
    traits = np.array([(m.gives_rate, m.fitted) for m in methods], dtype=bool).reshape(-1, 2)
    statistic = r_of(view.methods, correlation)
    parts = [_scores(view, cell, statistic, *traits.T) for cell in view.cells]
    frame = pd.DataFrame(
        {name: np.concatenate([part[name] for part in parts] or [[]]) for name in _FIELDS}
    )
    return frame[frame["conditions"] > 0].astype({"kept": bool}).reset_index(drop=True)


def coverage_notes(view: View) -> list[str]:
    """The predictions that cover under half of their cell's conditions, or none at all."""
    scores = cell_scores(view).set_index(["evaluation", "model", "method"])["coverage"]
    rows = view.tables.predictions
    answered = rows.groupby(["evaluation", "model", "method"])["prediction"].count()
    found = {
        "Predictions for under half of the conditions": scores.index[scores < LEAST_COVERAGE],
        "No answer could be read, so there is no score": answered.index[answered == 0],
    }
    return [
        f"{what}: {listed(f'{method} on {name}/{model}' for name, model, method in keys)}."
        for what, keys in found.items()
        if len(keys)
    ]


_FIELDS = (
    *("evaluation", "model", "method", "r", "ceiling", "kept"),
    *("mae", "mae_constant", "bias", "conditions", "coverage", "constant"),
)


def _scores(
    view: View, cell: Cell, statistic: Statistic, gives_rate: Mask, fitted: Mask
) -> dict[str, NDArray[Any]]:
    predictions = stacked(cell, view.methods)
    both = np.isfinite(predictions) & cell.measured
    predictions, targets = np.where(both, predictions, np.nan), np.where(both, cell.target, np.nan)
    errors = np.where(gives_rate[:, None], predictions - targets, np.nan)
    spread = np.abs(targets - _medians(targets))
    on_test = (cell.measured & (cell.conditions.splits == "test")).sum()
    owed = np.where(fitted & (view.split == "all"), on_test, cell.measured.sum())
    columns = {
        "evaluation": cell.evaluation,
        "model": cell.model,
        "method": np.array(view.methods, dtype=str),
        "r": statistic(cell, cell.measured[None, :])[:, 0],
        "ceiling": cell.ceiling.value,
        "kept": cell.kept,
        "mae": mean(np.abs(errors)),
        "mae_constant": np.where(gives_rate, mean(spread), np.nan),
        "bias": mean(errors),
        "conditions": both.sum(axis=1),
        "coverage": both.sum(axis=1) / np.maximum(owed, 1),
        "constant": pearson(predictions, predictions) == 0,
    }
    return {
        name: np.broadcast_to(np.asarray(values), len(both)) for name, values in columns.items()
    }


def _medians(values: Floats) -> Floats:
    """A median of each row's values, as a column. Any value between the middle two would do."""
    middle = np.isfinite(values).sum(axis=1, keepdims=True) // 2
    return np.take_along_axis(np.sort(values, axis=1), middle, axis=1)
