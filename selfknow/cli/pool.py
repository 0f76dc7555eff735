"""`selfknow pool`."""

from pathlib import Path
from typing import Annotated

import typer

from study.audit.release import REPOSITORY, REVISION, fetch_release

pool = typer.Typer(no_args_is_help=True, help="Get other models' results, as donors for an audit.")


@pool.command()
def fetch(
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default in selfknow's cache.")
    ] = None,
    repository: Annotated[str, typer.Option(metavar="URL", help="Or a mirror.")] = REPOSITORY,
    revision: Annotated[str, typer.Option(metavar="COMMIT", help="Or another.")] = REVISION,
) -> None:
    """Clone the paper's released results, and print the folder to give to --pool."""
    typer.echo(fetch_release(to, repository=repository, revision=revision))
