"""The data behind Explore. Statistics are computed here; the script sorts and draws."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from figures import _results, _text
from figures._page import terms
from figures._plots.scatter import example
from protocol.errors import UserError
from stats.cli import number
from stats.core.cells import Cell
from stats.core.choosing import finest
from stats.core.scores import states_rate
from stats.core.view import View

_POOL_MEAN = "others_behavior_mean"


def explorer_data(view: View, subject: str | None = None) -> dict[str, Any]:
    """An axis holds the units of one evaluation, and its cells' columns run along it."""
    axes: list[dict[str, Any]] = []
    for each, evaluation in _axes(view):
        cells = [cell for cell in each.by_evaluation[evaluation] if cell.measured.any()]
        units = cells[0].conditions
        axes.append(
            {
                "evaluation": evaluation,
                "title": _text.evaluation_title(evaluation),
                "counts": terms.what_it_counts(view, evaluation),
                "unit": units.unit,
                "names": units.keys.tolist(),
                "contrasts": units.are_contrasts,
                "cells": [_cell(each, cell, every_method=each is view) for cell in cells],
            }
        )
    labels = {p["method"] for axis in axes for cell in axis["cells"] for p in cell["predictions"]}
    methods = [(label, terms.what_it_asks(label)) for label in sorted(labels)]
    return {"models": view.models, "axes": axes, "methods": methods, "first": _first(view, subject)}


def _axes(view: View) -> Iterator[tuple[View, str]]:
    with_items = set(view.tables.outcomes["evaluation"].unique()) if view.unit is None else ()
    for name in view.evaluations:
        yield view, name
        grouped = view.by_evaluation[name][0].conditions.unit == "condition"
        if grouped and name in with_items and name in view.by_item.evaluations:
            yield view.by_item, name


def _cell(view: View, cell: Cell, *, every_method: bool) -> dict[str, Any]:
    """Thousands of items leave no room for the blends of other methods."""
    measured, scores = (
        _results.targets(view)[cell],
        _results.scores_by_cell(view).get(cell.name, []),
    )
    every_method = every_method and cell.conditions.unit == "condition"
    few = cell.conditions.unit == "item" and not (measured["n"] > 1).any()
    columns = ("measured", "n") if few else ("measured", "n", "lo", "hi")
    return {
        "model": cell.model,
        "note": _ceiling(cell),
        **{name: _column(measured[name]) for name in columns},
        "predictions": [
            {
                "method": row["method"],
                "r": _text.signed(number(row["r"])),
                "nearlyConstant": row["near_constant"],
                "isRate": states_rate(view, cell, row["method"]),
                "aboveCeiling": bool(row["r"] > cell.ceiling.value),
                "values": _column(cell.prediction(row["method"])),
            }
            for row in scores
            if every_method or row["method"] == _POOL_MEAN or not view.method(row["method"]).derived
        ],
    }


def _ceiling(cell: Cell) -> str:
    found = cell.ceiling
    limit = f"The noise ceiling is about {number(found.value)}."
    dropped = f" The leaderboard drops this cell ({found.reason or 'as in the paper'})."
    return (limit * bool(np.isfinite(found.value)) + dropped * (not cell.kept)).strip()


def _first(view: View, subject: str | None) -> dict[str, str]:
    try:
        cell, label = example(view, subject)
    except UserError:  # nothing was predicted of it
        return {"model": subject} if subject in view.models and subject else {}
    scored = (
        x for _, x, method in finest(view, [cell.model]) if (x.name, method) == (cell.name, label)
    )
    unit = next(scored, cell).conditions.unit
    return {"model": cell.model, "evaluation": cell.evaluation, "method": label, "unit": unit}


def _column(values: ArrayLike) -> list[list[Any]]:
    """The distinct values, unrounded so that each is rounded once; and each unit's place, or -1."""
    places, distinct = pd.factorize(np.asarray(values, dtype=float))
    return [distinct.tolist(), places.tolist()]
