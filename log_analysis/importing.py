"""`selfknow import`: convert a table in any shape, or the harness's results, to one of ours."""

from collections.abc import Iterator, Sequence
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

__all__ = ["Imported", "Recipe", "import_file", "import_table", "imported"]

Words = str | Sequence[str]
Ends = float | tuple[float, float] | str


class Imported(NamedTuple):
    rows: pd.DataFrame
    notes: Sequence[str]
    """What was made, what was missing, and what was left out."""


def import_table(
    source: str | Path | pd.DataFrame,
    *,
    outcome: str = "",
    prediction: str = "",
    model: str = "",
    item: str = "",
    evaluation: str = "",
    condition: str = "",
    method: str = "",
    scale: Ends = "",
    outcome_scale: Ends = "",
    true: Words = (),
    false: Words = (),
    missing: Words = (),
    high_is: str = "",
    sheet: str = "",
    metric: Words = (),
) -> pd.DataFrame:
    """Convert a table with other columns or scales to one that `load` reads.

    This is `selfknow import`. A column that already has our name needs no argument.

    Args:
        source: A DataFrame, a file, or a folder of lm-evaluation-harness results.
        outcome: The column of what the model did. In a table with columns for each model, their
            form, such as `"{model}_correct"`.
        prediction: The column, or the form of the columns, of what the model said it would do.
        model: The column that names the models, or the name of the only one.
        item: The column that names the items. By default they are numbered.
        evaluation: A column or a name. By default the file's name.
        condition: The column that groups the items.
        method: A column or a name that says how the predictions were asked for.
        scale: The top of the predictions' scale (`100`), or its ends (`(1, 5)`). By default 1.
        outcome_scale: The same for graded outcomes.
        true: Outcomes that count as 1, besides `true`, `yes`, `correct`, `C` and `pass`.
        false: Outcomes that count as 0, besides the opposites of those.
        missing: Cells that stand for no result, besides empty ones and `NA`.
        high_is: Whether a high outcome is `"harmful"`, `"good"` or `"neutral"`.
        sheet: The sheet of a workbook that has several.
        metric: Of lm-evaluation-harness results: the metrics to take where a task has several.

    Returns:
        One row for each row and model, with the columns `evaluation`, `model` and `item`, and
        `outcome` and `prediction` as fractions.

    Raises:
        UserError: The table does not fit. The message has every problem, and a call that works.

    >>> import pandas as pd
    >>> from selfknow import import_table
    >>> wide = pd.DataFrame({"a_ok": ["yes", "no"], "a_conf": [90, 40], "b_ok": ["no", "skip"]})
    >>> import_table(
    ...     wide, evaluation="quiz", outcome="{model}_ok", prediction="{model}_conf",
    ...     scale=100, missing="skip",
    ... )
      evaluation model item  outcome  prediction
    0       quiz     a    1      1.0         0.9
    1       quiz     a    2      0.0         0.4
    2       quiz     b    1      0.0         NaN
    3       quiz     b    2      NaN         NaN
    """
    recipe = Recipe(
        *(sheet, evaluation, model, item, condition, outcome, prediction, method),
        *(_ends(scale), _ends(outcome_scale)),
        true=_words(true),
        false=_words(false),
        missing=_words(missing),
        high_is=high_is,
        metric=_words(metric),
    )
    rows = imported(source, recipe).rows
    return rows.assign(**{str(x): rows[x].tolist() for x in rows.select_dtypes("category")})


def _ends(scale: Ends) -> str:
    return "..".join(map(str, scale)) if isinstance(scale, tuple | list) else str(scale)


def _words(words: Words) -> list[str]:
    return [str(x) for x in (words if isinstance(words, tuple | list | set) else [words])]


def import_file(source: Path, recipe: Recipe, output: Path | None) -> tuple[Path, Imported]:
    """Write the converted table as a CSV, whole or not at all. Returns its path too."""
    source = source.expanduser()
    output = output.expanduser() if output else unused_output(source)
    if output.exists() and source.exists() and output.samefile(source):
        raise UserError(f"--output {output} is the table itself. Choose another name.")
    if output.suffix.lower() != ".csv":
        raise UserError(f"The output is a CSV, and {output} does not end in .csv. Rename it.")
    found = imported(source, recipe, output)
    with replacing(output) as scratch:
        _as_text(found.rows).to_csv(scratch, index=False, lineterminator="\r\n")
    return output, found


def imported(
    source: str | Path | pd.DataFrame, recipe: Recipe, output: Path | None = None
) -> Imported:
    """`output` is for the command that a refusal suggests."""
    if isinstance(source, pd.DataFrame):
        return _converted(frame_table(source), recipe, output)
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
    return _converted(_sheet(path, recipe), recipe, output)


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


def _converted(table: TextTable, recipe: Recipe, output: Path | None) -> Imported:
    if recipe.metric:
        raise UserError("--metric is for lm-evaluation-harness results. Give --outcome a column.")
    if not len(table):
        raise UserError(f"{table.place} has no rows. Check that it is the right file.")
    found = convert(table, replace(recipe, sheet=table.sheet))
    if found.problems:
        raise misfit(table, found.problems, recipe, output)
    return Imported(found.rows, [*_summary(found.rows), *what_was_missing(found), *found.notes])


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
