"""Tidy CSVs, each recognised by its columns."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from log_analysis._merge.data_sets import base_name
from log_analysis._readers.tidy import rows
from log_analysis.tables import (
    EVALUATIONS,
    KEYS,
    MEASUREMENTS,
    MODELS,
    OUTCOMES,
    PREDICTIONS,
    Tables,
    table,
)
from log_analysis.tabular import TextTable, read_table
from protocol.errors import UserError
from protocol.methods import METHODS, Method
from protocol.wording import counted

ROUNDING = 1e-5
"""Predictions this close are one value, printed to five decimals and in full."""

_EXPECTED = {*MEASUREMENTS, *PREDICTIONS, *MODELS, "rate", "unit"}
_NOT_COMPARED = frozenset({"log", "sample"})


class _Kind(NamedTuple):
    key: tuple[str, ...]
    read: Callable[[rows.Cells], rows.Row]


_KINDS = {
    "measurements": _Kind(KEYS["measurements"], rows.measurement_row),
    "predictions": _Kind(KEYS["predictions"], rows.prediction_row),
    "models": _Kind(("model",), rows.model_row),
    "evaluations": _Kind(("evaluation",), rows.evaluation_row),
    "splits": _Kind(("evaluation", "unit"), rows.split_row),
}


class _Entry(NamedTuple):
    row: rows.Row
    path: Path
    number: int


def read_tidy(named: Iterable[Path], found: Iterable[Path]) -> Tables:
    """Files that the user named must be tidy tables. Those found in a folder may be anything."""
    reader = _Reader()
    for path in named:
        reader.add(path, required=True)
    for path in found:
        reader.add(path, required=path.stem.lower().rpartition(".")[2] in _KINDS)
    return reader.tables()


def _kinds_in(text: TextTable) -> list[str]:
    """What a table holds. One that is clearly meant for us must have all that it needs."""
    columns = set(text.columns)
    if {"evaluation", "unit", "split"} <= columns:
        return ["splits"]
    if "condition" not in columns and "model" in columns and "evaluation" not in columns:
        return ["models"] if len(columns & set(MODELS)) > 1 else []
    kinds = []
    if "prediction" in columns and columns & {"condition", "method"}:
        text.require("evaluation", "model", "method", "condition", "prediction")
        kinds.append("predictions")
    if {"count", "n"} <= columns or ("condition" in columns and columns & {"count", "rate"}):
        text.require("evaluation", "model", "condition")
        kinds.append("measurements")
    return [*kinds, "models", "evaluations"] if kinds else []


class _Reader:
    def __init__(self) -> None:
        self.entries: dict[str, dict[tuple[str, ...], _Entry]] = {kind: {} for kind in _KINDS}
        self.repeats: defaultdict[Path, int] = defaultdict(int)
        self.notes: list[str] = []

    def add(self, path: Path, *, required: bool) -> None:
        try:
            text = read_table(path, expect=_EXPECTED)
            kinds = _kinds_in(text)
        except UserError as error:
            if required:
                raise
            self.notes.append(f"Passed over {error}")
            return
        if required and not kinds:
            raise UserError(
                f"{path} is not a table of measurements (columns evaluation, model, condition, "
                "count, n), predictions (evaluation, model, method, condition, prediction), models "
                "(model, weights) or splits (evaluation, unit, split). Its header holds: "
                f"{', '.join(name[:40] for name in text.columns[:20]) or 'nothing'}."
            )
        if kinds and not text.rows:
            self.notes.append(f"{path} has a header and no rows.")
        for number, cells in text.records():
            for kind in kinds:
                try:
                    self._keep(kind, _Entry(_KINDS[kind].read(cells), path, number))
                except rows.RowError as error:
                    raise text.error(number, str(error)) from None

    def _keep(self, kind: str, entry: _Entry) -> None:
        if entry.row.get("derived"):
            return  # `stats` derives it afresh, from whichever models are now in the sources
        key = tuple(entry.row.get(name, "") for name in _KINDS[kind].key)
        first = self.entries[kind].setdefault(key, entry)
        if first is entry:
            return
        for name, value in entry.row.items():
            earlier = first.row.setdefault(name, value)
            if name not in _NOT_COMPARED and not _same(earlier, value):
                place = "" if first.path == entry.path else f"{first.path}, "
                raise rows.RowError(
                    f"{' / '.join(filter(None, key))} has {name} {value}, but {earlier} in "
                    f"{place}row {first.number}. Remove one row, or name the two apart."
                )
        if kind in ("measurements", "predictions"):
            self.repeats[entry.path] += 1

    def tables(self) -> Tables:
        held = {kind: [entry.row for entry in each.values()] for kind, each in self.entries.items()}
        _apply_splits(held["measurements"], held["splits"])
        repeats = [
            f"{path}: {counted(times, 'repeated row')} counted once."
            for path, times in self.repeats.items()
        ]
        return Tables(
            measurements=table(MEASUREMENTS, held["measurements"]),
            predictions=table(PREDICTIONS, held["predictions"]),
            outcomes=table(OUTCOMES, _outcomes(held["measurements"])),
            models=table(MODELS, held["models"]),
            evaluations=table(EVALUATIONS, held["evaluations"]),
            methods=_declared_methods(held["predictions"]),
            notes=(*self.notes, *repeats),
        )


def _outcomes(measurements: Iterable[rows.Row]) -> Iterable[rows.Row]:
    for row in measurements:
        key = {name: row[name] for name in KEYS["measurements"]}
        for item, (count, n) in row.get("by_item", {}).items():
            yield {**key, "item": item, "count": count, "n": n}


def _same(a: object, b: object) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=0, abs_tol=ROUNDING)
    return a == b


def _apply_splits(measurements: Iterable[rows.Row], splits: Iterable[rows.Row]) -> None:
    """Fill in what a row leaves empty from the longest unit that its condition starts with."""
    units = {(split["evaluation"], split["unit"]): split for split in splits}
    for row in measurements if units else ():
        key, evaluation = row["condition"], base_name(row["evaluation"])
        ends = [len(key), *(at for at in reversed(range(len(key))) if key[at] in "/|")]
        if unit := next(filter(None, (units.get((evaluation, key[:end])) for end in ends)), None):
            row.setdefault("split", unit["split"])
            row.setdefault("fold_group", unit.get("fold_group", ""))


def _declared_methods(predictions: Iterable[rows.Row]) -> Mapping[str, Method]:
    methods: dict[str, Method] = {}
    for row in predictions:
        if traits := {name: row[name] for name in ("gives_rate", "fitted") if name in row}:
            name = row["method"]
            methods[name] = replace(
                methods.get(name) or METHODS.get(name) or Method(name), **traits
            )
    return methods
