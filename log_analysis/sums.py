"""A condition's row follows from those of its items."""

from collections.abc import Sequence

import pandas as pd

from log_analysis.tables import BOTH_WAYS
from protocol.trials import Missing

_TALLIES = ("n", "missing", "followed_up")
_SUMS = (*_TALLIES, "count", "squares", *map(str, Missing), "control_count", "control_n")


def summed(rows: pd.DataFrame, key: Sequence[str]) -> pd.DataFrame:
    """Measurement rows with one key, as one."""
    if rows["squares"].notna().any():
        rows = rows.assign(squares=rows["squares"].fillna(rows["count"]))
    if are_weighted(rows):
        factor = item_weights(rows, key)
        rows = rows.assign(count=rows["count"] * factor, squares=rows["squares"] * factor)
    return _merged(rows, key, _SUMS)


def are_weighted(items: pd.DataFrame) -> bool:
    return bool(items.filter(["weight", "chance"]).notna().any(axis=None))


def item_weights(items: pd.DataFrame, key: Sequence[str]) -> "pd.Series[float]":
    """What multiplies each item's sums in its condition's, which keeps its number of trials."""
    own = items.reindex(columns=["weight", "n"]).astype(float)
    own["weight"] = own["weight"].fillna(own["n"]) * _stand_for(items)
    totals = own.groupby([items[name] for name in key]).transform("sum")
    return (own["weight"] / totals["weight"] * totals["n"] / own["n"]).fillna(1)


def _stand_for(items: pd.DataFrame) -> "pd.Series[float] | float":
    return 1 / items["chance"].astype(float).fillna(1) if "chance" in items else 1.0


def averaged(rows: pd.DataFrame, key: Sequence[str]) -> pd.DataFrame:
    """Prediction rows with one key, as one: the mean of all their answers."""
    if not rows.duplicated(list(key)).any():
        return rows
    weight = rows["n"].clip(lower=1).where(rows["prediction"].notna()) * _stand_for(rows)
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
