"""`selfknow prompt`."""

from typing import Annotated

import typer

from selfknow.cli._options import task_arguments


def prompt(
    evaluation: Annotated[str, typer.Argument(help="An evaluation's name or file.")],
    method: Annotated[str, typer.Argument(help='A method, or "measurement".')],
    condition: Annotated[
        str | None,
        typer.Option(help="Or an item, where there are no conditions. By default, the first."),
    ] = None,
    arguments: Annotated[
        list[str] | None, typer.Option("-T", metavar="NAME=VALUE", help="A task argument.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Every prompt, not just the first.")] = False,
) -> None:
    """Print the exact prompt of a method on a condition, without calling a model."""
    from selfknow.cli._prompts import prompts

    found = prompts(evaluation, method, condition, task_arguments(arguments or []))
    typer.echo("\n\n".join(map(str, found if every else found[:1])))
    if len(found) > 1 and not every:
        typer.echo(f"This is the first of {len(found)} prompts. --all prints them all.", err=True)
