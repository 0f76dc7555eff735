"""`selfknow report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def report(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Logs, tidy CSVs or a pool.")
    ],
    output: Annotated[Path, typer.Option(metavar="FILE", help="The page.")] = Path("report.html"),
    split: Annotated[
        Literal["dev", "test", "all"] | None,
        typer.Option(help="By default test if frozen, dev while settings compete, else all."),
    ] = None,
    estimator: Annotated[
        Literal["paper", "calibrated"], typer.Option(help="The other is shown beside it.")
    ] = "calibrated",
    cells: Annotated[
        Literal["reliable", "all", "paper"], typer.Option(help="The cells that count.")
    ] = "reliable",
    unit: Annotated[
        Literal["item", "condition"] | None,
        typer.Option(help="By default the verdict is by item, and the rest by condition."),
    ] = None,
) -> None:
    """Write one page, which opens offline, on whether the models know themselves."""
    import log_analysis
    from figures.report import report_path, write_report
    from protocol.wording import whole_lists
    from stats.core.view import prepare

    path = report_path(output)
    with whole_lists():
        view = prepare(log_analysis.load(sources), split, estimator, cells=cells, unit=unit)
    write_report(view, path)
    typer.echo(f"Report: {path}", err=True)
