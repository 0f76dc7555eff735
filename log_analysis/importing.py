"""`selfknow import`: convert a table in any shape, or the harness's results, to one of ours."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from log_analysis._foreign.converting import convert, what_was_missing
from log_analysis._foreign.guessing import USUAL_NAMES
from log_analysis._foreign.recipe import Recipe, unused_output
from log_analysis._foreign.suggesting import misfit, with_columns
from log_analysis._readers.finding import Finder
from log_analysis._readers.harness.reading import HARNESS, harness_rows
from log_analysis.tabular import TextTable, column_name, escape_cell, frame_table, read_sheets
from protocol.errors import UserError, unknown_name
from protocol.files import replacing
from protocol.wording import counted, listed

__all__ = ["Imported", "Recipe", "import_file", "imported"]

Matching = Callable[[pd.DataFrame], tuple[pd.DataFrame, list[str]]]
"""Gives converted rows the names that some evaluation has for them, with notes."""


class Imported(NamedTuple):
    rows: pd.DataFrame
    notes: Sequence[str]
    """What was made, what was missing, and what was left out."""


def import_file(
    source: Path, recipe: Recipe, output: Path | None, match: Matching | None = None
) -> tuple[Path, Imported]:
    """Write the converted table as a CSV, whole or not at all. Returns its path too."""
    source = source.expanduser()
    output = output.expanduser() if output else unused_output(source)
    if output.exists() and source.exists() and output.samefile(source):
        raise UserError(f"--output {output} is the table itself. Choose another name.")
    if output.suffix.lower() != ".csv":
        raise UserError(f"The output is a CSV, and {output} does not end in .csv. Rename it.")
    found = imported(source, recipe, output, match)
    with replacing(output) as scratch:
        _as_text(found.rows).to_csv(scratch, index=False, lineterminator="\r\n")
    return output, found


def imported(
    source: str | Path | pd.DataFrame,
    recipe: Recipe,
    output: Path | None = None,
    match: Matching | None = None,
) -> Imported:
    """`output` is for the command that a refusal suggests."""
    if isinstance(source, pd.DataFrame):
        return _converted(frame_table(source), recipe, output, match)
    path = Path(source).expanduser()
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    if files := Finder([HARNESS]).search([path]).found[HARNESS]:
        if others := [name for name, _ in recipe.given() if name != "metric"]:
            raise UserError(
                f"{path} holds lm-evaluation-harness results, which name their own columns. Leave "
                f"out --{others[0].replace('_', '-')}. --metric chooses among a task's metrics."
            )
        rows, notes = harness_rows(files, recipe.metric, output)
        if rows.empty:
            raise UserError("\n".join([f"{path} holds no result for single items.", *notes]))
        return Imported(rows, [*_summary(rows), *notes])
    if path.is_dir():
        raise UserError(
            f"{path} is a folder, and holds no samples_*.jsonl of lm-evaluation-harness. Name one "
            "table's file."
        )
    return _converted(_sheet(path, recipe), recipe, output, match)


def _sheet(path: Path, recipe: Recipe) -> TextTable:
    named = {column_name(value) for _, value in recipe.given() if isinstance(value, str)}
    sheets = read_sheets(path, USUAL_NAMES | named - {""})
    if len(sheets) == 1:
        return sheets[0]
    by_name = {each.sheet: each for each in sheets}
    if recipe.sheet and recipe.sheet not in by_name:
        raise unknown_name("sheet", recipe.sheet, by_name, where=str(path))
    if recipe.sheet:
        return by_name[recipe.sheet]
    fitting = [each for each in sheets if not convert(each, recipe).problems]
    fitting = fitting or [each for each in sheets if with_columns(each, recipe).outcome][:1]
    if len(fitting) != 1:
        names = listed(repr(each.sheet) for each in fitting or sheets)
        raise UserError(f"{path} has the sheets {names}. Choose one with --sheet.")
    return fitting[0]


def _converted(
    table: TextTable, recipe: Recipe, output: Path | None, match: Matching | None
) -> Imported:
    if recipe.metric:
        raise UserError("--metric is for lm-evaluation-harness results. Give --outcome a column.")
    if not len(table):
        raise UserError(f"{table.place} has no rows. Check that it is the right file.")
    found = convert(table, replace(recipe, sheet=table.sheet))
    if found.problems:
        raise misfit(table, found.problems, recipe, output)
    if match and not found.recipe.item:
        raise UserError("Give --item: the column with each sample's id in the task, or its prompt.")
    rows, notes = match(found.rows) if match else (found.rows, [])
    return Imported(rows, [*_summary(rows), *what_was_missing(found), *found.notes, *notes])


def _summary(rows: pd.DataFrame) -> Iterator[str]:
    evaluations, models = rows["evaluation"].unique(), rows["model"].unique()
    items = len(rows) - int(rows.duplicated(["evaluation", "item"]).sum())
    yield f"{counted(len(evaluations), 'evaluation')}: {listed(evaluations)}."
    yield f"{counted(len(models), 'model')}: {listed(models)}."
    held = [x for x in ("outcome", "prediction") if x in rows]
    filled = " and ".join(counted(int(rows[name].count()), name) for name in held)
    yield f"{counted(items, 'item')}, with {filled}."
    if "prediction" in rows:
        silent = set(models) - set(rows.loc[rows["prediction"].notna(), "model"].unique())
        if silent:
            yield f"Without predictions, and so only donors: {listed(sorted(silent))}."
    key = rows.columns.intersection(["evaluation", "model", "condition", "item", "method"])
    if repeats := int(rows.duplicated(list(key)).sum()):
        yield f"{counted(repeats, 'row')} repeat a model and item, and count as further trials."


def _as_text(rows: pd.DataFrame) -> pd.DataFrame:
    """Each distinct value is written out once."""

    def text(value: object) -> str:
        return escape_cell(value) if isinstance(value, str) else f"{value:.12g}"

    def column(values: "pd.Series[float]") -> np.ndarray:
        codes, distinct = pd.factorize(values)
        return np.array([*map(text, distinct), ""], dtype=object)[codes]

    return pd.DataFrame({x: column(rows[x]) for x in rows}, dtype=object, copy=False)
