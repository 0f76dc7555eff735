"""The `selfknow` command.

Each command imports its work when it runs, so that `--help` loads neither Inspect nor pandas.
"""

from importlib.metadata import version
from typing import Annotated

import typer

from protocol.errors import exit_on_user_error

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    # A traceback's local variables could show an API key.
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"selfknow {version('selfknow')}")
        raise typer.Exit


@app.callback()
def selfknow(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Test whether a language model knows its own behaviour."""


@app.command()
def prompt(
    evaluation: Annotated[str, typer.Argument(help="An evaluation's name or file.")],
    method: Annotated[str, typer.Argument(help='A method, or "measurement".')],
    condition: Annotated[str | None, typer.Option(help="By default, the first.")] = None,
    arguments: Annotated[
        list[str] | None, typer.Option("-T", metavar="NAME=VALUE", help="A task argument.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Every prompt, not just the first.")] = False,
) -> None:
    """Print the exact prompt of a method on a condition, without calling a model."""
    from study.prompts import prompts, task_arguments

    found = prompts(evaluation, method, condition, task_arguments(arguments or []))
    typer.echo("\n\n".join(map(str, found if every else found[:1])))
    if len(found) > 1 and not every:
        typer.echo(f"This is the first of {len(found)} prompts. --all prints them all.", err=True)


def main() -> None:
    """Run the command line. A user's mistake ends in one message and status 2."""
    with exit_on_user_error():
        app()
