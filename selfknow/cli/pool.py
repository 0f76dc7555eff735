"""`selfknow pool`."""

from pathlib import Path
from typing import Annotated

import typer

from inspect_tasks.pools.paper import REPOSITORY, REVISION, fetch_release
from inspect_tasks.sources.named_pools import named_pool, pool_names
from protocol.errors import UserError

pool = typer.Typer(no_args_is_help=True, help="Get other models' results, as donors for an audit.")


@pool.command()
def fetch(
    name: Annotated[
        str, typer.Argument(metavar="[NAME]", help=f"One of {', '.join(pool_names())}.")
    ] = "paper",
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default in selfknow's cache.")
    ] = None,
    repository: Annotated[str, typer.Option(metavar="URL", help="A mirror of paper.")] = REPOSITORY,
    revision: Annotated[str, typer.Option(metavar="COMMIT", help="Another of paper.")] = REVISION,
) -> None:
    """Download a pool, and print where it is: a source for --pool or for any analysis."""
    if (repository, revision) == (REPOSITORY, REVISION):
        typer.echo(named_pool(name).fetch(to))
    elif name == "paper":
        typer.echo(fetch_release(to, repository=repository, revision=revision))
    else:
        raise UserError(f"--repository and --revision are for the pool paper, not for {name}.")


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
    note: Annotated[
        str, typer.Option(metavar="TEXT", help="What it holds, for results to repeat.")
    ] = "",
) -> None:
    """Save results as one small file that holds no transcript, prompt or path."""
    from log_analysis.pools import save_pool
    from protocol.wording import counted, listed
    from stats.cli import printable
    from study.pools import read_plain

    tables = save_pool(sources, output, read_plain(sources, evaluation or ()), note=note)
    for each in tables.notes:
        typer.echo(printable(f"Note: {each}"), err=True)
    held = f"{counted(len(tables.models), 'model')} on {listed(tables.evaluations['evaluation'])}"
    typer.echo(printable(f"Saved {held}. Use it with --pool {output}"), err=True)
