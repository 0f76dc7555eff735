"""Which cells and methods a command is about."""

from collections.abc import Sequence

import numpy as np

from protocol.errors import unknown_name
from protocol.methods import OPPOSITE
from stats.core.cells import Cell, split_label
from stats.core.view import View


def answered(
    view: View, models: Sequence[str] = (), methods: Sequence[str] = (), *, afterwards: bool = False
) -> list[tuple[Cell, str]]:
    """Each cell with each method that answers for it: those named, or else `View.asked`."""
    for model in set(models).difference(cell.model for cell in view.pool):
        raise unknown_name("model", model, view.models, where="--model")
    named = list(dict.fromkeys(view.label(name, where="--method") for name in methods))
    return [
        (cell, label)
        for cell in view.cells
        if cell.model in models or not models
        for label in named or view.asked(cell, afterwards=afterwards)
        if np.isfinite(cell.prediction(label) + cell.target).any()
        if named or split_label(label)[0] != OPPOSITE  # which is only a control
    ]


def finest(view: View, models: Sequence[str] = ()) -> list[tuple[View, Cell, str]]:
    """`answered`, each by item where its answers and outcomes are, unless the view names a unit."""
    by_item = {}
    if view.unit is None and view.has_answers_by_item:
        known = [model for model in models if model in view.by_item.models]
        pairs = answered(view.by_item, known) if known or not models else []
        by_item = {(cell.name, label): (view.by_item, cell, label) for cell, label in pairs}
    return [by_item.get((cell.name, x), (view, cell, x)) for cell, x in answered(view, models)]
