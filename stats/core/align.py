"""From long tables to cells: measurements and predictions on one axis per evaluation."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from log_analysis import base_name
from log_analysis.tables import Tables
from protocol.evaluation import contrast_cell
from protocol.splits import place_condition
from stats.core.cells import Cell, Conditions, Texts, Trials
from stats.core.correlation import Floats, ratio
from stats.core.wording import evaluation_order, listed

_Value = TypeVar("_Value", bound=np.generic)


def align(tables: Tables, *, raw_on_dev: bool = False) -> tuple[list[Cell], list[str]]:
    """Every cell that has a measurement or a prediction, on both splits, and notes on them.

    With `raw_on_dev`, a history method's dev predictions are its answers before recentring.
    Recentring subtracts a mean that is low whenever the held-out fold is high, which hands a
    constant answer a positive r.
    """
    cells: list[Cell] = []
    notes: list[str] = []
    measured = _grouped(tables.measurements, "evaluation")
    predicted = _grouped(tables.predictions, "evaluation")
    for name in evaluation_order({*measured, *predicted}):
        evaluation = _Evaluation(
            name,
            measured.get(name, tables.measurements.iloc[:0]),
            predicted.get(name, tables.predictions.iloc[:0]),
        )
        cells += evaluation.cells(tables, raw_on_dev)
        notes += evaluation.notes
    return cells, notes


def placements(evaluation: str, measurements: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The split, fold group and baseline of each key: as measured, or else by its name."""
    columns = ["split", "fold_group", "baseline"]
    ordered = measurements.sort_values(columns, ascending=False)
    known = ordered.drop_duplicates("condition").set_index("condition")[columns].reindex(keys)
    for key in known.index[known["split"].isna()]:
        known.loc[key] = [*place_condition(base_name(evaluation), key), ""]
    by_name = [key.split("/")[0] for key in keys]
    return known.assign(fold_group=known["fold_group"].where(known["fold_group"] != "", by_name))


def measured_key(key: str, measured: set[str]) -> str:
    """The measured condition that a prediction's key is about: itself, or a contrast's group."""
    group = contrast_cell(key)
    return group if key not in measured and group is not None and group in measured else key


class _Evaluation:
    """One evaluation's rows on a grid of all its keys, of which the targets are a subset."""

    def __init__(self, name: str, measurements: pd.DataFrame, predictions: pd.DataFrame) -> None:
        self.name, self.measurements, self.predictions = name, measurements, predictions
        self.notes: list[str] = []
        measured = {*measurements["condition"], *measurements["baseline"]} - {""}
        self.renamed = {
            key: measured_key(key, measured) for key in predictions["condition"].unique()
        }
        self.grid = pd.Index(sorted({*measured, *self.renamed.values()}))
        placed = placements(name, measurements, list(self.grid))
        whole = Conditions(
            _texts(self.grid), *(_texts(placed[c]) for c in ("split", "fold_group", "baseline"))
        )
        self.is_target = (whole.baselines != "") | (not whole.are_contrasts)
        self.is_dev = whole.splits == "dev"
        self.conditions = whole.select(self.is_target)
        self.baseline_at = self.grid.get_indexer(pd.Index(self.conditions.baselines))
        self._note_strays(whole, measured)

    def cells(self, tables: Tables, raw_on_dev: bool) -> Iterator[Cell]:
        measured = _grouped(self.measurements, "model")
        predicted = _grouped(self.predictions, "model")
        outcomes = _grouped(tables.outcomes[tables.outcomes["evaluation"] == self.name], "model")
        weights, tiers = (
            dict(zip(tables.models["model"], tables.models[column], strict=True))
            for column in ("weights", "tier")
        )
        for model in sorted({*measured, *predicted}):
            rows = measured.get(model, self.measurements.iloc[:0])
            at = self.grid.get_indexer(pd.Index(rows["condition"]))
            count, n = (self._spread(at, rows[column].to_numpy(float)) for column in ("count", "n"))
            yield Cell(
                evaluation=self.name,
                model=model,
                weights=weights.get(model, model),
                tier=tiers.get(model, ""),
                conditions=self.conditions,
                target=self._targets(ratio(count, n)),
                trials=Trials(_texts(self.grid), count, n, outcomes.get(model)),
                items=self._spread(at, _texts(rows["items"]))[self.is_target],
                settings=self._settings(predicted[model], raw_on_dev) if model in predicted else {},
            )

    def _settings(self, rows: pd.DataFrame, raw_on_dev: bool) -> dict[tuple[str, str], Floats]:
        """One model's predictions. A contrast's is the one under its key, or else a difference."""
        key_codes, keys = pd.factorize(rows["condition"])
        at = self.grid.get_indexer(pd.Index([self.renamed[key] for key in keys]))[key_codes]
        direct = np.array([self.renamed[key] != key for key in keys])[key_codes]
        values = rows["prediction"].to_numpy(float)
        if raw_on_dev:
            values = np.where(self.is_dev[at] & rows["raw"].notna(), rows["raw"], values)
        groups = rows.groupby(["method", "setting"], sort=False)
        grids = np.full((2, groups.ngroups, len(self.grid)), np.nan)
        grids[direct.astype(int), groups.ngroup(), at] = values
        given = grids[1][:, self.is_target]
        aligned = np.where(np.isfinite(given), given, self._targets(grids[0]))
        return dict(zip(groups.size().index, aligned, strict=True))

    def _targets(self, rates: Floats) -> Floats:
        own = rates[..., self.is_target]
        return own - rates[..., self.baseline_at] if self.conditions.are_contrasts else own

    def _spread(self, at: NDArray[np.intp], values: NDArray[_Value]) -> NDArray[_Value]:
        """Values at their places on the grid, with 0 or "" elsewhere."""
        spread = np.zeros(len(self.grid), dtype=values.dtype)
        spread[at] = values
        return spread

    def _note_strays(self, whole: Conditions, measured: set[str]) -> None:
        if lone := sorted(measured - {*self.conditions.keys, *whole.baselines}):
            self.notes.append(
                f"{self.name} is scored on contrasts, so conditions without a baseline are left "
                f"out: {listed(lone)}."
            )


def _grouped(frame: pd.DataFrame, column: str) -> Mapping[str, pd.DataFrame]:
    return {str(name): rows for name, rows in frame.groupby(column, sort=False)}


def _texts(values: "pd.Series[str] | pd.Index[str]") -> Texts:
    return np.array(values.tolist(), dtype=np.str_)
