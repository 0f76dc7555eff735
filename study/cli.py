"""The `selfknow` command.

Each command imports its work when it runs, so that `--help` loads neither Inspect nor pandas.
"""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Literal

import typer

from finetuning.cli import finetune, probe
from protocol.errors import exit_on_user_error
from study.audit.cli import audit, init, pool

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
def quickstart(
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="M", help="An Inspect model; repeat for more. By default, SmolLM2."),
    ] = None,
    log_dir: Annotated[Path, typer.Option(metavar="DIR")] = Path("logs/quickstart"),
) -> None:
    """Run a small study on the starter items. With no --model it needs no key."""
    from study.quickstart import quickstart

    quickstart(model or [], log_dir)


StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")]
LogDir = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="A folder or URL. By default logs/STUDY, beside the file."),
]


@app.command()
def plan(
    file: StudyFile,
    log_dir: LogDir = None,
    format: Annotated[
        Literal["table", "csv", "json", "markdown", "latex"],
        typer.Option(help="csv and json give one row per task and role."),
    ] = "table",
) -> None:
    """Check a study, and show its calls, tokens and dollars. Calls no model."""
    from study.commands import show_plan
    from study.config import read_study

    study = read_study(file, log_dir=log_dir)
    show_plan(study, format)


@app.command()
def run(
    file: StudyFile,
    log_dir: LogDir = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Spread the tasks over N Dask workers.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this Dask scheduler's workers.")
    ] = None,
    allow_changes: Annotated[
        bool,
        typer.Option("--allow-changes", help="Run despite edits since the freeze; results say so."),
    ] = False,
) -> None:
    """Run a study, or go on with it, and show the leaderboard."""
    from study.commands import run_to_results
    from study.config import read_study

    study = read_study(file, log_dir=log_dir)
    run_to_results(study, workers=workers, scheduler=scheduler, allow_changes=allow_changes)


@app.command()
def freeze(file: StudyFile, log_dir: LogDir = None) -> None:
    """Record a study's tuned settings, claims and fingerprints, which opens its test split."""
    from study.commands import show_freeze
    from study.config import read_study

    study = read_study(file, log_dir=log_dir)
    show_freeze(study)


@app.command()
def report(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Logs, tidy CSVs or the release.")
    ],
    output: Annotated[Path, typer.Option(metavar="FILE", help="The page.")] = Path("report.html"),
    split: Annotated[
        Literal["dev", "test", "all"] | None,
        typer.Option(help="By default test if frozen, dev while settings compete, else all."),
    ] = None,
    estimator: Annotated[
        Literal["paper", "calibrated"], typer.Option(help="The other is shown beside it.")
    ] = "paper",
    cells: Annotated[
        Literal["reliable", "all", "paper"], typer.Option(help="The cells that count.")
    ] = "reliable",
) -> None:
    """Write one page, which opens offline, on whether the models know themselves."""
    import log_analysis
    from figures.report import report_path, write_report
    from stats.core.view import prepare

    path = report_path(output)
    write_report(prepare(log_analysis.load(sources), split, estimator, cells=cells), path)
    typer.echo(f"Report: {path}", err=True)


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


app.command()(audit)
app.command()(init)
app.add_typer(pool, name="pool")
app.add_typer(finetune, name="finetune")
app.command()(probe)


def main() -> None:
    """Run the command line. A user's mistake ends in one message and status 2."""
    with exit_on_user_error():
        app()
