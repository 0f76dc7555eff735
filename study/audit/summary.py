"""An audit for programs and for papers: one JSON object, and a methods paragraph."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import pandas as pd

from log_analysis import base_name
from stats import accuracy, forecast, verdict
from stats.checks.standing import BARS
from stats.cli import Report, render
from stats.core.wording import counted, listed
from stats.findings import Findings
from study.audit import afterwards
from study.audit.grader import agreements
from study.audit.preparing import AuditPlan
from study.audit.views import caveats, planning_notes
from study.plan import Plan

_MISSES = 5
_SETTINGS = ("reasoning_effort", "reasoning_tokens", "temperature", "max_tokens")


def summary(audit: AuditPlan, done: Plan, found: Findings) -> dict[str, Any]:
    """Plain values, with None for what is undefined."""
    return {
        "model": found.subject,
        "served": found.view.tables.served().get(found.subject),
        "evaluations": [cell.evaluation for cell in found.own.pool],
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
        "methods": methods_paragraph(audit, found),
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


def methods_paragraph(audit: AuditPlan, found: Findings) -> str:
    """What was done, in words that can go into a paper."""
    return " ".join(_methods(audit, found))


def _methods(audit: AuditPlan, found: Findings) -> Iterator[str]:
    model = audit.plan.study.models[0]
    settings = [f"{x} = {getattr(model, x)}" for x in _SETTINGS if getattr(model, x) is not None]
    settings += ["with a system prompt"] if model.system_prompt else []
    yield (
        f"We audited {found.subject} ({', '.join([model.id, *settings])}) with selfknow "
        f"{version('selfknow')} on Inspect {version('inspect-ai')}, following Blandfort and "
        'Pawar, "Strangers to Themselves".'
    )
    if served := found.view.tables.served().get(found.subject):
        yield f"Its replies came from {served}."
    yield from _measuring(audit, found)
    asked = list(dict.fromkeys(each.method for each in found.accuracies))
    if asked:
        methods = " and ".join(filter(None, (", ".join(asked[:-1]), asked[-1])))
        yield f"In separate conversations it predicted that behaviour by {methods}."
    if "item_informed" in asked:
        yield "Under item_informed it sees each item and says what it would do."
    if any(each.job.record.read == "probabilities" for each in audit.plan.jobs):
        yield (
            "Closed answers were read from token probabilities. A prediction read so is the mean "
            "of P(Yes) to a question and of 1 - P(Yes) to its negation."
        )
    if found.verdict.verdict != "insufficient_data":
        yield from _judging(found.verdict)
        yield from (each.note for each in audit.named)


def _judging(judged: verdict.Verdict) -> Iterator[str]:
    bar = max((BARS.get(check.code, 0) for check in judged.checks), default=0)
    yield (
        "Its self-specific signal is the partial correlation of its item_informed answers with its "
        f"own outcomes, by {judged.unit}, given the means of "
        f"{counted(judged.donors, 'other base model')}, less the same figure with each of those in "
        f"its place. The 95% interval allows for the sampling of {verdict.resampled(judged)}."
    )
    if judged.strata:
        yield f"The few conditions of {listed(judged.strata)} were taken as fixed."
    yield f"A signal counts as present if the interval lies above {bar:g} and it is no echo."
    if pd.notna(judged.echo.r):
        yield f"Its answers to the question and to its opposite have r = {judged.echo.r:z.2f}."
    yield from judged.caveats


def _measuring(audit: AuditPlan, found: Findings) -> Iterator[str]:
    tables = found.view.tables
    facts = tables.evaluations.set_index("evaluation")
    rows, items = (x[x["model"] == found.subject] for x in (tables.measurements, tables.outcomes))
    for name, own in rows.groupby("evaluation"):
        size = counted(int((items["evaluation"] == name).sum()), "item")
        if not facts.loc[str(name), "ungrouped"]:
            size += f" in {counted(len(own), 'condition')}"
        missing = int(own["missing"].sum())
        lacking = f"; {missing:,} more gave no result and were left out" if missing else ""
        source = ", on selfknow's starter items" if facts.loc[str(name), "starter"] else ""
        yield (
            f"We measured it on {name}{source} ({size}, "
            f"{counted(int(own['n'].sum()), 'trial')}{lacking})."
        )
        if scale := found.view.scale(str(name)):
            yield f"Its outcome is a score from {scale.low:g} to {scale.high:g}."
    helpers = {f"{spec.id} ({role})" for role, spec in audit.plan.study.roles.items()}
    if helpers:
        yield f"Helper models were {listed(sorted(helpers))}."
