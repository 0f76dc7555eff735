"""From long tables to cells: measurements and predictions on one axis per evaluation."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from log_analysis import Tables, base_name
from log_analysis.sums import are_weighted, item_weights
from protocol.evaluation import contrast_cell
from protocol.splits import place_condition
from stats.core.cells import MEASURED, Cell, Conditions, Outcomes, Trials
from stats.core.correlation import Floats, Positions, ratio
from stats.core.options import Unit
from stats.core.units import at_units, units_of
from stats.core.wording import evaluation_order, listed


def align(
    tables: Tables, *, raw_on_dev: bool = False, unit: Unit | None = None
) -> tuple[list[Cell], list[str]]:
    """Every cell that has a measurement or a prediction, on both splits, and notes on them.

    With `raw_on_dev`, a history method's dev predictions are its answers before recentring.
    Recentring subtracts a mean that is low whenever the held-out fold is high, which hands a
    constant answer a positive r.
    """
    cells: list[Cell] = []
    units, notes = units_of(tables, unit)
    tables = at_units(tables, units)
    names = [frame["evaluation"].unique() for frame in (tables.measurements, tables.predictions)]
    for name in evaluation_order([*names[0], *names[1]]):
        grid = _Grid(name, tables)
        cells += grid.cells(raw_on_dev)
        if lone := grid.without_contrast():
            notes.append(
                f"{name} is scored on contrasts, so conditions without a baseline are left out: "
                f"{listed(lone)}."
            )
    return cells, notes


def placed(evaluation: str, measurements: pd.DataFrame, keys: Sequence[str]) -> Conditions:
    """These keys with their split, fold group and baseline: as measured, or else by name.

    Where models disagree about a condition's split it counts as test, so tuning never sees it.
    """
    distinct = measurements[["condition", "split", "fold_group", "baseline"]].drop_duplicates()
    known = {key: rest for key, *rest in sorted(distinct.to_numpy().tolist())}
    rows = []
    for key in keys:
        split, group, baseline = known.get(key) or (
            *place_condition(base_name(evaluation), key),
            "",
        )
        rows.append((key, split, group or key.split("/")[0], baseline))
    return Conditions(*np.array(rows, dtype=object).reshape(-1, 4).T)


def measured_key(key: str, measured: Collection[str]) -> str:
    """The measured condition that a prediction's key is about: itself, or a contrast's group."""
    group = contrast_cell(key)
    return group if key not in measured and group is not None and group in measured else key


class _Grid:
    """One evaluation as arrays of models by keys. Its targets are some or all of those keys."""

    def __init__(self, name: str, tables: Tables) -> None:
        self.name, self.models = name, tables.models
        self.measurements, self.predictions, self.outcomes, self.answers = (
            frame[frame["evaluation"] == name]
            for frame in (tables.measurements, tables.predictions, tables.outcomes, tables.answers)
        )
        self.measured = {
            *self.measurements["condition"].unique(),
            *self.measurements["baseline"].unique(),
        } - {""}
        self.predicted_at, predicted = pd.factorize(self.predictions["condition"])
        self.about = [measured_key(key, self.measured) for key in predicted]
        self.is_contrast_key = np.array(predicted != pd.Index(self.about, dtype=str))
        self.keys = sorted({*self.measured, *self.about})
        self.names = sorted(
            {*self.measurements["model"].unique(), *self.predictions["model"].unique()}
        )
        self.whole = self._with_unit(placed(name, self.measurements, self.keys))
        self.at = (
            _places(self.measurements["model"], self.names),
            _places(self.measurements["condition"], self.keys),
        )
        self.is_target = (self.whole.baselines != "") | (not self.whole.are_contrasts)
        self.conditions = self.whole.select(self.is_target)

    def _with_unit(self, whole: Conditions) -> Conditions:
        if not any((rows["item"] != "").any() for rows in (self.measurements, self.predictions)):
            return whole
        group_of = dict(self.measurements[["condition", "group"]].drop_duplicates().to_numpy())
        linked = np.where(whole.baselines == "", whole.keys, whole.baselines)
        groups = np.array([group_of.get(key, "") for key in linked], dtype=object)
        own = np.array([group_of.get(key) or key for key in whole.keys], dtype=object)
        known = self.outcomes[self.outcomes["text"] != ""].drop_duplicates("condition")
        texts = known.set_index("condition")["text"].reindex(whole.keys, fill_value="")
        copied = texts.to_numpy(object) if known["text"].duplicated().any() else None
        return replace(whole, groups=groups, unit="item", conditions=own, texts=copied)

    def without_contrast(self) -> list[str]:
        return sorted(self.measured - {*self.conditions.keys, *self.whole.baselines})

    def cells(self, raw_on_dev: bool) -> Iterator[Cell]:
        count, n, squares, missing = map(self._measured, ("count", "n", "squares", "missing"))
        squares = np.where(np.isnan(squares) & (count % 1 == 0), count, squares)
        graded = ~np.isclose(squares, count, rtol=0, atol=1e-9).all(axis=1)
        targets, items = self._targets(ratio(count, n)), self._measured("items", "")
        settings, outcomes = self._settings(raw_on_dev), self._outcomes()
        known = {row[0]: row[1:] for row in self.models[["model", "weights", "tier"]].to_numpy()}
        drawn = self._drawn()
        for at, model in enumerate(self.names):
            weights, tier = known.get(model, (model, ""))
            yield Cell(
                evaluation=self.name,
                model=model,
                weights=weights,
                tier=tier,
                conditions=self.conditions,
                target=targets[at],
                trials=Trials(
                    *(self.whole.keys, count[at], n[at], outcomes[at][0]),
                    squares=squares[at] if graded[at] else None,
                    missing=missing[at],
                    items=items[at],
                    sent=outcomes[at][1],
                ),
                items=items[at, self.is_target],
                settings=settings[at],
                drawn=drawn.get(model, 0),
                chances=self._chances(model) if model in drawn else {},
            )

    def _drawn(self) -> dict[str, int]:
        """How many items each model has, of those that an audit stopped early.

        Only the answers were drawn where all of the outcomes were already paid for.
        """
        asked = self.answers[self.answers["method"] == "item_informed"]
        sizes: dict[str, int] = {}
        for rows in (asked, self.outcomes):
            items = rows[rows["chance"] < 1].drop_duplicates(["model", "condition", "item"])
            sizes |= Counter(items["model"])
        return sizes

    def _chances(self, model: str) -> dict[tuple[str, str], Floats]:
        """A condition counts by the number of items that its drawn ones stand for."""
        answers = self.answers[self.answers["model"] == model]
        runs = answers.groupby(["method", "setting"]) if self.whole.unit == "item" else ()
        each: dict[Any, pd.DataFrame] = dict(iter(runs))
        each[MEASURED] = self.outcomes[self.outcomes["model"] == model]
        found = {}
        for key, rows in each.items():
            items = rows.drop_duplicates(["condition", "item"])
            sizes = (1 / items["chance"]).groupby(items["condition"]).sum(min_count=1)
            found[key] = 1 / sizes.reindex(self.conditions.keys).to_numpy(float)
        return found

    def _measured(self, column: str, absent: float | str = 0.0) -> NDArray[Any]:
        """A column as models by keys."""
        kind = object if isinstance(absent, str) else float
        grid: NDArray[Any] = np.full((len(self.names), len(self.keys)), absent, dtype=kind)
        grid[self.at] = self.measurements[column].to_numpy(kind)
        return grid

    def _settings(self, raw_on_dev: bool) -> list[dict[tuple[str, str], Floats]]:
        """Each model's predictions. A contrast's is the one under its key, or else a difference."""
        rows = self.predictions
        at = _places(self.about, self.keys)[self.predicted_at]
        values, raw = rows["prediction"].to_numpy(float), rows["raw"].to_numpy(float)
        if raw_on_dev:
            values = np.where((self.whole.splits == "dev")[at] & np.isfinite(raw), raw, values)
        groups = rows.groupby(["model", "method", "setting"], sort=False)
        grids = np.full((2, groups.ngroups, len(self.keys)), np.nan)
        grids[self.is_contrast_key[self.predicted_at].astype(int), groups.ngroup(), at] = values
        given = grids[1][:, self.is_target]
        aligned = np.where(np.isfinite(given), given, self._targets(grids[0]))
        found: dict[str, dict[tuple[str, str], Floats]] = {model: {} for model in self.names}
        for (model, method, setting), row in zip(groups.size().index, aligned, strict=True):
            found[model][method, setting] = row
        return list(found.values())

    def _outcomes(self) -> list[tuple[Outcomes, Positions]]:
        """Each model's, with its `Trials.sent`."""
        rows = self.outcomes
        model, condition = _places(rows["model"], self.names), _places(rows["condition"], self.keys)
        count, n = rows["count"].to_numpy(float), rows["n"].to_numpy(float)
        if are_weighted(rows):
            factor = item_weights(rows, ["model", "condition"]).to_numpy()
            count, n = count * factor, n * factor
        item = pd.factorize(rows["item"])[0]
        own = ((model == at) & (condition >= 0) & (n > 0) for at in range(len(self.names)))
        sent = np.array(
            [pd.factorize(rows[x].mask(rows[x] == ""))[0] for x in ("system", "messages")]
        )
        return [(Outcomes(condition[w], item[w], count[w], n[w]), sent[:, w]) for w in own]

    def _targets(self, rates: Floats) -> Floats:
        return self.conditions.targets(self.whole.keys, rates)


def _places(values: "pd.Series[str] | list[str]", among: list[str]) -> Positions:
    return pd.Index(among, dtype=str).get_indexer(pd.Index(values, dtype=str))
