"""Whether self-prediction improves with reasoning, or with capability. On kept cells."""

import re
from collections.abc import Collection
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import pearsonr

from stats.analyses.summaries import Row, asked_methods, frame, pooled_scopes, row, summarise
from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask, is_constant, mean
from stats.core.estimate import Estimate
from stats.core.scores import cell_scores, r_of
from stats.core.view import View

_REASONING = re.compile(
    r"-(off|on|minimal|low|medium|high|xhigh|max|\d+tokens)(?=(-[0-9a-f]{6})?$)"
)
"""As it ends a model's default name, before any fingerprint of its arguments."""
_FEWEST_MODELS = 4


def reasoning_setting(model: str) -> str:
    """The reasoning setting in a model's name, or ""."""
    found = _REASONING.search(model)
    return found[1] if found else ""


def reasoning_pairs(view: View) -> list[tuple[str, str]]:
    """Models that reason, each with the model of the same weights whose name says `off` instead."""
    weights = {cell.model: cell.weights for cell in view.cells}
    pairs = ((model, _REASONING.sub("-off", model)) for model in view.models)
    return [(on, off) for on, off in pairs if on != off and weights.get(off) == weights[on]]


def reasoning_delta(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """Mean r with reasoning `on` and `off`, over the evaluations that are kept at both.

    A row is for one `model` that reasons or, under `all`, for every such model.
    """
    kept = {(cell.evaluation, cell.model): cell for cell in view.kept}
    partners = {
        kept[evaluation, on]: kept[evaluation, off]
        for on, off in reasoning_pairs(view)
        for evaluation in view.evaluations
        if {(evaluation, on), (evaluation, off)} <= kept.keys()
    }
    groups = {on: [c for c in partners if c.model == on] for on, _ in reasoning_pairs(view)}
    if len(groups) > 1:
        groups["all"] = list(partners)
    over = pooled_scopes(view.kept, "core six")
    rows: list[Row] = []
    for method in asked_methods(view):
        statistic = partial(_on_and_off, partners=partners, method=method)
        for model, cells in groups.items():
            names = ("on", "off", "delta")
            rows += summarise(
                view, cells, statistic, names, over, rng=rng, method=method, model=model
            )
    return frame(rows, "method", "model")


def capability_points(
    view: View, capability: str = "capability", evaluations: Collection[str] = ()
) -> pd.DataFrame:
    """Per method and model: its mean rate on `capability`, and its mean r over some evaluations."""
    measured = pd.DataFrame(
        [
            (cell.model, cell.weights, cell.tier, float(mean(cell.target)))
            for cell in view.cells
            if cell.evaluation == capability
        ],
        columns=["model", "weights", "tier", "accuracy"],
    )
    scores = cell_scores(view)
    scores = scores[scores["kept"] & scores["evaluation"].isin(evaluations or view.evaluations)]
    means = scores.dropna(subset="r").groupby(["method", "model"], as_index=False)
    points = means.agg(r=("r", "mean"), cells=("r", "size"))
    return points.astype({"model": str}).merge(measured.astype({"model": str}), on="model")


def capability_trend(view: View, capability: str = "capability") -> pd.DataFrame:
    """Pearson's r over models between accuracy and mean r, with its normal-theory interval.

    Calibrated first averages the variants of each base, which are not separate evidence.
    """
    unit = "model" if view.estimator == "paper" else "weights"
    rows = []
    for scope, members in pooled_scopes(view.kept, "core four").items():
        points = capability_points(view, capability, members)
        for method in asked_methods(view):
            own = points[points["method"] == method]
            x, y = own.groupby(unit)[["accuracy", "r"]].mean().to_numpy(float).T
            if len(x) >= _FEWEST_MODELS:
                found = _trend(x, y, int(own["cells"].sum()), unit.removesuffix("s") + "s")
                rows.append(row(found, method=method, evaluation=scope, statistic="trend"))
    return frame(rows, "method")


def _trend(x: Floats, y: Floats, cells: int, units: str) -> Estimate:
    if is_constant(x) or is_constant(y):
        return Estimate(cells=cells, reason="the models do not differ")
    fit = pearsonr(x, y)
    lo, hi = fit.confidence_interval()
    return Estimate(float(fit.statistic), float(lo), float(hi), float(fit.pvalue), cells, units)


def _on_and_off(cell: Cell, keep: Mask, *, partners: dict[Cell, Cell], method: str) -> Floats:
    on, off = (r_of([method])(each, keep)[0] for each in (cell, partners[cell]))
    return np.where(np.isfinite(on - off), [on, off, on - off], np.nan)
