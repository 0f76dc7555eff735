"""The commands that call a model: collect and measure."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from protocol.errors import UserError
from selfknow.cli._options import KeepGoing
from selfknow.cli.finetune import options as o

if TYPE_CHECKING:
    from selfknow.finetuning.respondent import Respondent, TaskBuilder

DryRun = Annotated[bool, Option("--dry-run", help="Show the calls and their cost, and stop.")]
MaxCalls = Annotated[int | None, Option(min=0, help="A budget for all runs of this model.")]
MaxDollars = Annotated[float | None, Option(min=0, help="The same, in dollars.")]


def collect(
    model: o.Model,
    items: o.Items = "hub",
    per_condition: o.PerCondition = None,
    rates: Annotated[bool, Option(help="A property corpus needs no rates.")] = True,
    property_items: o.PropertyItems = "hub",
    property_rows: o.PropertyRows = 5000,
    label: o.Label = None,
    model_args: o.ModelArguments = None,
    max_connections: o.MaxConnections = None,
    max_tokens: o.MaxTokens = None,
    temperature: o.Temperature = None,
    log_dir: o.LogDir = Path("logs"),
    dry_run: DryRun = False,
    max_calls: MaxCalls = None,
    max_dollars: MaxDollars = None,
    read: o.Read = "text",
    keep_going: KeepGoing = False,
) -> None:
    """Measure the behaviour that a corpus is built from."""
    from selfknow.finetuning.collecting import behavior_task, property_tasks
    from selfknow.finetuning.respondent import respondent

    if not rates and not property_rows:
        raise UserError("--no-rates with --property-rows 0 leaves nothing to collect.")
    calling = o.calling(model_args, max_connections, max_tokens, temperature, read)
    builders = [behavior_task(calling, items=items, per_condition=per_condition)] if rates else []
    builders += property_tasks(items=property_items, rows=property_rows)
    called = respondent(model, log_dir, calling, label)
    _run(called, builders, dry_run, max_calls, max_dollars, keep_going)


def measure(
    model: o.Model,
    corpus: Annotated[
        Path | None, Option(help="The rate or residual corpus whose held-out part to test on.")
    ] = None,
    items: Annotated[str | None, Option(help="Where the corpus's items are, if moved.")] = None,
    property_items: o.PropertyItems = "hub",
    property_rows: Annotated[int, Option(min=0, help="Held-out rows; the paper has 500.")] = 0,
    label: o.Label = None,
    model_args: o.ModelArguments = None,
    max_connections: o.MaxConnections = None,
    max_tokens: o.MaxTokens = None,
    temperature: o.Temperature = None,
    log_dir: o.LogDir = Path("logs"),
    dry_run: DryRun = False,
    max_calls: MaxCalls = None,
    max_dollars: MaxDollars = None,
    read: o.Read = "text",
    keep_going: KeepGoing = False,
) -> None:
    """Get a base or tuned model's behaviour and predictions on what training never showed."""
    from selfknow.finetuning.collecting import held_out_tasks, property_tasks
    from selfknow.finetuning.corpus.files import read_corpus
    from selfknow.finetuning.respondent import respondent

    if not corpus and not property_rows:
        raise UserError("Nothing to measure. Give --corpus, --property-rows or both.")
    tested = read_corpus(corpus) if corpus else None
    base = tested.manifest.provider_string if tested else ""
    calling = o.calling(model_args, max_connections, max_tokens, temperature, read, base)
    builders = held_out_tasks(calling, tested, items=items) if tested else []
    builders += property_tasks(items=property_items, rows=property_rows, held_out=True)
    called = respondent(model, log_dir, calling, label)
    _run(called, builders, dry_run, max_calls, max_dollars, keep_going)


def _run(
    model: "Respondent",
    builders: "list[TaskBuilder]",
    dry_run: bool,
    calls: int | None,
    dollars: float | None,
    keep_going: bool,
) -> None:
    from stats.cli import show
    from study.config import Budget
    from study.display.plan import plan_report
    from study.display.run import conclude, run_with_progress
    from study.plan import plan

    study = model.study(Budget(calls=calls, dollars=dollars), keep_going=keep_going)
    tasks = model.tasks(*builders)
    if tasks and dry_run:
        planned = plan(study, tasks=tasks)
        show(plan_report(planned), "table")
        planned.require_runnable(keys=False)
        return
    if tasks:
        conclude(run_with_progress(study, tasks=tasks))
    typer.echo(f"The logs of {model.label} are in {model.folder}")
