"""`selfknow init`."""

from pathlib import Path
from typing import Annotated

import typer

from selfknow.cli._options import Many, task_arguments


def init(
    source: Annotated[
        str,
        typer.Argument(
            help="An Inspect task's file or name, a log or a folder of logs, or a table."
        ),
    ],
    arguments: Annotated[
        Many, typer.Option("-T", metavar="NAME=VALUE", help="An argument of the task.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="By default named after the task.")
    ] = None,
    column: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="Holds a table's prompts. By default prompt, question or input."
        ),
    ] = "",
) -> None:
    """Look at your own evaluation, and write the file that makes it one of selfknow's."""
    from study.audit.starting import start_file

    start_file(source, task_arguments(arguments or []), output, column)
