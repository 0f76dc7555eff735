"""What `selfknow plan`, `run` and `freeze` print."""

import sys
from collections import defaultdict
from typing import Any, NoReturn

import pandas as pd
import typer
from rich.console import Console

import log_analysis
from stats import leaderboard
from stats.cli import Report, Sheet, of_view, printable, show
from stats.core.options import SplitChoice
from stats.core.view import View, prepare
from study._folder.storage import Storage
from study.config import Study
from study.display.plan import plan_notes
from study.display.wording import calls_and_dollars, spending
from study.freeze import freeze
from study.plan import Plan, Planner
from study.pools import pool_sources
from study.run import Outcome, run

FAILED, OUT_OF_BUDGET, INTERRUPTED = 1, 3, 130
"""Exit statuses. 2 is for a user's mistake."""

_MOST_CAUSES_SHOWN = 5


def run_to_results(study: Study, **options: Any) -> None:
    """Run with progress and end with the results. Exits unless the study is finished."""
    outcome = run_with_progress(study, **options)
    if any(planned.stored.log for planned in outcome.plan.jobs):
        show_results(outcome.plan)
    conclude(outcome)


def run_with_progress(study: Study | Planner, **options: Any) -> Outcome:
    """The options are those of `study.run.run`."""
    try:
        return run(study, console=Console(stderr=True, soft_wrap=True), **options)
    except KeyboardInterrupt:
        _exit(INTERRUPTED, "Interrupted. Every reply so far is kept: run it again to go on.")


def study_view(done: Plan) -> View:
    """A study's logs and its pool, on the split that it has reached."""
    study, lock = done.study, done.lock
    split: SplitChoice = "dev" if lock.tunes else "all"
    if any(planned.stored.log and planned.job.split == "test" for planned in done.jobs):
        split = "test"
    return prepare(log_analysis.load([done.log_dir, *pool_sources(study)]), split)


def show_results(done: Plan) -> None:
    """All that a run ends with."""
    view = study_view(done)
    show(of_view(leaderboard.report, view), "table")
    for model, served in view.tables.served().items():
        _say(f"The replies of {model} came from {served}.")
    _write_report(view, Storage(done.log_dir))


def _write_report(view: View, folder: Storage) -> None:
    from figures.report import REPORT_NAME, report_html  # plan and freeze need no Matplotlib

    with folder.explaining_errors():
        folder.write(REPORT_NAME, report_html(view).encode())
    _say(f"Report: {folder.address(REPORT_NAME)}")


def conclude(outcome: Outcome, *, notes: bool = True) -> None:
    """Say how a run ended and what comes next. Exits unless the study is finished."""
    done = outcome.plan
    for note in plan_notes(done) if notes else ():
        _say(f"Note: {note}")
    _say(f"Spent in all: {spending(done.spent)}. Logs: {done.log_dir}")
    left = f"{len(done.unfinished)} of {len(done.jobs)} tasks"
    if outcome.status == "out_of_budget":
        _exit(
            OUT_OF_BUDGET,
            f"Stopped at the budget with {left} unfinished ({calls_and_dollars(done.left)}). "
            f"Raise the budget{' (--max-calls, --max-dollars)' if done.study.is_audit else ''} and "
            "run it again to go on.",
        )
    if outcome.status == "failed":
        _say_causes(outcome)
        _exit(FAILED, f"Unfinished: {left}. The same command goes on from here.")
    if done.lock.tunes and not done.lock.frozen_at:
        _say("The dev split is finished. Next: `selfknow freeze`, then `selfknow run` for test.")


def show_freeze(study: Study) -> None:
    lock = freeze(study)
    settings = pd.DataFrame(
        [
            (evaluation, method, setting)
            for evaluation, methods in lock.settings.items()
            for method, setting in methods.items()
        ],
        columns=["evaluation", "method", "setting"],
    )
    legend = ["`selfknow run` now does the test split, with these settings alone."]
    notes = [f"Every result will say that {change}." for change in lock.changes]
    if lock.claims is None:
        notes.append('No claims were recorded. To add some, set claims = "FILE" and freeze again.')
    sheets = [Sheet(settings, legend=legend)]
    show(Report(f"Frozen at {lock.frozen_at}", settings, sheets, notes), "table")


def _say_causes(outcome: Outcome) -> None:
    titles: defaultdict[str, list[str]] = defaultdict(list)
    for title, cause in outcome.failures.items():
        titles[cause].append(title)
    for cause, (first, *others) in list(titles.items())[:_MOST_CAUSES_SHOWN]:
        _say(f"Failed: {first}{f' and {len(others)} more' if others else ''}. {cause}")


def _say(message: str) -> None:
    typer.echo(printable(message), err=True)


def _exit(status: int, message: str) -> NoReturn:
    _say(message)
    sys.exit(status)
