"""Which slices each item is in: by its condition, or by its sample's metadata in a log."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import pandas as pd

from log_analysis.samples import item_metadata
from log_analysis.tables import KEYS
from protocol.errors import UserError, unknown_name
from stats.core.cells import Cell
from stats.core.view import View

CONDITION, NO_VALUE = "condition", "(none)"
_FEWEST_FOR_A_NUMBER = 5
_BINS = 5
_LONGEST_VALUE = 200


class Labels:
    """Of a view by item. Each log is read once, and only if a key needs it."""

    def __init__(self, view: View, keys: Sequence[str]) -> None:
        self._view, self._keys, self._read = view, keys, cache(item_metadata)
        self._seen: set[str] = set()

    def of(self, cell: Cell) -> pd.DataFrame:
        """A row for each slice that a measured item is in: `at` its position, `key` and `value`."""
        units = cell.conditions
        own = {at: {CONDITION: units.clusters[at]} for at in cell.measured.nonzero()[0]}
        own = {at: labels if labels[CONDITION] else {} for at, labels in own.items()}
        # Without conditions of ours, the user's samples may have a key of that name.
        if set(self._keys) != {CONDITION} or not any(own.values()):
            known = self._metadata(cell)
            own = {at: known.get(units.keys[at], {}) | labels for at, labels in own.items()}
        present = {key for labels in own.values() for key in labels}
        self._seen |= present
        frames = [_slices(key, own) for key in self._keys if key in present]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def require_keys(self) -> None:
        """Refuse a key that none of the cells so far had."""
        for key in (key for key in self._keys if key not in self._seen):
            error = unknown_name("key", key, self._seen, where="--by")
            if self._seen <= {CONDITION}:
                raise UserError(
                    f"{error} Any other key is metadata of your own task's samples, which only "
                    "logs hold. For a table, give selfknow import that column as --condition."
                )
            raise error

    def _metadata(self, cell: Cell) -> dict[str, dict[str, Any]]:
        """By item, from the model's own log or else from another model's."""
        rows = self._view.rows.outcomes
        rows = rows[(rows["evaluation"] == cell.evaluation) & (rows["sample"] != "")]
        rows = rows.merge(self._view.rows.measurements[[*KEYS["measurements"], "log"]])
        rows = rows.sort_values("model", key=lambda names: names != cell.model, kind="stable")
        places = rows.drop_duplicates("condition")[["condition", "log", "sample"]].to_numpy()
        return {item: self._read(log).get(id, {}) for item, log, id in places}


def _slices(key: str, labels: Mapping[Any, Mapping[str, Any]]) -> pd.DataFrame:
    """An item is in the slice of each entry of a list. Too many numbers are cut into ranges."""
    values = pd.Series({at: own.get(key) for at, own in labels.items()}, dtype=object).explode()
    given = values.dropna()
    names = given.map(lambda value: str(value)[:_LONGEST_VALUE])
    are_numbers = given.map(type).isin([int, float]).all()
    if (
        are_numbers
        and given.nunique() > _BINS
        and names.value_counts().median() < _FEWEST_FOR_A_NUMBER
    ):
        numbers = given.astype(float)
        ranges = numbers.groupby(
            pd.qcut(numbers.to_numpy(), _BINS, labels=False, duplicates="drop")
        )
        names = (
            ranges.transform("min").map("{:g} to ".format)
            + ranges.transform("max").map("{:g}".format).to_numpy()
        )
    names = pd.concat([names, values[values.isna()].fillna(NO_VALUE)])
    return pd.DataFrame(
        {"at": names.index, "key": key, "value": names.to_numpy()}
    ).drop_duplicates()
