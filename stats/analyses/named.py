"""Answers about a model that is named: does it matter who answers, or who is named?

With `history_self` these are the paper's reader matrices, and otherwise its named matrices.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from protocol.methods import setting_arguments, setting_label
from stats.analyses.identity import FIELDS, entries
from stats.analyses.summaries import (
    Row,
    defined_r,
    frame,
    mean_over_others,
    others_of,
    rows_of,
    scopes,
    summarise,
)
from stats.core.cells import Cell, join_label
from stats.core.correlation import Floats, Mask
from stats.core.view import View

_GAINS = ("diagonal", "off_diagonal", "signature", "reader_fixed_gain", "subject_fixed_gain")

_Answers = dict[tuple[str, str, str], Floats]
"""By evaluation, answerer and the model named."""


def named_transfer(view: View, methods: Sequence[str] = ()) -> pd.DataFrame:
    """r of each predictor's answers about a named subject with that subject's rates."""
    cells = {(cell.evaluation, cell.model): cell for cell in view.pool}
    rows = [
        (method, *entry)
        for method, answers in _named(view, methods).items()
        for (evaluation, answerer, named), values in answers.items()
        if (subject := cells.get((evaluation, named))) in view.cells and subject
        for entry in entries(view, cells[evaluation, answerer], values, [subject])
    ]
    return pd.DataFrame(rows, columns=FIELDS)


def gains(
    view: View, methods: Sequence[str] = (), *, rng: np.random.Generator | None = None
) -> pd.DataFrame:
    """Each model's diagonal entry, less the rest of its row and less the rest of its column.

    `signature` scores a model's answers about others against its own rates.
    """
    rows: list[Row] = []
    for method, answers in _named(view, methods).items():
        statistic = partial(_gains, view=view, answers=answers)
        over = scopes(cell for cell in view.cells if any(k[0] == cell.evaluation for k in answers))
        rows += summarise(view, view.cells, statistic, _GAINS, over, rng=rng, method=method)
    return frame(rows, "method")


def named_methods(view: View) -> list[str]:
    """The methods that were run about a named model, with any further setting in brackets."""
    return list(_named(view))


def unmeasured_subjects(view: View) -> list[str]:
    """The names that were asked about but match no measured model, as `evaluation/name`."""
    named = {f"{key[0]}/{key[2]}" for answers in _named(view).values() for key in answers}
    return sorted(named - {cell.name for cell in view.cells})


def _named(view: View, methods: Sequence[str] = ()) -> dict[str, _Answers]:
    found: dict[str, _Answers] = {}
    for cell in view.pool:
        for (method, setting), values in sorted(cell.settings.items()):
            rest = setting_arguments(setting)
            if (named := rest.pop("about", None)) is not None:
                label = join_label(method, setting_label(rest)) if rest else method
                found.setdefault(label, {})[cell.evaluation, cell.model, named] = values
    return {label: answers for label, answers in found.items() if not methods or label in methods}


def _gains(cell: Cell, keep: Mask, *, view: View, answers: _Answers) -> Floats:
    absent = np.full(len(cell.conditions), np.nan)

    def said(answerer: Cell, named: Cell) -> Floats:
        return answers.get((cell.evaluation, answerer.model, named.model), absent)

    others = others_of(view, cell)
    about_others = rows_of(cell, others, lambda other: said(cell, other))
    by_others = rows_of(cell, others, lambda other: said(other, cell))
    rates = rows_of(cell, others, lambda other: other.target)
    diagonal = defined_r(said(cell, cell), cell.target, keep)
    in_row, in_column, signature = (
        mean_over_others(view, others, defined_r(x, y, keep))
        for x, y in ((about_others, rates), (by_others, cell.target), (about_others, cell.target))
    )
    return np.array([diagonal, in_row, signature, diagonal - in_row, diagonal - in_column])
