"""A condition is an optional group of items, and its row follows from theirs."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from log_analysis import tables as schema
from log_analysis._merge.frames import DATA_TABLES, changed, key_set, keys, noted
from log_analysis.tables import BOTH_WAYS, KEYS, Tables, table
from protocol.trials import Missing
from protocol.wording import listed

_TALLIES = ("n", "missing", "followed_up")
_SUMS = (*_TALLIES, "count", "squares", *map(str, Missing), "control_count", "control_n")


def summed(rows: pd.DataFrame, key: Sequence[str]) -> pd.DataFrame:
    """Measurement rows with one key, as one."""
    if rows["squares"].notna().any():
        rows = rows.assign(squares=rows["squares"].fillna(rows["count"]))
    if "weight" in rows and rows["weight"].notna().any():
        factor = item_weights(rows, key)
        rows = rows.assign(count=rows["count"] * factor, squares=rows["squares"] * factor)
    return _merged(rows, key, _SUMS)


def item_weights(items: pd.DataFrame, key: Sequence[str]) -> "pd.Series[float]":
    """What multiplies each item's sums in its condition's, which keeps its number of trials."""
    sums = items[["weight", "n"]].astype(float).groupby([items[name] for name in key])
    totals = sums.transform("sum")
    return (items["weight"] / totals["weight"] * totals["n"] / items["n"]).fillna(1)


def averaged(rows: pd.DataFrame, key: Sequence[str]) -> pd.DataFrame:
    """Prediction rows with one key, as one: the mean of all their answers."""
    if not rows.duplicated(list(key)).any():
        return rows
    weight = rows["n"].clip(lower=1).where(rows["prediction"].notna())
    means = ["prediction", *BOTH_WAYS]
    weighted = rows.assign(**rows[means].mul(weight, axis=0), weight=weight)
    merged = _merged(weighted, key, (*_TALLIES, *means, "weight"))
    # Rounded, or constant answers would vary in the last bit with their number.
    return merged.assign(**merged[means].div(merged.pop("weight"), axis=0).round(12))


def _merged(rows: pd.DataFrame, key: Sequence[str], sums: Sequence[str]) -> pd.DataFrame:
    if not rows.duplicated(list(key)).any():
        return rows
    groups = rows.groupby(list(key), dropna=False, sort=False)
    return groups.first().assign(**groups[list(sums)].sum(min_count=1)).reset_index()


def share_conditions(tables: Tables) -> Tables:
    """Items in no condition join the one that other rows give them, if there is just one."""
    evaluations = tables.evaluations
    rows = tables.outcomes[["evaluation", "item", "condition"]]
    rows = rows[rows["evaluation"].isin(evaluations.loc[evaluations["ungrouped"], "evaluation"])]
    grouped = rows[rows["item"] != rows["condition"]].drop_duplicates()
    if grouped.empty:
        return tables
    plain = grouped.drop_duplicates(["evaluation", "item"], keep=False)
    condition_of = {row[:2]: row[2] for row in keys(plain, ["evaluation", "item", "condition"])}
    for name in key_set(grouped, ["evaluation", "condition"]):
        condition_of.pop(name, None)

    def regrouped(frame: pd.DataFrame) -> pd.DataFrame:
        new = [condition_of.get(key, key[1]) for key in keys(frame, ["evaluation", "condition"])]
        moved = frame["condition"] != pd.Series(new, index=frame.index, dtype=str)
        of_one_item = frame.columns.intersection(["split", "fold_group", "data", "items"])
        return frame.assign(condition=new, **{x: frame[x].mask(moved, "") for x in of_one_item})

    tables = changed(tables, DATA_TABLES, regrouped)
    now_grouped = evaluations["evaluation"].isin(grouped["evaluation"])
    tables = replace(
        tables,
        measurements=table(schema.MEASUREMENTS, summed(tables.measurements, KEYS["measurements"])),
        predictions=table(schema.PREDICTIONS, averaged(tables.predictions, KEYS["predictions"])),
        evaluations=evaluations.assign(ungrouped=evaluations["ungrouped"] & ~now_grouped),
    )
    return noted(
        tables,
        f"Some rows of {listed(grouped['evaluation'])} name no condition. Each takes the one that "
        "other rows give its item, or else counts as a condition of its own.",
    )
