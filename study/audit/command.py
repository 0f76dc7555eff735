"""What `selfknow audit` does, from its plan to its report."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import typer

from figures.report import REPORT_NAME, report_html, report_path
from protocol.errors import UserError, unknown_name
from protocol.files import write_text
from stats.cli import Report, printable, render, show
from study._display.run import conclude, run_with_progress
from study._schedule.jobs import Stage
from study.audit.findings import Findings, findings
from study.audit.preparing import AuditPlan
from study.audit.requirements import UNMET, Requirement
from study.audit.summary import methods_paragraph, plain, summary
from study.audit.views import audit_plan_report, findings_report, planning_notes


def run_audit(
    audit: AuditPlan,
    *,
    dry_run: bool,
    ask: bool,
    output: Path | None,
    format: Literal["table", "json"] = "table",
    require: Sequence[Requirement] = (),
) -> None:
    """Show the plan, run it, and end with the findings. Exits unless all is finished and met."""
    page = output and report_path(output)
    _check_methods(audit, require)
    planned = bool(dry_run or audit.plan.left.most_calls or audit.plan.problems)
    if planned:
        _show_plan(audit_plan_report(audit, alone=dry_run), format, dry_run=dry_run)
    _require_runnable(audit, keys=not dry_run)
    if dry_run:
        return
    if ask and audit.plan.left.most_calls and sys.stdin.isatty() and sys.stderr.isatty():
        typer.confirm("Run it?", default=True, abort=True, err=True)
    outcome = run_with_progress(audit.plan.study)
    unmet = []
    # Findings on part of the audit would be quoted as those on all of it.
    if all(each.stored.log for each in outcome.plan.jobs):
        found = findings(audit, outcome.plan)
        result = summary(audit, outcome.plan, found)
        unmet = [failure for each in require for failure in each.failures(result)]
        if format == "table":
            report = findings_report(audit, found)
            unsaid = [] if planned else planning_notes(audit, alone=False)
            typer.echo("\n" * planned, nl=False)
            show(replace(report, notes=[*unsaid, *report.notes]), "table")
        page = write_files(audit, found, page)
        if format == "json":
            _print_json({**result, "report": str(page), "unmet": unmet})
        _say(f"Report: {page}")
        _say(f"A methods paragraph for a paper: {_methods_file(audit)}")
    conclude(outcome, notes=False)
    for failure in unmet:
        _say(f"Required: {failure}")
    if unmet:
        sys.exit(UNMET)


def write_files(audit: AuditPlan, found: Findings, page: Path | None = None) -> Path:
    """The methods paragraph and the report, whose path is returned."""
    write_text(_methods_file(audit), f"{methods_paragraph(audit, found)}\n")
    html = report_html(found.view, subject=found.subject)
    if page is None:
        page = Path(audit.plan.log_dir, f"report-{audit.label}.html")
        write_text(page.with_name(REPORT_NAME), html)  # always the latest audit's
    write_text(page, html)
    return page


def _methods_file(audit: AuditPlan) -> Path:
    return Path(audit.plan.log_dir, f"methods-{audit.label}.txt")


def _show_plan(report: Report, format: Literal["table", "json"], *, dry_run: bool) -> None:
    """With JSON, stdout holds one object and nothing else."""
    if format == "table":
        show(report, format)
        return
    typer.echo(render(report), err=True, nl=False)
    for note in report.notes:
        _say(f"Note: {note}")
    if dry_run:
        _print_json({"plan": plain(report.records), "notes": list(report.notes)})


def _check_methods(audit: AuditPlan, require: Sequence[Requirement]) -> None:
    known = {"verdict", "accuracy", *(each.job.method for each in audit.plan.jobs)}
    for each in require:
        if each.of not in known:
            raise unknown_name("method", each.of, known - {"measurement"}, where=each.text)


def _print_json(result: dict[str, Any]) -> None:
    typer.echo(json.dumps(result, indent=2))


def _say(message: str) -> None:
    typer.echo(printable(message), err=True)


def _require_runnable(audit: AuditPlan, *, keys: bool) -> None:
    """As for a study, but an absent role is named as an option: there is no file to add it to."""
    for job in (planned.job for planned in audit.plan.unfinished):
        for role in sorted(set(job.record.roles) - job.helpers.keys()):
            user = job.evaluation if job.stage is Stage.MEASURE else job.method
            raise UserError(f"{user} needs a {role}. Add --model-role {role}=PROVIDER/MODEL")
    audit.plan.require_runnable(keys=keys)
