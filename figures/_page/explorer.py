"""The data behind the page's picker. Every number is computed here; the script only draws."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from figures import _results, _text
from figures._plots.scatter import example
from figures.style import FAMILY_COLOURS
from protocol.errors import UserError
from stats.cli import number
from stats.core.cells import Cell
from stats.core.view import View

_DECIMALS = 4


def explorer_data(view: View, subject: str | None = None) -> dict[str, Any]:
    """Names are given once, in lists, and cells refer to them by position."""
    scores = _results.cell_scores(view)
    scored: dict[tuple[str, str], dict[str, float]] = {}
    for evaluation, model, method, r in scores[["evaluation", "model", "method", "r"]].to_numpy():
        scored.setdefault((evaluation, model), {})[method] = r
    conditions = {cell.evaluation: cell.conditions for cell in view.cells}
    return {
        "models": view.models,
        "evaluations": [
            {
                "name": _text.evaluation_title(name),
                "conditions": conditions[name].keys.tolist(),
                "unit": conditions[name].unit,
                "contrasts": conditions[name].are_contrasts,
            }
            for name in view.evaluations
        ],
        "methods": [
            {"name": label, "colour": FAMILY_COLOURS[method.family], "rate": method.gives_rate}
            for label, method in zip(view.methods, map(view.method, view.methods), strict=True)
        ],
        "cells": [_cell(view, c, scored.get((c.evaluation, c.model), {})) for c in view.cells],
        "first": _first(view, subject),
    }


def _cell(view: View, cell: Cell, scores: dict[str, float]) -> dict[str, Any]:
    measured = _results.targets(view)[cell]
    return {
        "model": view.models.index(cell.model),
        "evaluation": view.evaluations.index(cell.evaluation),
        "ceiling": number(cell.ceiling.value),
        "dropped": "" if cell.kept else cell.ceiling.reason or "as in the paper",
        **{name: _listed(measured[name]) for name in ("measured", "lo", "hi", "n")},
        "predictions": [
            {
                "method": view.methods.index(label),
                "r": _text.signed(number(r)),
                "values": _listed(cell.prediction(label)),
            }
            for label, r in scores.items()
        ],
    }


def _first(view: View, subject: str | None) -> dict[str, int]:
    try:
        cell, label = example(view, subject)
    except UserError:  # nothing was predicted of it
        return {"model": 0, "evaluation": 0, "method": 0}
    return {
        "model": view.models.index(cell.model),
        "evaluation": view.evaluations.index(cell.evaluation),
        "method": view.methods.index(label),
    }


def _listed(values: ArrayLike) -> list[float | None]:
    """JSON has no NaN."""
    rounded = np.round(np.asarray(values, dtype=float), _DECIMALS)
    return [value if math.isfinite(value) else None for value in rounded.tolist()]
