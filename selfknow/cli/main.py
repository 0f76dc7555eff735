"""Gather the subcommands."""

from importlib.metadata import version
from typing import Annotated

import typer

from protocol.errors import exit_on_user_error
from selfknow.cli.audit import audit
from selfknow.cli.finetune import finetune, probe
from selfknow.cli.importing import import_
from selfknow.cli.init import init
from selfknow.cli.pool import pool
from selfknow.cli.prompt import prompt
from selfknow.cli.quickstart import quickstart
from selfknow.cli.report import report
from selfknow.cli.study import freeze, plan, run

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


for command in (quickstart, plan, run, freeze, report, prompt, audit, init):
    app.command()(command)
app.command("import")(import_)
app.add_typer(pool, name="pool")
app.add_typer(finetune, name="finetune")
app.command()(probe)


def main() -> None:
    """Run the command line. A user's mistake ends in one message and status 2."""
    with exit_on_user_error():
        app()
