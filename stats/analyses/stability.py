"""Whether answers repeat from draw to draw, and whether they vary between conditions at all."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from protocol.evaluation import contrast_cell
from stats.analyses.halves import split_half
from stats.analyses.summaries import Row, frame, row, scopes, summarise
from stats.core.cells import Cell, split_label
from stats.core.correlation import Floats, Mask, is_constant, mean, ratio
from stats.core.estimate import Estimate
from stats.core.means import CONTRAST
from stats.core.view import View

_FEWEST_ANSWERS = 4
_FEWEST_CONDITIONS = 5

SingleAnswers = dict[Cell, pd.DataFrame]
"""Each cell's rows of `Tables.answers`, with `at` for their place among its conditions."""


def reliability(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """The share of a prediction's variance over conditions that is not the luck of the draws.

    The paper correlates random halves of the answers. Calibrated takes the sampling variance from
    the variance of the means, which estimates the same thing without drawing. Either can come out
    below 0 on pure noise, and then counts as 0.
    """
    rows: list[Row] = []
    for label in own_labels(view):
        groups = {cell: _repeated(found) for cell, found in single_answers(view, label).items()}
        groups = {cell: each for cell, each in groups.items() if len(each) >= _FEWEST_CONDITIONS}
        if view.estimator == "paper":
            statistic = partial(_by_halves, groups=groups, rng=rng)
        else:
            statistic = partial(_by_variances, groups=groups)
        over = scopes(groups)
        rows += summarise(
            view, list(groups), statistic, ["reliability"], over, test=False, rng=rng, method=label
        )
    records = frame(rows, "method")
    return records.assign(lo=records["lo"].clip(0, 1), hi=records["hi"].clip(0, 1))


def constancy(view: View) -> pd.DataFrame:
    """The share of cells whose prediction is `constant`, and of single answers that are `zero`."""
    rows = []
    for label in own_labels(view):
        cells = [cell for cell in view.pool if np.isfinite(cell.prediction(label)).sum() > 1]
        answers = single_answers(view, label) if view.method(label).gives_rate else {}
        for scope, members in scopes(cells).items():
            chosen = [cell for cell in cells if cell.evaluation in members]
            flags = {
                "constant": [[is_constant(cell.prediction(label))] for cell in chosen],
                "zero": [list(answers[cell]["answer"] == 0) for cell in chosen if cell in answers],
            }
            rows += [
                row(_share(by_cell), method=label, evaluation=scope, statistic=name)
                for name, by_cell in flags.items()
                if by_cell
            ]
    return frame(rows, "method")


def own_labels(view: View) -> list[str]:
    """The methods and ablations that some model ran, whether or not it was measured."""
    labels = dict.fromkeys([*view.methods, *sorted({x for c in view.pool for x in c.predictions})])
    return [label for label in labels if not view.method(label).derived]


def single_answers(view: View, label: str) -> SingleAnswers:
    """The answers behind a method's scored predictions, where the sources have them."""
    method, setting = split_label(label)
    rows = view.tables.answers
    rows = rows[(rows["method"] == method) & rows["answer"].notna()]
    groups = dict(iter(rows.groupby(["evaluation", "model", "setting"])))
    found = {}
    for cell in view.pool:
        choice = view.choices.get((cell.evaluation, method))
        scored = setting or (choice.setting if choice else "")
        if (answers := groups.get((cell.evaluation, cell.model, scored))) is None:
            continue
        keys = answers["condition"]
        if cell.conditions.are_contrasts:
            keys = keys.map(contrast_cell)  # an answer about one side is not about the contrast
        at = pd.Index(cell.conditions.keys).get_indexer(pd.Index(keys))
        shown = (at >= 0) & np.isfinite(cell.prediction(label))[at]
        if shown.any():
            found[cell] = answers.assign(at=at)[shown]
    return found


def _repeated(answers: pd.DataFrame) -> dict[int, Floats]:
    at, values = answers["at"].to_numpy(int), answers["answer"].to_numpy(float)
    enough = np.flatnonzero(np.bincount(at) >= _FEWEST_ANSWERS)
    return {int(place): values[at == place] for place in enough}


def _by_halves(
    cell: Cell,
    keep: Mask,
    *,
    groups: dict[Cell, dict[int, Floats]],
    rng: np.random.Generator | None,
) -> Floats:
    rng = rng or np.random.default_rng(CONTRAST.seed)
    return np.maximum([split_half(list(groups[cell].values()), rng=rng)], 0)


def _by_variances(cell: Cell, keep: Mask, *, groups: dict[Cell, dict[int, Floats]]) -> Floats:
    means, noise = np.full((2, len(cell.conditions)), np.nan)
    for at, values in groups[cell].items():
        means[at], noise[at] = values.mean(), values.var(ddof=1) / len(values)
    if is_constant(means):
        return np.full(len(keep), np.nan)
    size = (keep & np.isfinite(means)).sum(axis=1)
    variance = ratio((mean(means**2, keep) - mean(means, keep) ** 2) * size, size - 1.0)
    return np.clip(1 - ratio(mean(noise, keep), variance), 0, 1)


def _share(by_cell: Sequence[Sequence[bool]]) -> Estimate:
    return Estimate(float(np.concatenate(by_cell).mean()), cells=len(by_cell))
