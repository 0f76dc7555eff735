"""`selfknow plan`, `run` and `freeze`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from selfknow.cli._options import KeepGoing, SameModel

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")]
LogDir = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="A folder or URL. By default logs/STUDY, beside the file."),
]


def plan(
    file: StudyFile,
    log_dir: LogDir = None,
    format: Annotated[
        Literal["table", "csv", "json", "markdown", "latex"],
        typer.Option(help="csv and json give one row per task and role."),
    ] = "table",
) -> None:
    """Check a study, and show its calls, tokens and dollars. Calls no model."""
    from study.config import read_study
    from study.display.plan import show_plan

    study = read_study(file, log_dir=log_dir)
    show_plan(study, format)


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
    keep_going: KeepGoing = False,
    same_model: SameModel = False,
) -> None:
    """Run a study, or go on with it, and show the leaderboard."""
    from study.config import read_study
    from study.display.run import run_to_results

    study = read_study(file, log_dir=log_dir)
    flags = {"keep_going": keep_going, "same_model": same_model}
    study = study.model_copy(update={name: True for name, given in flags.items() if given})
    run_to_results(study, workers=workers, scheduler=scheduler, allow_changes=allow_changes)


def freeze(file: StudyFile, log_dir: LogDir = None) -> None:
    """Record a study's tuned settings, claims and fingerprints, which opens its test split."""
    from study.config import read_study
    from study.display.run import show_freeze

    study = read_study(file, log_dir=log_dir)
    show_freeze(study)
