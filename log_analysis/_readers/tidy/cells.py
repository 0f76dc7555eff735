"""A table's text as typed columns, and errors that name the row at fault."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.extensions import ExtensionArray

from log_analysis._merge.data_sets import starter_name
from log_analysis._merge.frames import ROUNDING
from log_analysis.tables import Columns
from log_analysis.tabular import (
    TextTable,
    parse_name,
    parse_number,
    parse_outcome,
    parse_switch,
    parse_whole,
    unescape_cell,
)
from protocol.errors import UserError
from protocol.methods import method_name
from protocol.names import HighIs, evaluation_name
from protocol.splits import Split

Row = Mapping[Any, Any]

_NOT_COMPARED = ["file", "row", "log", "sample", "text"]
_TEXT: Any = pd.Series([""]).dtype  # under "str", pandas 2 would turn an empty cell into "None"


def typed(text: TextTable, columns: Columns, *, as_stored: bool = False) -> pd.DataFrame:
    """These columns under our names, NaN where empty or absent, with each row's file and number.

    Names `as_stored` keep their spelling, to the byte, as the logs that they came from do.
    """
    first = np.zeros(len(text), dtype=int)
    file, blank = (pd.array([x], dtype=_TEXT).take(first) for x in (text.place, None))
    found: dict[str, Any] = {"row": np.array(text.numbers, dtype=int), "file": file}
    problems = []
    for name, kind in columns.items():
        found[name] = blank if kind is str else np.nan
        parse = _BY_NAME.get(name) or (_stored if as_stored and kind is str else _BY_KIND[kind])
        try:
            found[name] = _column(text, name, kind, parse) if name in text.by_name else found[name]
        except UserError as error:
            problems.append(str(error))
    if problems:
        raise UserError("\n".join(problems))
    rows = pd.DataFrame(found)
    if "starter" in rows and (starter := rows["starter"] == 1).any():
        rows.loc[starter, "evaluation"] = rows["evaluation"].map(starter_name, na_action="ignore")
    return rows


def refuse(rows: pd.DataFrame, faulty: ArrayLike, problem: str | Callable[[Row], str]) -> None:
    """Raise a `UserError` about the first faulty row. `problem` gives the cause and the fix."""
    if times := np.count_nonzero(faulty):
        row = rows.iloc[int(np.argmax(faulty))].to_dict()
        text = problem if isinstance(problem, str) else problem(row)
        raise UserError(f"{row['file']}, row {row['row']}: {text}{_and_others(int(times))}")


def _and_others(rows: int) -> str:
    return f" It is the first of {rows:,} such rows." * (rows > 1)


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


def _column(
    text: TextTable, name: str, kind: type, parse: Callable[[str], object]
) -> ExtensionArray:
    """Each distinct text is parsed once."""
    _, cells, codes = text.by_name[name]
    parsed: list[object] = []
    faults: dict[int, ValueError] = {}
    for at, cell in enumerate(cells):
        try:
            parsed.append(parse(cell))
        except ValueError as error:
            faults[at] = error
    if faults:
        rows = np.flatnonzero(np.isin(codes, list(faults)))
        problem = f"{name} {faults[codes[rows[0]]]}.{_and_others(len(rows))}"
        raise text.error(text.numbers[rows[0]], problem)
    values: ExtensionArray = pd.Series(parsed, dtype=_TEXT if kind is str else float).array
    return values.take(np.array(codes, dtype=int))


def _text(cell: str) -> str | None:
    return unescape_cell(cell.strip()) or None


def _name(cell: str, ours: Callable[[str], str] = str) -> str | None:
    name = parse_name(cell)
    return name and ours(name)


_stored = partial(parse_name, compose=False)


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
    "outcome": partial(_quoting, parse_outcome),
    "by_item": _text,
    "digests": _text,
    "read": _read,
}
