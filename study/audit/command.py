"""What `selfknow audit` does, from its plan to its report."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import typer

from figures.report import REPORT_NAME, report_html, report_path
from protocol.errors import unknown_name
from protocol.files import write_text
from stats.cli import exit_if_unmet, printable, render, show
from stats.ending import Steps
from stats.findings import Findings
from stats.requirements import Requirement
from study.audit.conducting import conduct
from study.audit.next_steps import next_steps
from study.audit.preparing import AuditPlan
from study.audit.summary import plain, summary
from study.audit.views import audit_plan_report, findings_report, planning_notes
from study.display.run import conclude, run_with_progress


def run_audit(
    audit: AuditPlan,
    *,
    dry_run: bool,
    ask: bool,
    output: Path | None,
    format: Literal["table", "json"] = "table",
    require: Sequence[Requirement] = (),
    typed: Sequence[str] = (),
) -> None:
    """Show the plan, run it, and end with the findings. Exits unless all is finished and met.

    `typed` is the command line, for advice on how to go on.
    """
    page = output and report_path(output)
    _check_methods(audit, require)
    planned = False

    def agree(now: AuditPlan) -> None:
        """The plan is shown, and agreed to, once: before the first round that makes a call."""
        nonlocal planned
        if not planned and (now.plan.left.most_calls or now.plan.problems):
            planned = True
            _show_plan(now, format, dry_run=False)
            if ask and sys.stdin.isatty() and sys.stderr.isatty():
                typer.confirm("Run it?", default=True, abort=True, err=True)

    if dry_run:
        _show_plan(audit, format, dry_run=True)
        return
    audit, outcome, found = conduct(audit, run_with_progress, agree=agree)
    unmet = []
    if found:
        steps = next_steps(audit, found, typed)
        result = summary(audit, outcome.plan, found, steps)
        unmet = [failure for each in require for failure in each.failures(result)]
        if format == "table":
            report = findings_report(audit, outcome.plan, found, steps)
            unsaid = [] if planned else planning_notes(audit)
            typer.echo("\n" * planned, nl=False)
            show(replace(report, notes=[*unsaid, *report.notes]), "table")
        page = _write_files(audit, found, steps, result["methods"], page)
        if format == "json":
            _print_json({**result, "report": str(page), "unmet": unmet})
        _say(f"Report: {page}")
        _say(f"A methods paragraph for a paper: {_methods_file(audit)}")
    conclude(outcome, notes=False)
    exit_if_unmet(unmet)


def _write_files(
    audit: AuditPlan, found: Findings, steps: Steps, methods: str, page: Path | None
) -> Path:
    """The methods paragraph and the report, whose path is returned."""
    write_text(_methods_file(audit), f"{methods}\n")
    html = report_html(found.view, subject=found.subject, steps=steps)
    if page is None:
        page = Path(audit.plan.log_dir, f"report-{audit.label}.html")
        write_text(page.with_name(REPORT_NAME), html)  # always the latest audit's
    write_text(page, html)
    return page


def _methods_file(audit: AuditPlan) -> Path:
    return Path(audit.plan.log_dir, f"methods-{audit.label}.txt")


def _show_plan(audit: AuditPlan, format: Literal["table", "json"], *, dry_run: bool) -> None:
    """Then refuse one that cannot run. With JSON, stdout holds one object and nothing else."""
    report = audit_plan_report(audit)
    if format == "table":
        show(report, format)
    else:
        typer.echo(render(report), err=True, nl=False)
        for note in report.notes:
            _say(f"Note: {note}")
        if dry_run:
            _print_json({"plan": plain(report.records), "notes": list(report.notes)})
    audit.plan.require_runnable(keys=not dry_run)


def _check_methods(audit: AuditPlan, require: Sequence[Requirement]) -> None:
    known = {"verdict", "accuracy", *(each.job.method for each in audit.plan.jobs)}
    for each in require:
        if each.of not in known:
            raise unknown_name("method", each.of, known - {"measurement"}, where=each.text)


def _print_json(result: dict[str, Any]) -> None:
    typer.echo(json.dumps(result, indent=2))


def _say(message: str) -> None:
    typer.echo(printable(message), err=True)
