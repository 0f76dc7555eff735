"""Run an audit round by round, until its answer is known."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import typer

import log_analysis
from log_analysis import base_name
from selfknow.scorers.judged import GRADER_CHECK
from stats.checks import Code
from stats.cli import estimate, printable
from stats.core.view import prepare
from stats.findings import Findings
from study._schedule.jobs import MEASUREMENT
from study.audit import afterwards
from study.audit.course import Course
from study.audit.grader import require_agreement
from study.audit.preparing import AuditPlan
from study.audit.rounds import Rounds
from study.plan import Plan, Planner
from study.run import Outcome


def conduct(
    audit: AuditPlan,
    run: Callable[[Planner], Outcome],
    *,
    agree: Callable[[AuditPlan], None] = lambda _: None,
    relatives: bool = False,
) -> tuple[AuditPlan, Outcome, Findings | None]:
    """Have `run` do each round, and give the last. An audit that stops short has no findings."""
    found = None
    if audit.rounds.checks:
        agree(audit)
        audit.plan.require_runnable()
        if any(each.job.method == GRADER_CHECK for each in audit.plan.unfinished):
            typer.echo("Checking the grader on the pool's stored replies.", err=True)
        if (outcome := run(audit.rounds.checking)).status != "finished":
            return audit, outcome, None
        require_agreement(outcome.plan)
        audit = replace(audit, rounds=replace(audit.rounds))  # which plans afresh
    while True:
        agree(audit)
        for line in _progress(audit.rounds, found) if audit.plan.left.most_calls else ():
            typer.echo(printable(line), err=True)
        if audit.rounds.courses and not audit.plan.problems:
            with audit.planner.holding():
                audit.rounds.keep()
        outcome = run(audit.planner)
        lacking = {each.job.method for each in outcome.plan.jobs if not each.stored.log}
        # No verdict rests on what is asked afterwards, so a failure there does not withhold it.
        if lacking and not (outcome.status == "failed" and lacking <= {*afterwards.METHODS}):
            return audit, outcome, None
        if not (following := _drawn(audit.rounds, outcome.plan)):
            found = findings(audit, outcome.plan, relatives=relatives)
            following = _further(audit.rounds, found) or _controls(audit.rounds, found)
        if not following:
            return audit, outcome, found
        audit = replace(audit, rounds=following)


def findings(audit: AuditPlan, done: Plan, *, relatives: bool = False) -> Findings:
    """From the logs of this very audit: those of an earlier one in its folder never count."""
    logs = [f"{done.log_dir}/{job.stored.log.name}" for job in done.jobs if job.stored.log]
    audit.pool.keep()
    tables = audit.pool.beside_logs(logs, relatives=relatives)
    return Findings(audit.subject, prepare(tables, "all", "calibrated", cells="all"))


def _drawn(rounds: Rounds, done: Plan) -> Rounds | None:
    """After the first round, whose outcomes decide the order of the other items."""
    courses = {}
    for each in done.jobs:
        name, log = each.job.evaluation, each.stored.log
        course = rounds.courses.get(name)
        if log and course and not course.at and each.job.method == MEASUREMENT:
            rows = log_analysis.load([f"{done.log_dir}/{log.name}"]).outcomes
            rates = (rows["count"] / rows["n"]).groupby([rows["condition"], rows["item"]]).mean()
            items, donors = rounds.donors[name].items, rounds.donors[name].rates
            assert donors is not None
            courses[name] = Course.drawn(items, donors, dict(rates)).to(1)
    return rounds.moved(courses) if courses else None


def _further(rounds: Rounds, found: Findings) -> Rounds | None:
    settled = {base_name(name) for name, each in found.verdicts.items() if each.is_settled}
    courses = {
        name: each.to(each.at + 1)
        for name, each in rounds.courses.items()
        if name not in settled and each.at < each.last
    }
    return rounds.moved(courses) if courses else None


def _controls(rounds: Rounds, found: Findings) -> Rounds | None:
    """The echo comes first, as it may spare the other."""
    verdicts = [found.verdict, *found.verdicts.values()]
    rows = found.view.tables.answers
    rows = rows[(rows["model"] == found.subject) & (rows["method"] == found.method)]
    answered = {
        base_name(name): set(rows.loc[rows["evaluation"] == name, "sample"])
        for verdict in verdicts
        for check in verdict.checks
        if check.code == Code.ECHO_UNCHECKED
        for name in check.evaluations
    }
    if (asking := rounds.with_echo(answered)).echoes != rounds.echoes:
        return asking
    # The overall verdict counts only where no evaluation shows a signal by itself.
    showing = [each for each in verdicts if each.verdict == "present"]
    showing = [each for each in showing if len(each.signals) == 1] or showing
    present = {base_name(name) for each in showing for name in each.signals}
    courses = {
        name: each.to(each.at, controls=True)
        for name, each in rounds.courses.items()
        if name in present and each.controlled < each.at
    }
    return rounds.moved(courses) if courses else None


def _progress(rounds: Rounds, found: Findings | None) -> Iterator[str]:
    so_far = {base_name(name): x.r for name, x in found.verdicts.items()} if found else {}
    waiting = {each.job.evaluation for each in rounds.plan.unfinished}
    for name, course in rounds.courses.items():
        if name not in waiting:
            continue
        step = f"round {course.at + 1} of at most {len(course.rounds)}"
        if course.controlled or name in rounds.echoes:
            step = "the controls for a signal"
        line = f"{name}: {step}, on {course.sizes[course.at]:,} of {course.items:,} items."
        if name in so_far and so_far[name].lo <= so_far[name].hi:
            line += f" The signal so far is {estimate(*so_far[name])}."
        yield line
