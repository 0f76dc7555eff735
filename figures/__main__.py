"""`python -m figures SOURCE... --output DIR`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import log_analysis
from figures import _text
from figures._plots.routing import routing
from figures._plots.scatter import example, scatter
from figures._plots.transfer import similarity, transfer
from figures.catalogue import FIGURES, Plot, write_figures
from figures.saving import FORMATS
from protocol.errors import UserError, exit_on_user_error, unknown_name
from stats.cli import printable
from stats.core.doubts import doubts
from stats.core.marks import marks
from stats.core.options import CellRule, Estimator, SplitChoice, Unit
from stats.core.view import View, prepare

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

_AS_IN_STATS = "As for python -m stats.leaderboard."
Names = list[str] | None


@app.command()
def figures(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Logs, tidy CSVs or the release.")
    ],
    output: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    format: Annotated[
        Names, typer.Option(metavar="pdf|svg|png", help="May be repeated.  [default: all three]")
    ] = None,
    figure: Annotated[
        Names, typer.Option(metavar="NAME", help=f"Only these, of: {', '.join(FIGURES)}.")
    ] = None,
    split: Annotated[SplitChoice | None, typer.Option(help=_AS_IN_STATS)] = None,
    estimator: Annotated[Estimator, typer.Option(help=_AS_IN_STATS)] = "calibrated",
    cells: Annotated[CellRule, typer.Option(help=_AS_IN_STATS)] = "reliable",
    unit: Annotated[Unit | None, typer.Option(help=_AS_IN_STATS)] = None,
    model: Annotated[str | None, typer.Option(help="The model of scatter and routing.")] = None,
    evaluation: Annotated[str | None, typer.Option(help="The scatter's evaluation.")] = None,
    method: Annotated[
        str | None, typer.Option(help="The method of scatter, transfer and similarity.")
    ] = None,
) -> None:
    """Draw each figure that the sources can fill, ready for a paper."""
    with exit_on_user_error():
        _check("format", format or [], list(FORMATS))
        _check("figure", figure or [], list(FIGURES))
        view = prepare(log_analysis.load(sources), split, estimator, cells=cells, unit=unit)
        plots = _plots(view, model, evaluation, method)
        chosen = {name: plots[name] for name in figure or plots}
        written, lacks = write_figures(view, output, formats=format or FORMATS, plots=chosen)
        if not written:
            raise UserError(printable(f"There is nothing to draw. {next(iter(lacks.values()))}"))
    for path in written:
        typer.echo(path)
    for note in _notes(view, lacks):
        typer.echo(printable(f"Note: {note}"), err=True)


def _check(kind: str, names: list[str], valid: list[str]) -> None:
    for name in names:
        if name not in valid:
            raise unknown_name(kind, name, valid, where=f"--{kind}")


def _plots(
    view: View, model: str | None, evaluation: str | None, method: str | None
) -> dict[str, Plot]:
    if model or evaluation or method:
        example(view, model, evaluation, method)  # a mistyped name stops it before any file
    return {
        **FIGURES,
        "scatter": partial(scatter, model=model, evaluation=evaluation, method=method),
        "routing": partial(routing, model=model),
        "transfer": partial(transfer, method=method),
        "similarity": partial(similarity, method=method),
    }


def _notes(view: View, lacks: dict[str, str]) -> list[str]:
    notes = [*marks(view.tables), *doubts(view), *view.notes]
    notes += [f"No {name} figure. {why}" for name, why in lacks.items()]
    return notes + [
        f"The figures' font lacks some characters of {name!r}. The HTML report shows them."
        for name in (*view.models, *view.evaluations, *view.methods)
        if not _text.can_draw(name)
    ]


if __name__ == "__main__":
    app(prog_name="python -m figures")
