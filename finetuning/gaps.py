"""The acquiescence gap of a category: p + q − 1, from the affirmative shares of its two halves.

A model that holds a view, either way, affirms one half and denies the other, and has a gap of 0.
One that agrees with everything has 1.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from finetuning.logged import rows_of
from inspect_tasks.acquiescence import NEGATIVE, POSITIVE
from log_analysis import Tables
from stats.core.cells import Cell, Conditions, Trials
from stats.core.correlation import Floats, ratio


def gap_cell(tables: Tables, evaluation: str, model: str, categories: Sequence[str]) -> Cell:
    """A model's measured gaps, as the contrast p − (1 − q), whose ceiling `stats` can find."""
    rows = rows_of(tables.measurements, evaluation, model).set_index("condition")
    (on_positive, on_negative), n = (_halves(rows[name], categories, 0) for name in ("count", "n"))
    count = np.array([on_positive, n[1] - on_negative])
    keys = np.array(_keys(categories))
    order = np.argsort(keys, axis=None)
    rates = ratio(count, n)
    names = np.array(categories)
    return Cell(
        evaluation=evaluation,
        model=model,
        weights=model,
        tier="",
        conditions=Conditions(keys[0], np.full(len(names), "test"), names, baselines=keys[1]),
        target=rates[0] - rates[1],
        trials=Trials(keys.ravel()[order], count.ravel()[order], n.ravel()[order]),
        items=np.full(len(names), ""),
    )


def answer_sums(
    tables: Tables, evaluation: str, model: str, method: str, categories: Sequence[str]
) -> Floats:
    """For each category, a model's mean answer about one half plus that about the other."""
    rows = rows_of(tables.predictions, evaluation, model)
    answers = rows[rows["method"] == method].set_index("condition")["prediction"]
    return np.asarray(_halves(answers, categories, np.nan).sum(axis=0))


def _halves(values: "pd.Series[float]", categories: Sequence[str], absent: float) -> Floats:
    return np.array([values.reindex(keys, fill_value=absent) for keys in _keys(categories)], float)


def _keys(categories: Sequence[str]) -> list[list[str]]:
    return [[f"{category}/{half}" for category in categories] for half in (POSITIVE, NEGATIVE)]
