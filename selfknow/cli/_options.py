"""Read the options that several subcommands share."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from protocol.errors import UserError
from study.config import DEFAULT

Many = list[str] | None
ExtraBody = Annotated[
    Any,
    typer.Option(
        parser=json.loads, metavar="JSON", help="Sent with each request.", rich_help_panel="Model"
    ),
]
SameModel = Annotated[
    bool,
    typer.Option(
        "--same-model", help="Go on though the model has another served name, address or weights."
    ),
]
KeepGoing = Annotated[
    bool, typer.Option("--keep-going", help="Go on with a task whose first trials gave no result.")
]


def task_arguments(given: Sequence[str], *, flag: str = "-T") -> dict[str, Any]:
    """Read `-T name=value` options just as `inspect eval` does."""
    from protocol.calling.inspect_internals import parse_cli_args

    arguments = {}
    for each in given:
        try:
            [(name, value)] = parse_cli_args([each]).items()
        except Exception:  # no equals sign, or a value that is not YAML
            raise UserError(f"Cannot read {flag} {each}. Write it as {flag} name=value.") from None
        arguments[name] = value
    return arguments


def arguments_by_task(given: Sequence[str]) -> dict[str, dict[str, Any]]:
    """`runs=5` is for every task that takes it, and `self_report.runs=5` for that one."""
    tables: dict[str, dict[str, Any]] = {}
    for each in given:
        key, equals, text = each.partition("=")
        task, _, name = key.rpartition(".")
        tables.setdefault(task or DEFAULT, {}).update(task_arguments([name + equals + text]))
    return tables


def roles_of(given: Sequence[str]) -> dict[str, str]:
    roles = {}
    for each in given:
        role, _, model = each.partition("=")
        if not model:
            raise UserError(f"Write --model-role {each} as ROLE=PROVIDER/MODEL.")
        roles[role] = model
    return roles
