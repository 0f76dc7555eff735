"""`selfknow pool`."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from protocol.errors import UserError
from study.audit.release import REPOSITORY, REVISION, fetch_release

pool = typer.Typer(no_args_is_help=True, help="Get other models' results, as donors for an audit.")


@pool.command()
def fetch(
    name: Annotated[
        str, typer.Argument(metavar="[NAME]", help="paper, atlas or starter.")
    ] = "paper",
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default in selfknow's cache.")
    ] = None,
    repository: Annotated[str, typer.Option(metavar="URL", help="A mirror of paper.")] = REPOSITORY,
    revision: Annotated[str, typer.Option(metavar="COMMIT", help="Another of paper.")] = REVISION,
) -> None:
    """Download a pool, and print where it is: a source for --pool or for any analysis."""
    if name == "paper":
        typer.echo(fetch_release(to, repository=repository, revision=revision))
        return
    if (repository, revision) != (REPOSITORY, REVISION):
        raise UserError(f"--repository and --revision are for the pool paper, not for {name}.")
    from study.pools import fetch_pool

    typer.echo(fetch_pool(name, to))


@pool.command()
def save(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Logs, tidy CSVs or other pools.")
    ],
    output: Annotated[Path, typer.Option(metavar="FILE.zip", help="The pool.")] = Path("pool.zip"),
    evaluation: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="For plain Inspect logs: their evaluation file."),
    ] = None,
) -> None:
    """Save results as one small file that holds no transcript, prompt or path."""
    from log_analysis.pools import save_pool
    from protocol.wording import counted, listed
    from stats.cli import printable

    def say(notes: Iterable[str]) -> None:
        for note in notes:
            typer.echo(printable(f"Note: {note}"), err=True)

    with TemporaryDirectory() as scratch:
        if evaluation:
            from study.pools import with_plain_logs

            sources, notes = with_plain_logs(sources, evaluation, Path(scratch))
            say(notes)
        tables = save_pool(sources, output)
    say(tables.notes)
    held = f"{counted(len(tables.models), 'model')} on {listed(tables.evaluations['evaluation'])}"
    typer.echo(printable(f"Saved {held}. Use it with --pool {output}"), err=True)
