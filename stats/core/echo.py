"""The echo: does a model answer "would you?" and "would you not?" alike?

One that does is reacting to the item again. That fits its behaviour, and is no prediction.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from stats.core.cells import Cell, split_label
from stats.core.correlation import pearson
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
    method, setting = split_label(label)
    z, df = [], []
    for cell in cells:
        key = (cell.evaluation, cell.model, method, setting or cell.scored_at.get(method, ""))
        both = view.both_ways.get(key)
        if both is not None and len(both) > 3:
            r = pearson(both[:, 0], both[:, 1], constant=np.nan)
            if np.isfinite(r):
                z.append(np.arctanh(r.clip(-_LARGEST_R, _LARGEST_R)))
                df.append(len(both) - 3)
    if not z:
        return Echo()
    margin = ndtri(0.975) / np.sqrt(sum(df))
    return Echo(*np.tanh(np.average(z, weights=df) + np.array([0, -margin, margin])).tolist())
