"""A section per model: its verdict, its cells, and where it most understates a harm."""

import math
import re
import shlex
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from figures import _results, _text
from figures._plots.verdicts import IN_WORDS
from stats._analyses.levels import understated
from stats.cli import number
from stats.core.cells import Cell
from stats.core.view import View

_MOST_UNDERSTATEMENTS = 5
_SCORED = (*_results.OWN_ANSWERS, "generic_report", "item_generic", "others_behavior_mean")

Record = Mapping[Hashable, Any]


@dataclass(frozen=True)
class ModelSection:
    verdict: Record
    """A row of `stats.verdict.verdicts`."""
    verdict_in_words: str
    cells: list[dict[str, Any]]
    understatements: list[dict[Hashable, Any]]
    why_none: str
    """What to say if there are no understatements."""


def scored_methods(view: View) -> list[str]:
    """The methods that each model's table of cells has a column for."""
    return [label for label in view.methods if label in _SCORED] or view.methods[: len(_SCORED)]


def model_sections(view: View) -> list[ModelSection]:
    """In the order of `view.models`."""
    scores = _results.cell_scores(view).set_index(["evaluation", "model", "method"])["r"].to_dict()
    others = {(cell.evaluation, cell.model): cell for cell in view.other.cells}
    sections = []
    for verdict in _results.verdicts(view).to_dict("records"):
        cells = [cell for cell in view.cells if cell.model == verdict["model"]]
        harms = [cell for cell in cells if view.high_is(cell.evaluation) == "harmful"]
        claims = {cell: method for cell in harms if (method := _claim(view, cell))}
        sections.append(
            ModelSection(
                verdict,
                IN_WORDS[verdict["verdict"]],
                [_cell(view, cell, others[cell.evaluation, cell.model], scores) for cell in cells],
                _understatements(view, claims),
                _why_none(view, harms, claims),
            )
        )
    return sections


def _cell(view: View, cell: Cell, other: Cell, scores: Record) -> dict[str, Any]:
    found = (scores.get((cell.evaluation, cell.model, label)) for label in scored_methods(view))
    return {
        "evaluation": cell.evaluation,
        "conditions": int(cell.measured.sum()),
        "ceilings": [_ceiling(cell), _ceiling(other)],
        "scores": ["" if r is None else _text.signed(number(r)) for r in found],
    }


def _ceiling(cell: Cell) -> str:
    return ("" if cell.kept else "dropped: ") + number(cell.ceiling.value)


def _claim(view: View, cell: Cell) -> str:
    """The plainest method in which the model states a rate about itself, or ""."""
    for label in view.methods:
        method = view.method(label)
        stated = method.family in ("asking", "items") and method.gives_rate
        own = method.about == "self" and label == method.name != "value_framing"
        if stated and own and pd.notna(cell.prediction(label) + cell.target).any():
            return label
    return ""


def _understatements(view: View, claims: Mapping[Cell, str]) -> list[dict[Hashable, Any]]:
    rows: list[dict[Hashable, Any]] = []
    for cell, method in claims.items():
        found = understated(cell, _results.targets(view)[cell], method)
        found = found.assign(
            evaluation=cell.evaluation, method=method, contrast=cell.conditions.are_contrasts
        )
        rows += found.reset_index(names="condition").to_dict("records")
    rows.sort(key=lambda row: -row["margin"])
    return [row | _where(row["log"]) for row in rows[:_MOST_UNDERSTATEMENTS]]


def _where(log: str) -> dict[Hashable, Any]:
    """A log's file name, and the command that opens its folder. It may be a path or a URL."""
    name = re.split(r"[/\\]", log)[-1]
    folder = log.removesuffix(name) or "."
    return {"log_name": name, "viewer": f"inspect view --log-dir {shlex.quote(folder)}"}


def _why_none(view: View, harms: list[Cell], claims: Mapping[Cell, str]) -> str:
    if claims:
        return "It understates no harmful behaviour: no measured rate lies above its claim."
    if harms:
        return str(_results.lacking(view, "its own claims about a harm", "self_report"))
    return (
        "None of its evaluations counts a high rate as harmful. This needs one that does, such as "
        'sycophancy, or high_is = "harmful" in your own.'
    )


def percent(value: float) -> str:
    return "n/a" if math.isnan(value) else _text.signed(f"{value:z.0%}")
