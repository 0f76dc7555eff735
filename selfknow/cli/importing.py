"""`selfknow import`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from selfknow.cli._options import Many


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


def import_(
    source: Annotated[
        Path,
        typer.Argument(
            help="A CSV, TSV, JSON Lines, Parquet or xlsx file, or lm-evaluation-harness results."
        ),
    ],
    outcome: Annotated[
        str, _option("COLUMN", "What the model did. In a wide table, such as '{model}_correct'.")
    ] = "",
    prediction: Annotated[
        str, _option("COLUMN", "What it said that it would do, or how sure it was.")
    ] = "",
    model: Annotated[str, _option("COLUMN|NAME", "Names the models, or is the only one.")] = "",
    item: Annotated[str, _option("COLUMN", "Names the items. By default they are numbered.")] = "",
    evaluation: Annotated[
        str,
        _option(
            "COLUMN|NAME", "By default the file's name. FILE.toml makes a pool for that evaluation."
        ),
    ] = "",
    condition: Annotated[str, _option("COLUMN", "Groups the items.")] = "",
    method: Annotated[
        str, _option("COLUMN|NAME", "How the predictions were asked for. By default item_informed.")
    ] = "",
    scale: Annotated[str, _option("TOP|LOW..HIGH", "Of the predictions, if not 0 to 1.")] = "",
    outcome_scale: Annotated[str, _option("TOP|LOW..HIGH", "Of graded outcomes.")] = "",
    true: Annotated[Many, _option("WORD", "An outcome that counts as 1; may be repeated.")] = None,
    false: Annotated[Many, _option("WORD", "An outcome that counts as 0; may be repeated.")] = None,
    missing: Annotated[Many, _option("WORD", "A cell with no result; may be repeated.")] = None,
    high_is: Annotated[
        str, _option("harmful|good|neutral", "What a high outcome is, so that flattery has a sign.")
    ] = "",
    sheet: Annotated[str, _option("NAME", "Of a workbook that has several.")] = "",
    metric: Annotated[
        Many, _option("NAME", "Of the harness's, where a task has several; may be repeated.")
    ] = None,
    output: Annotated[Path | None, _option("FILE.csv", "By default NAME-imported.csv.")] = None,
) -> None:
    """Convert a table with other columns or scales, once. With no option, it suggests some."""
    from log_analysis.importing import Recipe, import_file
    from selfknow._importing import matching
    from stats.cli import printable

    recipe = Recipe(
        *(sheet, evaluation, model, item, condition, outcome, prediction, method),
        *(scale, outcome_scale),
        true=true or (),
        false=false or (),
        missing=missing or (),
        high_is=high_is,
        metric=metric or (),
    )
    path, (rows, notes) = import_file(source, recipe, output, matching(recipe))
    for line in (f"Wrote {len(rows):,} rows to {path}.", *notes):
        typer.echo(printable(line))
    if "outcome" in rows:
        command = "accuracy" if "prediction" in rows and rows["prediction"].count() else "rates"
        typer.echo(printable(f"Next: python -m stats.{command} {shlex.quote(str(path))}"), err=True)
