"""`selfknow audit`."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from inspect_tasks.sources.named_pools import pool_names
from selfknow.cli._options import (
    ExtraBody,
    KeepGoing,
    Many,
    SameModel,
    arguments_by_task,
    roles_of,
    task_arguments,
)


def _option(panel: str, metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


def audit(
    model: Annotated[str, typer.Option(metavar="PROVIDER/MODEL", help="As Inspect names it.")],
    evaluation: Annotated[
        Many,
        typer.Option(
            metavar="NAME_OR_FILE",
            help="May be repeated. By default what the pool covers.",
        ),
    ] = None,
    pool: Annotated[
        Many,
        typer.Option(
            metavar="SOURCE",
            help=f"Other models: {', '.join(pool_names())}, logs, CSVs or a .zip. May be repeated. "
            "With no evaluation either, every free pool that the audit can take.",
        ),
    ] = None,
    items: Annotated[
        str | None,
        typer.Option(help='"hub", "starter" or a local copy. By default the pool\'s.'),
    ] = None,
    read: Annotated[
        Literal["text", "probabilities"],
        typer.Option(help="Read replies as text, or by their tokens' probabilities."),
    ] = "text",
    log_dir: Annotated[
        str | None, typer.Option(metavar="DIR", help="By default logs/audit-MODEL.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The report. By default with the logs.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Stop after the plan.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Run without asking.")] = False,
    format: Annotated[
        Literal["table", "json"], typer.Option(help="json puts one object on stdout.")
    ] = "table",
    require: Annotated[
        Many,
        typer.Option(
            metavar="TEST", help="Exit with 4 unless it holds: verdict=present, 'bias_hi<0.1'."
        ),
    ] = None,
    keep_going: KeepGoing = False,
    same_model: SameModel = False,
    follow_up: Annotated[
        bool | None,
        typer.Option(help="Ask for an unreadable reply's final answer. On in a new folder."),
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Every item, with no early stop.", rich_help_panel="Size")
    ] = False,
    items_of: Annotated[
        str | None, _option("Size", "DIR", "The items that the audit in this folder drew.")
    ] = None,
    condition: Annotated[Many, _option("Size", "KEY", "Only these; may be repeated.")] = None,
    per_condition: Annotated[
        int | None,
        _option("Size", "N", "Cap on the items of each condition, or on all if there are none."),
    ] = None,
    arguments: Annotated[
        Many, _option("Size", "[TASK.]NAME=VALUE", "A task argument, such as runs=5.", "-T")
    ] = None,
    max_calls: Annotated[int | None, _option("Size", "N", "A budget in calls.")] = None,
    max_dollars: Annotated[float | None, _option("Size", "X", "A budget in dollars.")] = None,
    name: Annotated[str | None, _option("Model", "TEXT", "Its name in results.")] = None,
    weights: Annotated[str | None, _option("Model", "BASE", "Its base, if a finetune.")] = None,
    reasoning_effort: Annotated[str | None, _option("Model", "LEVEL", "none, low...")] = None,
    system_prompt: Annotated[str | None, _option("Model", "TEXT", "For every call.")] = None,
    temperature: Annotated[float | None, _option("Model", "X", "Replaces the protocol's.")] = None,
    max_tokens: Annotated[int | None, _option("Model", "N", "For each reply.")] = None,
    extra_body: ExtraBody = None,
    max_connections: Annotated[int | None, _option("Model", "N", "By default 50.")] = None,
    timeout: Annotated[int | None, _option("Model", "SECONDS", "For one whole request.")] = None,
    price: Annotated[
        tuple[float, float] | None, _option("Model", "INPUT OUTPUT", "Dollars per million tokens.")
    ] = None,
    model_base_url: Annotated[str | None, _option("Model", "URL", "Of its API.")] = None,
    model_args: Annotated[Many, _option("Model", "NAME=VALUE", "As in Inspect.", "-M")] = None,
    model_role: Annotated[Many, _option("Model", "ROLE=MODEL", "A helper: grader=...")] = None,
) -> None:
    """Audit one model: show the cost, measure it, ask it, and give the verdict and a report."""
    from stats.requirements import parse_requirement
    from study.audit.command import run_audit
    from study.audit.preparing import prepare_audit

    required = list(map(parse_requirement, require or ()))
    subject = _given(
        id=model,
        name=name,
        weights=weights,
        reasoning_effort=reasoning_effort,
        system_prompt=system_prompt,
        temperature=temperature,
        max_tokens=max_tokens,
        extra_body=extra_body,
        max_connections=max_connections,
        timeout=timeout,
        price=price and {"input": price[0], "output": price[1]},
        base_url=model_base_url,
        model_args=task_arguments(model_args or [], flag="-M"),
    )
    fields = _given(
        items=items,
        full=full,
        items_of=items_of,
        read=read,
        follow_up=follow_up,
        keep_going=keep_going,
        same_model=same_model,
        conditions=condition or None,
        per_condition=per_condition,
        arguments=arguments_by_task(arguments or []),
        roles=roles_of(model_role or []),
        budget=_given(calls=max_calls, dollars=max_dollars) or None,
    )
    prepared = prepare_audit(subject, evaluation or (), pool=pool or (), log_dir=log_dir, **fields)
    run_audit(
        prepared,
        dry_run=dry_run,
        ask=not yes,
        output=output,
        format=format,
        require=required,
        typed=["selfknow", *sys.argv[1:]] if sys.argv[1:2] == ["audit"] else [],
    )


def _given(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
