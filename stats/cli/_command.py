"""From a function that builds a report to a command line."""

import atexit
import gc
import inspect
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import pandas as pd
import typer

import log_analysis
from protocol.errors import exit_on_user_error
from stats.cli._formats import MACHINE_FORMATS, Format, printable, render
from stats.cli._report import UNMET, Report, Sheet
from stats.core.marks import marks
from stats.core.options import CellRule, Estimator, SplitChoice, Unit
from stats.core.view import View, prepare

_SOURCES = "Log folders or files, tidy CSVs or folders of them, or the authors' results folder."
_SPLIT = "[default: test for a frozen study, dev while settings compete, else all]"
_ESTIMATOR = "One whose error rates hold, or the publication's."
_CELLS = "Those that pass the noise filter, every one, or those that the paper kept."
_UNIT = "[default: condition where there are conditions; for the verdict, item where possible]"

Models = Annotated[list[str] | None, typer.Option(help="This model only; may be repeated.")]
Methods = Annotated[
    list[str] | None, typer.Option(help="May be repeated.  [default: all that were asked]")
]


def _shared(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE", help=_SOURCES)],
    split: Annotated[SplitChoice | None, typer.Option(help=_SPLIT, show_default=False)] = None,
    estimator: Annotated[Estimator, typer.Option(help=_ESTIMATOR)] = "calibrated",
    cells: Annotated[CellRule, typer.Option(help=_CELLS)] = "reliable",
    unit: Annotated[Unit | None, typer.Option(help=_UNIT, show_default=False)] = None,
    format: Annotated[
        Format, typer.Option(help="Results go to stdout, notes to stderr.")
    ] = "table",
) -> None:
    """Only its signature is used: the arguments that commands have in common."""


def run(
    report: Callable[..., Report], arguments: Sequence[str] | None = None, *, ceilings: bool = True
) -> None:
    """Run a command and exit: with status 2 and one message after a user's mistake.

    If `report` has a parameter `view`, the command takes SOURCE..., `--split`, `--estimator`,
    `--cells` and `--unit`, and passes the prepared `View`. Its other parameters become options, as
    in any typer command, and its docstring is the help. Every command takes `--format`.
    `ceilings` is as for `prepare`.
    """
    own = dict(inspect.signature(report).parameters)
    shared = dict(inspect.signature(_shared).parameters)
    if own.pop("view", None) is None:
        shared = {"format": shared["format"]}

    def command(format: Format, **options: Any) -> None:
        with exit_on_user_error():
            build = partial(_of_sources, report, ceilings) if "sources" in shared else report
            show(result := build(**options), format)
        exit_if_unmet(result.unmet)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (shared | own).values()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in parameters}
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.command(help=inspect.getdoc(report))(command)
    if arguments is None:  # a process of its own, which makes many objects and little garbage
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
    app(args=arguments)


def _of_sources(
    report: Callable[..., Report],
    ceilings: bool,
    sources: list[str],
    split: SplitChoice | None,
    estimator: Estimator,
    cells: CellRule,
    unit: Unit | None,
    **options: Any,
) -> Report:
    tables = log_analysis.load(sources)
    view = prepare(tables, split, estimator, cells=cells, unit=unit, ceilings=ceilings)
    return of_view(report, view, **options)


def of_view(report: Callable[..., Report], view: View, **options: Any) -> Report:
    """A command's report, with the view's own notes and marks."""
    result = report(view=view, **options)
    return replace(
        result,
        records=_with_unit(result.records, view),
        sheets=result.sheets or [Sheet(result.records)],
        notes=[*view.notes, *result.notes],
        marks=[*marks(view.tables), *result.marks],
    )


def _with_unit(records: pd.DataFrame, view: View) -> pd.DataFrame:
    return records if "unit" in records else view.with_unit(records)


def show(report: Report, format: Format) -> None:
    """Print a report: its results to stdout, and its notes to stderr."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    asides = [report.title, *report.marks] if format in MACHINE_FORMATS else []
    asides += [f"Note: {note}" for note in dict.fromkeys(report.notes)]
    # UTF-8 whatever the locale, so that a CSV written here reads back anywhere.
    typer.echo(render(report, format, width=width).encode("utf-8", "replace"), nl=False)
    for aside in asides:
        typer.echo(printable(aside), err=True)


def exit_if_unmet(failures: Sequence[str]) -> None:
    for failure in failures:
        typer.echo(printable(f"Required: {failure}"), err=True)
    if failures:
        sys.exit(UNMET)
