"""Check one row of a tidy table, and give its cells their types."""

from collections.abc import Callable, Mapping
from typing import Any, get_args

from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from log_analysis._merge.data_sets import starter_name
from log_analysis.tables import MEASUREMENTS, MODELS, PREDICTIONS, Columns
from log_analysis.tabular import parse_number, parse_switch, parse_whole, unescape_cell
from protocol.methods import METHODS, Method, method_name
from protocol.names import HighIs, evaluation_name
from protocol.splits import Split

Cells = Mapping[str, str]
Row = dict[str, Any]

_PARSERS: Mapping[type, Callable[[str], object]] = {
    str: lambda text: unescape_cell(text.strip()),
    int: parse_whole,
    float: parse_number,
    bool: parse_switch,
}
_CHOICES = {"split": get_args(Split), "high_is": get_args(HighIs)}
_PROVENANCE: Columns = {"starter": bool}
_METHOD_TRAITS: Columns = {"gives_rate": bool, "fitted": bool}
_RATE_ROUNDING = 0.005
_ITEM_COUNTS = TypeAdapter(dict[str, tuple[NonNegativeInt, NonNegativeInt]])


class RowError(ValueError):
    """The cause and the fix, for the caller to add the file and the row."""


def measurement_row(cells: Cells) -> Row:
    row = _typed(
        cells, {**MEASUREMENTS, **_PROVENANCE, "by_item": str}, "evaluation", "model", "condition"
    )
    if "n" not in row:
        raise RowError("no n. Give the number of trials: a rate alone does not show its noise.")
    if "count" not in row:
        row["count"] = _count_from_rate(_typed(cells, {"rate": float}).get("rate"), row["n"])
    for count, n in (("count", "n"), ("control_count", "control_n")):
        if row.get(count, 0) > row.get(n, 0):
            raise RowError(
                f"{count} ({row[count]}) is above {n} ({row.get(n, 0)}). Of n trials, count is "
                "how many showed the behaviour."
            )
    if row.get("baseline") == row["condition"]:
        raise RowError("the condition is its own baseline. Leave a baseline's own cell empty.")
    if "by_item" in row:
        row["by_item"] = _item_counts(row)
    return row


def _item_counts(row: Row) -> dict[str, tuple[int, int]]:
    try:
        items = _ITEM_COUNTS.validate_json(row["by_item"])
    except ValidationError:
        raise RowError('by_item is not like {"item": [count, n]}. Correct or empty it.') from None
    totals = [sum(pair[at] for pair in items.values()) for at in (0, 1)]
    if totals != [row["count"], row["n"]] or any(count > n for count, n in items.values()):
        raise RowError("by_item does not add up to count and n. Correct or empty it.")
    return items


def prediction_row(cells: Cells) -> Row:
    columns = {**PREDICTIONS, **_PROVENANCE, **_METHOD_TRAITS, "derived": bool}
    row = _typed(cells, columns, "evaluation", "model", "method", "condition")
    row["method"] = method_name(row["method"])
    method = METHODS.get(row["method"]) or Method(row["method"])
    if row.get("gives_rate", method.gives_rate) and abs(row.get("prediction", 0)) > 1:
        raise RowError(
            f"prediction {cells['prediction'].strip()} is above 1 in size, so may be a percentage. "
            "Write fractions (0.35) or add the sign (35%). For a method that only orders "
            "conditions, add a column gives_rate that says false."
        )
    return row


def model_row(cells: Cells) -> Row:
    return _typed(cells, MODELS, "model")


def evaluation_row(cells: Cells) -> Row:
    return _typed(cells, {"evaluation": str, "high_is": str, **_PROVENANCE}, "evaluation")


def split_row(cells: Cells) -> Row:
    columns = dict.fromkeys(("evaluation", "unit", "split", "fold_group"), str)
    return _typed(cells, columns, "evaluation", "unit", "split")


def _typed(cells: Cells, columns: Columns, *required: str) -> Row:
    """The cells that are filled, under our names."""
    row: Row = {}
    for name, text in cells.items():
        if name in columns:
            try:
                value = _PARSERS[columns[name]](text)
            except ValueError as error:
                raise RowError(f"{name} {text[:40]!r} {error}.") from None
            if value is not None and value != "":
                row[name] = _chosen(name, value) if name in _CHOICES else value
    if empty := [name for name in required if name not in row]:
        raise RowError(f"{empty[0]} is empty. Fill it in on every row, or remove the row.")
    if "evaluation" in row:
        row["evaluation"] = evaluation_name(row["evaluation"])
        if row.get("starter"):
            row["evaluation"] = starter_name(row["evaluation"])
    return row


def _chosen(name: str, value: object) -> str:
    word = str(value).lower()
    if word not in _CHOICES[name]:
        raise RowError(f"{name} is {word[:40]!r}. Write {' or '.join(_CHOICES[name])}, or nothing.")
    return word


def _count_from_rate(rate: float | None, n: int) -> int:
    if rate is None:
        if n:
            raise RowError("no count. Give how many of the n trials showed the behaviour.")
        return 0
    if not 0 <= rate <= 1:
        raise RowError(f"rate {rate:g} is not from 0 to 1, so may be a percentage. Give count.")
    count = round(rate * n)
    if n and abs(count / n - rate) > _RATE_ROUNDING + 1e-9:
        raise RowError(f"no count out of {n} gives the rate {rate:g}. Give count, or correct n.")
    return count
