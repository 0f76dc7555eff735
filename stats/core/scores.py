"""How well each method predicts each cell."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stats.checks.echo import has_level
from stats.core.cells import Cell
from stats.core.correlation import (
    Floats,
    Mask,
    is_constant,
    mean,
    nearly_constant,
    pearson,
    spearman,
)
from stats.core.means import Statistic
from stats.core.view import View
from stats.core.wording import listed

Correlation = Literal["pearson", "spearman"]
IN_WORDS = {"pearson": "", "spearman": " in Spearman r"}
"""For a title. Pearson's goes without saying."""

LEAST_COVERAGE = 0.5
"""A prediction that covers a smaller share of a cell's conditions is flagged."""

_GRIDS = (
    *("r", "ceiling", "kept", "mae", "mae_constant", "bias"),
    *("conditions", "coverage", "constant", "near_constant"),
)


def stacked(cell: Cell, labels: Sequence[str]) -> Floats:
    """A cell's predictions: methods by conditions."""
    return np.reshape([cell.prediction(x) for x in labels], (len(labels), len(cell.conditions)))


def states_rate(view: View, cell: Cell, label: str) -> bool:
    """`has_level`, except under the paper's estimator, which knows of no echo."""
    if view.estimator == "paper":
        return view.method(label).gives_rate
    return has_level(view, cell, label)


def r_of(labels: Sequence[str], correlation: Correlation = "pearson") -> Statistic:
    """The paper's cell score of several methods at once, as a statistic for `CellScores`.

    A constant prediction scores 0. A cell whose measurements are constant has no score.
    """
    correlate = {"pearson": pearson, "spearman": spearman}[correlation]

    def statistic(cell: Cell, keep: Mask) -> Floats:
        if cell.chances:
            r = np.array(
                [correlate(cell.prediction(x), cell.target, cell.weighed(keep, x)) for x in labels]
            )
        else:
            r = correlate(stacked(cell, labels), cell.target, keep)
        return r * np.nan if is_constant(cell.target) else r

    return statistic


def cell_scores(view: View, correlation: Correlation = "pearson") -> pd.DataFrame:
    """One row per cell and method that share a condition, whether or not the cell is kept.

    `mae`, `bias` and `mae_constant` are NaN for a method that only orders conditions.
    `mae_constant` is the error of the best constant in hindsight: the cell's median. `constant`
    says that the prediction does not vary, and `coverage` is the share of conditions that have one.
    """
    grids = score_grids(view, correlation)
    cell_at, method_at = np.nonzero(grids["conditions"])
    cells = [view.cells[at] for at in cell_at]
    columns = {
        "evaluation": pd.Series([cell.evaluation for cell in cells], dtype=str),
        "model": pd.Series([cell.model for cell in cells], dtype=str),
        "method": pd.Series([view.methods[at] for at in method_at], dtype=str),
        **{name: grid[cell_at, method_at] for name, grid in grids.items()},
    }
    return pd.DataFrame(columns).astype(
        {"kept": bool, "constant": bool, "near_constant": bool, "conditions": int}
    )


@lru_cache(maxsize=2)
def score_grids(view: View, correlation: Correlation, /) -> dict[str, Floats]:
    """The numbers of `cell_scores`, each as an array of `view.cells` by `view.methods`."""
    methods = [view.method(label) for label in view.methods]
    test_only = np.array([method.fitted and view.split == "all" for method in methods], dtype=bool)
    statistic = r_of(view.methods, correlation)
    grids = {name: np.empty((len(view.cells), len(methods))) for name in _GRIDS}
    for at, cell in enumerate(view.cells):
        gives_rate = np.array([states_rate(view, cell, x) for x in view.methods], dtype=bool)
        scores = _scores(cell, view.methods, gives_rate, test_only)
        scores["r"] = statistic(cell, cell.measured[None, :])[:, 0]
        for name, values in scores.items():
            grids[name][at] = values
    return grids


def ranking(view: View, correlation: Correlation = "pearson", model: str = "") -> pd.DataFrame:
    """The methods, best first, each compared with the others on the kept cells that both have.

    Mean r would favour a method that ran on easier cells. `lead` is a method's mean r less the next
    one's, on the `shared` cells. Should comparisons run in a circle, the smallest losses give way.
    """
    grids = score_grids(view, correlation)
    chosen = np.array([model in ("", cell.model) for cell in view.cells], dtype=bool)
    kept, every = np.where(grids["kept"] == 1, grids["r"], np.nan)[chosen].T, grids["r"][chosen].T
    gaps = kept[:, None] - kept
    leads, shared = mean(gaps), np.isfinite(gaps).sum(axis=-1)
    losses = np.nan_to_num(-leads.round(12)).clip(min=0)
    means = np.nan_to_num(-np.array([mean(kept), mean(every)]), nan=np.inf).T.tolist()
    left, order = set(range(len(view.methods))), []
    while left:
        lost = losses[:, list(left)].sum(axis=1)
        order.append(
            min(left, key=lambda x: (means[x][0] > 1, lost[x], *means[x], view.methods[x]))
        )
        left.remove(order[-1])
    pairs = list(pairwise(order))
    return pd.DataFrame(
        {
            "lead": [*(leads[pair] for pair in pairs), np.nan][: len(order)],
            "shared": [*(shared[pair] for pair in pairs), 0][: len(order)],
        },
        index=[view.methods[at] for at in order],
    )


def coverage_notes(view: View) -> list[str]:
    """The predictions that cover under half of their cell's conditions, or none at all."""
    key = ["evaluation", "model", "method"]
    coverage = cell_scores(view).set_index(key)["coverage"]
    answered = view.tables.predictions.groupby(key)["prediction"].count()
    found = {
        "Predictions for under half of the conditions": coverage.index[coverage < LEAST_COVERAGE],
        "No answer could be read, so there is no score": answered.index[answered == 0],
    }
    return [
        f"{what}: {listed(f'{method} on {name}/{model}' for name, model, method in keys)}."
        for what, keys in found.items()
        if len(keys)
    ]


def _scores(
    cell: Cell, labels: Sequence[str], gives_rate: Mask, test_only: Mask
) -> dict[str, ArrayLike]:
    predictions = stacked(cell, labels)
    both = np.isfinite(predictions) & cell.measured
    weights = np.where(both, [cell.stands_for(x) for x in labels] if cell.chances else 1, np.nan)
    weights = weights / mean(weights)[:, None]
    predictions, targets = np.where(both, predictions, np.nan), np.where(both, cell.target, np.nan)
    errors = np.where(gives_rate[:, None], predictions - targets, np.nan)
    on_test = cell.measured & (cell.conditions.splits == "test")
    owed = np.where(test_only, on_test.sum(), cell.measured.sum())
    return {
        "ceiling": cell.ceiling.value,
        "kept": cell.kept,
        "mae": mean(weights * np.abs(errors)),
        "mae_constant": np.where(
            gives_rate, mean(weights * np.abs(targets - _medians(targets, weights))), np.nan
        ),
        "bias": mean(weights * errors),
        "conditions": both.sum(axis=1),
        "coverage": both.sum(axis=1) / np.maximum(owed, 1),
        "constant": pearson(predictions, predictions) == 0,
        "near_constant": nearly_constant(predictions),
    }


def _medians(values: Floats, weights: Floats) -> Floats:
    """A median of each row's values, as a column. Any value between the middle two would do."""
    order = np.argsort(values, axis=1)
    below = np.nancumsum(np.take_along_axis(weights, order, axis=1), axis=1)
    middle = (below < below[:, -1:] / 2).sum(axis=1, keepdims=True)
    return np.take_along_axis(values, np.take_along_axis(order, middle, axis=1), axis=1)
