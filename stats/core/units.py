"""What a statistic counts as one point: a condition, or an item."""

import json
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from log_analysis import Tables
from log_analysis import tables as schema
from log_analysis.sums import averaged
from log_analysis.tables import KEYS, table
from protocol.errors import UserError
from protocol.evaluation import contrast_cell
from stats.core.options import Unit
from stats.core.wording import listed

_WITHIN = " / "
_SAME_ITEM = "item"
"""Stands for a fingerprint: rows with one key are of one item."""


def units_of(tables: Tables, unit: Unit | None) -> tuple[dict[str, Unit], list[str]]:
    """The unit of each evaluation that has the one asked for, and a note on the others."""
    names = {
        *tables.measurements["evaluation"].unique(),
        *tables.predictions["evaluation"].unique(),
    }
    ungrouped = ungrouped_evaluations(tables)
    if unit is None:
        return {name: "item" if name in ungrouped else "condition" for name in names}, []
    with_items = ungrouped | set(tables.outcomes["evaluation"].unique())
    lacking = sorted(names - with_items if unit == "item" else names & ungrouped)
    why = "no outcomes by item" if unit == "item" else "no conditions"
    if lacking and len(lacking) == len(names):
        raise UserError(f"The sources hold {why} ({listed(lacking)}). Leave out --unit {unit}.")
    note = f"Left out, as the sources hold {why} for them: {listed(lacking)}."
    return dict.fromkeys(names.difference(lacking), unit), [note] if lacking else []


def ungrouped_evaluations(tables: Tables) -> set[str]:
    rows = tables.evaluations
    return set(rows.loc[rows["ungrouped"], "evaluation"])


def at_units(tables: Tables, units: dict[str, Unit]) -> Tables:
    """The tables with one row for each unit, whose key is in `condition`.

    Measurements and predictions also get the columns `item`, which is "" for a condition, and
    `group`: the condition of an item that has one.
    """
    ungrouped = ungrouped_evaluations(tables)
    regrouped = [name for name, unit in units.items() if unit == "item" and name not in ungrouped]

    def among(frame: pd.DataFrame, names: object) -> pd.DataFrame:
        return frame[frame["evaluation"].isin(names)]  # type: ignore[arg-type]

    def as_it_is(frame: pd.DataFrame) -> pd.DataFrame:
        frame = among(frame, units.keys() - set(regrouped))
        is_item = frame["evaluation"].isin(ungrouped)
        if "item" not in frame:
            frame = frame.assign(group="", item=frame["condition"].where(is_item, ""))
        return (
            frame.assign(items=frame["items"].mask(is_item, _SAME_ITEM))
            if "items" in frame
            else frame
        )

    found = {name: as_it_is(getattr(tables, name)) for name in (*KEYS, "outcomes", "answers")}
    if regrouped:
        outcomes = among(tables.outcomes, regrouped)
        answers = _about_measured_items(among(tables.answers, regrouped), outcomes)
        by_item = {
            "measurements": _measurements(outcomes, tables.measurements),
            "predictions": _predictions(answers, tables.predictions),
            "outcomes": outcomes.assign(condition=_keys(outcomes, "condition")),
            "answers": answers.assign(condition=_answer_keys(answers)),
        }
        found = {x: pd.concat([found[x], by_item[x]], ignore_index=True) for x in found}
    return replace(tables, **found)  # type: ignore[arg-type]


def as_given(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows of `at_units` under the names of their conditions and items, as a source has them."""
    of_item = rows["item"] != ""
    rows = rows.assign(condition=rows["group"].where(of_item, rows["condition"]))
    if "baseline" in rows:
        pairs = zip(rows["baseline"], rows["item"], strict=True)
        baselines = [key.removesuffix(_WITHIN + item) for key, item in pairs]
        rows = rows.assign(baseline=baselines, items=rows["items"].mask(of_item, ""))
    return rows.assign(unit=of_item.map({True: "item", False: "condition"}))


def packed(
    rows: pd.DataFrame, key: list[str], found: Mapping[tuple[str, ...], Mapping[str, object]]
) -> list[str]:
    """For an export: what is `found` under each row's key, by item, as JSON. It may be empty."""
    each = (found.get(tuple(names)) for names in rows[key].to_numpy().tolist())
    return [json.dumps(items, separators=(",", ":")) if items else "" for items in each]


def packed_chances(rows: pd.DataFrame, items: pd.DataFrame, key: list[str]) -> list[str]:
    """Each row's `{item: chance of being drawn}` as JSON, where any has one."""
    found: dict[tuple[str, ...], dict[str, float]] = {}
    for *names, item, chance in items[[*key, "item", "chance"]].dropna().to_numpy().tolist():
        found.setdefault(tuple(names), {})[item] = chance
    return packed(rows, key, found)


def _keys(rows: pd.DataFrame, column: str) -> "pd.Series[str]":
    return (rows[column] + _WITHIN + rows["item"]).where(rows[column] != "", "")


def _answer_keys(answers: pd.DataFrame) -> "pd.Series[str]":
    """An item's contrast keeps the form of a contrast's key."""
    pairs = zip(answers["condition"].tolist(), answers["measured"].tolist(), strict=True)
    endings = pd.Series([key.removeprefix(cell) for key, cell in pairs], answers.index, dtype=str)
    return _keys(answers, "measured") + endings


def _about_measured_items(answers: pd.DataFrame, outcomes: pd.DataFrame) -> pd.DataFrame:
    """With `measured`, the condition that each is about: its own, or its contrast's group."""
    known = set(outcomes["condition"].unique())
    about = {x: x if x in known else contrast_cell(x) or x for x in answers["condition"].unique()}
    items = outcomes[["evaluation", "condition", "item"]].drop_duplicates()
    answers = answers.assign(measured=answers["condition"].map(about).astype(str))
    return answers.merge(items.rename(columns={"condition": "measured"}))


def _measurements(outcomes: pd.DataFrame, conditions: pd.DataFrame) -> pd.DataFrame:
    inherited = [*KEYS["measurements"], "split", "fold_group", "baseline", "data", "log", "read"]
    rows = outcomes.merge(conditions[inherited])
    keyed = rows.assign(
        condition=_keys(rows, "condition"), baseline=_keys(rows, "baseline"), items=_SAME_ITEM
    )
    return table(schema.MEASUREMENTS, keyed).assign(group=rows["condition"], item=rows["item"])


def _predictions(answers: pd.DataFrame, conditions: pd.DataFrame) -> pd.DataFrame:
    key = list(KEYS["predictions"])
    draws = answers.assign(prediction=answers["answer"], n=1, missing=0, followed_up=0)
    rows = averaged(draws, [*key, "item"]).merge(conditions[[*key, "data", "log", "read"]])
    keyed = rows.assign(condition=_answer_keys(rows))
    return table(schema.PREDICTIONS, keyed).assign(group=rows["condition"], item=rows["item"])
