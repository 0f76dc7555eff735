"""Row operations on all of the tables at once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from log_analysis.tables import Tables

ROUNDING = 1e-5
"""Numbers this close are one value, printed to five decimals and in full."""

DATA_TABLES = ("measurements", "predictions", "outcomes", "answers")
ALL_TABLES = (*DATA_TABLES, "models", "evaluations", "runs")


def keys(frame: pd.DataFrame, columns: Sequence[str]) -> list[tuple[str, ...]]:
    return list(zip(*(frame[name].tolist() for name in columns), strict=True))


def key_set(frame: pd.DataFrame, columns: Sequence[str]) -> set[tuple[str, ...]]:
    is_long = len(frame) > 2000  # below that, pandas costs more than it saves
    return set(keys(frame[list(columns)].drop_duplicates() if is_long else frame, columns))


def among(frame: pd.DataFrame, other: pd.DataFrame, columns: Sequence[str]) -> NDArray[np.bool_]:
    """Which rows of `frame` agree with some row of `other` in these columns."""
    wanted = key_set(other, columns)
    if not wanted:
        return np.zeros(len(frame), dtype=bool)
    return np.array([key in wanted for key in keys(frame, columns)], dtype=bool)


def changed(
    tables: Tables, names: Iterable[str], change: Callable[[pd.DataFrame], pd.DataFrame]
) -> Tables:
    """Apply one change to each of the named tables."""
    return replace(tables, **{name: change(getattr(tables, name)) for name in names})  # type: ignore[arg-type]


def relabelled(tables: Tables, column: str, labels: dict[tuple[str, ...], str], *by: str) -> Tables:
    """Set `column` in every table that has the columns `by`, on the rows that `labels` names."""

    def relabel(frame: pd.DataFrame) -> pd.DataFrame:
        if frame.empty or not {column, *by} <= set(frame.columns):
            return frame
        new = pd.DataFrame([(*key, label) for key, label in labels.items()], dtype=str)
        found = frame[list(by)].merge(new.set_axis([*by, "new"], axis=1), how="left")["new"]
        return frame.assign(**{column: found.set_axis(frame.index).fillna(frame[column])})

    return changed(tables, ALL_TABLES, relabel) if labels else tables


def noted(tables: Tables, *notes: str) -> Tables:
    return replace(tables, notes=(*tables.notes, *notes))


def distinct(tables: Tables, column: str) -> list[str]:
    """The values of a column across the tables that hold data, in order."""
    return sorted({*tables.measurements[column].unique(), *tables.predictions[column].unique()})
