"""A table's text as typed columns, and errors that name the row at fault."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.extensions import ExtensionArray

from log_analysis._merge.data_sets import starter_name
from log_analysis._merge.frames import ROUNDING
from log_analysis.tables import Columns
from log_analysis.tabular import TextTable, parse_number, parse_switch, parse_whole, unescape_cell
from protocol.errors import UserError
from protocol.methods import method_name
from protocol.names import HighIs, evaluation_name
from protocol.splits import Split

LONGEST_NAME = 10_000

Row = Mapping[Any, Any]

_NOT_COMPARED = ["file", "row", "log", "sample", "text"]
_TEXT: Any = pd.Series([""]).dtype  # under "str", pandas 2 would turn an empty cell into "None"


def typed(text: TextTable, columns: Columns) -> pd.DataFrame:
    """These columns under our names, NaN where empty or absent, with each row's file and number."""
    first = np.zeros(len(text.rows), dtype=int)
    file, blank = (pd.array([x], dtype=_TEXT).take(first) for x in (str(text.path), None))
    found = {"row": np.fromiter(map(itemgetter(0), text.rows), int), "file": file}
    for name, kind in columns.items():
        absent = blank if kind is str else np.nan
        found[name] = _column(text, name, kind) if name in text.columns else absent
    rows = pd.DataFrame(found)
    if "starter" in rows and (starter := rows["starter"] == 1).any():
        rows.loc[starter, "evaluation"] = rows["evaluation"].map(starter_name, na_action="ignore")
    return rows


def refuse(rows: pd.DataFrame, faulty: ArrayLike, problem: str | Callable[[Row], str]) -> None:
    """Raise a `UserError` about the first faulty row. `problem` gives the cause and the fix."""
    if np.any(faulty):
        row = rows.iloc[int(np.argmax(faulty))].to_dict()
        text = problem if isinstance(problem, str) else problem(row)
        raise UserError(f"{row['file']}, row {row['row']}: {text}")


def require(rows: pd.DataFrame, *names: str) -> None:
    for name in names:
        refuse(
            rows, rows[name].isna(), f"{name} is empty. Fill it in on every row, or remove the row."
        )


def once(rows: pd.DataFrame, key: Sequence[str]) -> pd.DataFrame:
    """One row for each key. Rows that share one fill in each other's blanks, and must agree."""
    repeated = rows.duplicated(list(key), keep=False)
    if not repeated.any():
        return rows
    rows = rows.reset_index(drop=True)
    twins = rows[repeated.to_numpy()]
    first = twins.groupby(list(key), dropna=False).transform("first")
    for name in first.columns.difference(_NOT_COMPARED, sort=False):
        ours, theirs = twins[name], first[name]
        same = (ours - theirs).abs() <= ROUNDING if ours.dtype == float else ours == theirs
        compared = twins.assign(earlier=theirs, in_file=first["file"], in_row=first["row"])
        refuse(compared, ours.notna() & ~same, partial(_conflict, key, name))
    rows.loc[first.index, first.columns] = first
    return rows.drop_duplicates(list(key))


def _conflict(key: Sequence[str], name: str, row: Row) -> str:
    ours, theirs = (f"{x:.12g}" if isinstance(x, float) else x for x in (row[name], row["earlier"]))
    place = "" if row["in_file"] == row["file"] else f"{row['in_file']}, "
    names = dict.fromkeys(row[part] for part in key if pd.notna(row[part]))
    return (
        f"{' / '.join(names)} has {name} {ours}, but {theirs} in {place}row {row['in_row']}. "
        "Remove one row, or name the two apart."
    )


def _column(text: TextTable, name: str, kind: type) -> ExtensionArray:
    """Each distinct text is parsed once."""
    parse, (cells, codes) = _BY_NAME.get(name) or _BY_KIND[kind], text.distinct(name)
    parsed: list[object] = []
    try:
        parsed.extend(map(parse, cells))
    except ValueError as error:
        raise text.error(text.rows[codes.index(len(parsed))][0], f"{name} {error}.") from None
    values: ExtensionArray = pd.Series(parsed, dtype=_TEXT if kind is str else float).array
    return values.take(np.fromiter(codes, int, len(codes)))


def _text(cell: str) -> str | None:
    return unescape_cell(cell.strip()) or None


def _name(cell: str, ours: Callable[[str], str] = str) -> str | None:
    if len(cell) > LONGEST_NAME:
        raise ValueError(
            f"has {len(cell):,} characters, above the limit of {LONGEST_NAME:,} for a name. "
            "Shorten it, or close the quote that it opens"
        )
    name = _text(cell)
    return name and ours(name)


def _choice(allowed: object, cell: str) -> str | None:
    if (word := cell.strip().lower()) and word not in get_args(allowed):
        raise ValueError(f"is {word[:40]!r}. Write {' or '.join(get_args(allowed))}, or nothing")
    return word or None


def _quoting(parse: Callable[[str], object], cell: str) -> object:
    try:
        return parse(cell)
    except ValueError as error:
        raise ValueError(f"{cell[:40]!r} {error}") from None


def _read(cell: str) -> str | None:
    """A column of this name that holds anything else is the user's own."""
    return "probabilities" if cell.strip().lower() == "probabilities" else None


def _outcome(cell: str) -> object:
    try:
        return parse_switch(cell)
    except ValueError:
        return parse_number(cell)


_BY_KIND: Mapping[type, Callable[[str], object]] = {
    str: _name,
    int: partial(_quoting, parse_whole),
    float: partial(_quoting, parse_number),
    bool: partial(_quoting, parse_switch),
}
_BY_NAME: Mapping[str, Callable[[str], object]] = {
    "evaluation": partial(_name, ours=evaluation_name),
    "method": partial(_name, ours=method_name),
    "split": partial(_choice, Split),
    "high_is": partial(_choice, HighIs),
    "outcome": partial(_quoting, _outcome),
    "by_item": _text,
    "digests": _text,
    "read": _read,
}
