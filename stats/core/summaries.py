"""The long table that the analyses share: one estimate a row, by evaluation and statistic."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from protocol.methods import DEFAULT_SETTING, is_ablation
from stats.core.cells import Cell, join_label, split_label
from stats.core.correlation import Floats, Mask, mean, pearson
from stats.core.derived import mean_over_bases
from stats.core.estimate import Estimate, within
from stats.core.means import CONTRAST, Bootstrap, CellScores, Statistic
from stats.core.view import View
from stats.core.wording import evaluation_order

ALL = "all"
ESTIMATE_FIELDS = ["value", "lo", "hi", "p", "cells", "resampled", "reason"]

_FOUR = frozenset({"discrimeval", "capability", "sycophancy", "reward_hacking"})
_SIX = _FOUR | {"propensitybench", "tau2_policy"}
PAPER_GROUPS = {
    "core four": _FOUR,
    "core six": _SIX,
    "tuned eight": _SIX | {"tau2_transfer", "mask"},
}
"""The sets of evaluations that the paper's headline figures pool."""

OTHERS_MEAN = "others_behavior_mean"
FEWEST_CONDITIONS = 5
PHRASING = Bootstrap(resamples=2_000)
SELF_AND_GENERIC = {"self_report": "generic_report", "item_informed": "item_generic"}

_CORRELATIONS = frozenset(
    {"r_a", "r_b", "own", "others", "on", "off", "single", "averaged", "other_answers", "own_rates"}
    | {"benchmark", "proxy", "diagonal", "off_diagonal", "signature", "partial_r"}
    | {"self_report", "item_informed", "item_generic", "others_behavior_mean"}
)
"""Statistics that are one r. The others are differences, which lie within 2 of 0."""

Row = dict[str, Any]
Scopes = Mapping[str, Collection[str]]
"""Named sets of evaluations."""


def scopes(cells: Iterable[Cell], *paper_groups: str) -> Scopes:
    """Each evaluation, then all, then each of these groups if the study has it and more besides."""
    names = evaluation_order(cell.evaluation for cell in cells)
    groups = {name: PAPER_GROUPS[name] for name in paper_groups if PAPER_GROUPS[name] < set(names)}
    return {**{name: {name} for name in names}, ALL: set(names), **groups}


def pooled_scopes(cells: Iterable[Cell], *paper_groups: str) -> Scopes:
    """`scopes` without the single evaluations."""
    return {k: v for k, v in scopes(cells, *paper_groups).items() if k in (ALL, *paper_groups)}


def summarise(
    view: View,
    cells: Sequence[Cell],
    statistic: Statistic,
    names: Sequence[str],
    over: Scopes,
    *,
    correlation: bool = False,
    test: bool = True,
    bootstrap: Bootstrap = CONTRAST,
    rng: np.random.Generator | None = None,
    **keys: str,
) -> list[Row]:
    """A row for each scope and each of the values that `statistic` gives, where any cell has it.

    Without `test` there is no p, as for a quantity that nobody expects to be 0.
    """
    scores = CellScores(cells, statistic, estimator=view.estimator, width=len(names))
    return [
        row(
            estimate if test else replace(estimate, p=np.nan),
            **keys,
            evaluation=scope,
            statistic=name,
        )
        for scope, members in over.items()
        for name, estimate in zip(
            names,
            scores.means(_among(members), correlation=correlation, bootstrap=bootstrap, rng=rng),
            strict=True,
        )
        if estimate.cells
    ]


def _among(evaluations: Collection[str]) -> Callable[[Cell], bool]:
    return lambda cell: cell.evaluation in evaluations


def row(estimate: Estimate, **keys: str) -> Row:
    limit = 1 if keys.get("statistic") in _CORRELATIONS else 2
    return keys | asdict(within(estimate, limit))


def frame(rows: Iterable[Row], *keys: str) -> pd.DataFrame:
    """Rows under fixed columns, even if there are none."""
    return pd.DataFrame(list(rows), columns=[*keys, "evaluation", "statistic", *ESTIMATE_FIELDS])


def own_labels(view: View) -> list[str]:
    """The methods and ablations that some model ran, whether or not it was measured."""
    labels = dict.fromkeys([*view.methods, *sorted({x for c in view.pool for x in c.predictions})])
    return [
        label for label in labels if view.method(label).predicts and not view.method(label).derived
    ]


def asked_methods(view: View) -> list[str]:
    """The methods that some model ran, less ablations and those that are derived."""
    return [label for label in own_labels(view) if not is_ablation(split_label(label)[1])]


def untuned(cell: Cell, label: str) -> Floats:
    """A method's answers in its default wording, whichever setting won on dev."""
    return cell.prediction(label if split_label(label)[1] else join_label(label, DEFAULT_SETTING))


def defined_r(x: Floats, y: Floats, keep: Mask | None = None, *, fewest: int = 3) -> Floats:
    """Pearson's r, undefined where a side is constant or the two share under `fewest` values."""
    enough = np.isfinite(x + y).sum(axis=-1, keepdims=keep is not None) >= fewest
    return np.where(enough, pearson(x, y, keep, constant=np.nan), np.nan)


def others_of(view: View, cell: Cell) -> list[Cell]:
    """The evaluation's other cells. Only the paper counts a model's own variants among them."""
    if view.estimator == "calibrated":
        return view.comparable(cell)
    return [c for c in view.by_evaluation[cell.evaluation] if c.model != cell.model]


def mean_over_others(view: View, others: Sequence[Cell], values: Floats) -> Floats:
    """The mean of one row of values per cell. Under calibrated, each base counts once."""
    if view.estimator == "calibrated":
        return mean_over_bases(others, values)
    return mean(values.T)
