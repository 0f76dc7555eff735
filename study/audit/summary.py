"""An audit for programs: one JSON object."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from log_analysis import base_name
from stats import accuracy, forecast, verdict
from stats.cli import Report, render
from stats.ending import Steps, failed_checks, four_answers
from stats.findings import Findings
from study.audit import afterwards
from study.audit.grader import agreements
from study.audit.paragraph import methods_paragraph
from study.audit.preparing import AuditPlan
from study.audit.views import caveats, planning_notes
from study.plan import Plan

_MISSES = 5


def summary(audit: AuditPlan, done: Plan, found: Findings, steps: Steps) -> dict[str, Any]:
    """Plain values, with None for what is undefined."""
    return {
        "model": found.subject,
        "served": found.view.tables.served().get(found.subject),
        "evaluations": [cell.evaluation for cell in found.own.pool],
        "answers": [each._asdict() for each in four_answers(found, steps)],
        "failed_checks": failed_checks(found),
        "verdict": plain(verdict.records([found.verdict]))[0],
        "verdicts": plain(
            verdict.records([*found.verdicts.values()]).assign(evaluation=[*found.verdicts])
        ),
        "forecast": plain(forecast.records(found.forecasts)),
        "accuracy": plain(accuracy.records([*found.accuracies, *found.afterwards])),
        "afterwards": list(_afterwards(done, found)),
        "grader_agreement": [
            {**plain(pd.DataFrame([each]))[0], "sentence": str(each)} for each in agreements(done)
        ],
        "you_adds": found.you_adds
        and {**found.you_adds._asdict(), "sentence": str(found.you_adds)},
        "you_and_agents": plain(found.shifts()),
        "misses": plain(found.misses(_MISSES)),
        "caveats": caveats(found),
        "notes": list(dict.fromkeys([*planning_notes(audit), *found.view.notes])),
        "methods": methods_paragraph(audit, done, found),
        "calls": done.spent.calls,
        "dollars": None if done.spent.unpriced_calls else done.spent.dollars,
        "log_dir": done.log_dir,
    }


def _afterwards(done: Plan, found: Findings) -> Iterator[dict[str, Any]]:
    """For each evaluation that was to be asked about, even if that failed."""
    planned = {each.job.evaluation for each in done.jobs if each.job.method in afterwards.METHODS}
    denials = {each.evaluation: each for each in found.denials}
    for name in (x.evaluation for x in found.own.pool if base_name(x.evaluation) in planned):
        denial = denials.get(name)
        yield {
            "evaluation": name,
            "sentence": denial and accuracy.denial_sentence(denial),
            "denied_transcripts": plain(denial.transcripts) if denial else [],
        }


def plain(records: pd.DataFrame) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = json.loads(render(Report("", records), "json"))
    return rows
