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


def main() -> None:
    """Run the command line. A user's mistake ends in one message and status 2."""
    with exit_on_user_error():
        app()
