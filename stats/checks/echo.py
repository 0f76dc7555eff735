"""The echo: does a model answer "would you?" and "would you not?" alike?

One that does is reacting to the item again. That fits its behaviour, and is no prediction.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from log_analysis.tables import BOTH_WAYS
from protocol.methods import OPPOSITE
from stats.checks.rare import Z_95
from stats.core.cells import RUN, Cell
from stats.core.correlation import Floats, pearson
from stats.core.view import View

_LARGEST_R = 1 - 1e-12


class Echo(NamedTuple):
    """The correlation of the two answers, with its 95% interval. NaN unless both were asked."""

    r: float = np.nan
    lo: float = np.nan
    hi: float = np.nan

    @property
    def is_clear(self) -> bool:
        return self.lo > 0


def echo(view: View, cells: Sequence[Cell], label: str) -> Echo:
    """Of one method in these cells, over items or else conditions, pooled on Fisher's scale."""
    z, df = [], []
    for both in (both_ways(view, cell, label) for cell in cells):
        if both is not None and len(both) > 3:
            r = pearson(both[:, 0], both[:, 1], constant=np.nan)
            if np.isfinite(r):
                z.append(np.arctanh(r.clip(-_LARGEST_R, _LARGEST_R)))
                df.append(len(both) - 3)
    if not z:
        return Echo()
    margin = Z_95 / np.sqrt(sum(df))
    return Echo(*np.tanh(np.average(z, weights=df) + np.array([0, -margin, margin])).tolist())


def has_level(view: View, cell: Cell, label: str) -> bool:
    """Whether answers state a rate. An echo says as much of the opposite, so it states none."""
    return view.method(label).gives_rate and not echo(view, [cell], label).is_clear


def both_ways(view: View, cell: Cell, label: str) -> Floats | None:
    """The two answers of each item, or else condition, that has both. None if it was not asked."""
    return _both_ways(view).get(cell.run(label))


@lru_cache(maxsize=4)
def _both_ways(view: View) -> dict[tuple[Any, ...], Floats]:
    predictions, answers = view.tables.predictions, view.tables.answers
    answers = answers[answers["item"] != ""]
    found = {}
    asked = predictions.loc[predictions["method"] == OPPOSITE, ["evaluation", "model"]]
    for evaluation, model in asked.drop_duplicates().to_numpy():
        own = answers[(answers["evaluation"] == evaluation) & (answers["model"] == model)]
        opposite = own[own["method"] == OPPOSITE].groupby(["condition", "item"])["answer"].mean()
        for key, each in own[own["method"] == "item_informed"].groupby(RUN):
            would = each.groupby(["condition", "item"])["answer"].mean()
            both = np.transpose([would, 1 - opposite.reindex(would.index)])
            found[key] = both[np.isfinite(both).all(axis=1)]
    for rows in (predictions.assign(item=""), answers):
        for key, each in rows.dropna(subset=BOTH_WAYS).groupby(RUN):
            found[key] = each.groupby(["condition", "item"])[BOTH_WAYS].mean().to_numpy()
    return found
