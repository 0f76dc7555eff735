"""What `selfknow audit` does, from its options to its report."""

import sys
from pathlib import Path

import typer

from figures.report import REPORT_NAME, report_path, write_report
from protocol.errors import UserError
from protocol.files import write_text
from stats.cli import printable, show
from study._display.run import conclude, run_with_progress
from study._schedule.jobs import Stage
from study.audit.findings import findings
from study.audit.preparing import AuditPlan
from study.audit.views import audit_plan_report, findings_report


def run_audit(audit: AuditPlan, *, dry_run: bool, ask: bool, output: Path | None) -> None:
    """Show the plan, run it, and end with the findings. Exits unless the audit is finished."""
    report = report_path(output or Path(audit.plan.log_dir, audit.report_name))
    show(audit_plan_report(audit), "table")
    _require_runnable(audit)
    if dry_run:
        return
    if ask and audit.plan.left.most_calls and sys.stdin.isatty() and sys.stderr.isatty():
        typer.confirm("Run it?", default=True, abort=True, err=True)
    outcome = run_with_progress(audit.plan.study)
    # Findings on part of the audit would be quoted as those on all of it.
    logged = all(planned.stored.log for planned in outcome.plan.jobs)
    if logged:
        found = findings(audit, outcome.plan)
        typer.echo()
        show(findings_report(audit, found), "table")
        write_report(found.view, report, subject=found.subject)
        if not output:
            write_text(report.with_name(REPORT_NAME), report.read_text("utf-8"))
        typer.echo(printable(f"Report: {report}"), err=True)
    conclude(outcome)


def _require_runnable(audit: AuditPlan) -> None:
    """As for a study, but an absent role is named as an option: there is no file to add it to."""
    for job in (planned.job for planned in audit.plan.unfinished):
        for role in sorted(set(job.record.roles) - job.helpers.keys()):
            user = job.evaluation if job.stage is Stage.MEASURE else job.method
            raise UserError(f"{user} needs a {role}. Add --model-role {role}=PROVIDER/MODEL")
    audit.plan.require_runnable()
