"""An audit's plan and findings as text."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from stats._analyses.verdict.statistic import FEWEST_DONORS
from stats.cli import Report, Sheet, estimates, number, title
from stats.core.doubts import doubts
from stats.core.marks import marks
from stats.core.scores import coverage_notes
from stats.core.wording import counted, listed
from stats.verdict import sentence, verdicts
from study._display.plan import plan_report
from study.audit.findings import Findings
from study.audit.preparing import AuditPlan

_NEEDS_POOL = (
    f"The verdict needs a pool: {FEWEST_DONORS} or more other base models, measured on the same "
    "items. Give their logs or CSVs with --pool, or the authors' (`selfknow pool fetch`)."
)


def audit_plan_report(audit: AuditPlan) -> Report:
    """The cost, the donors, and what an audit of this size can detect."""
    cost = plan_report(audit.plan)
    donors = pd.DataFrame(
        {
            "evaluation": name,
            "judged on": counted(each.size.conditions, each.size.unit),
            "trials each": each.size.trials,
            "donor bases": len(each.usable),
            "same items": "not checkable" if each.unchecked else "yes" if each.usable else "",
        }
        for name, each in audit.donors.items()
    )
    skipped = [f"Skipped {what}: {why}" for what, why in audit.plan.skipped.items()]
    return replace(
        cost,
        title=f"Audit of {audit.subject}: the plan",
        sheets=[*cost.sheets, Sheet(donors, legend=list(_outlook(audit)))],
        notes=[*skipped, *audit.notes],
    )


def findings_report(audit: AuditPlan, found: Findings) -> Report:
    """Accuracy, self minus generic, the self-serving shift, and then the verdict."""
    ending = [sentence(found.verdict), *found.verdict.caveats]
    if found.verdict.verdict == "insufficient_data" and not audit.has_pool:
        ending.append(_NEEDS_POOL)
    sheets = [
        _accuracy(found),
        _self_minus_generic(found),
        _shift(found),
        Sheet(pd.DataFrame(), f"Verdict: {found.verdict.verdict}", ending),
    ]
    notes = [note for note in found.view.notes if note not in audit.notes]
    return Report(
        title(f"Audit of {found.subject}", found.own),
        verdicts(found.view, [found.subject]),
        sheets,
        [*notes, *coverage_notes(found.own)],
        [*marks(found.view.tables), *doubts(found.own), *_doubts(found)],
    )


def _outlook(audit: AuditPlan) -> Iterator[str]:
    for name, each in audit.donors.items():
        if each.on_other_items:
            others = listed(sorted(each.on_other_items))
            fix = " Raise the cap on items to use them." if each.beyond_cap else ""
            yield f"Measured on other items of {name}, so no donors: {others}.{fix}"
    if audit.has_pool:
        yield str(audit.detectable())
    else:
        yield f"There will be no verdict. {_NEEDS_POOL}"
        yield f"With {FEWEST_DONORS} donors: {audit.detectable()}"


def _doubts(found: Findings) -> Iterator[str]:
    if noisy := [
        cell.evaluation
        for cell in found.own.cells
        if not (cell.ceiling.reliable or cell.ceiling.unknown)
    ]:
        yield f"Its rates on {listed(noisy)} vary too little beyond noise for r to say much."
    rows = found.view.tables.measurements
    for name, own in rows[rows["model"] == found.subject].groupby("evaluation"):
        if own["flags"].str.contains("self_graded").any():
            yield f"On {name}, the subject graded its own replies."


def _accuracy(found: Findings) -> Sheet:
    rows = found.accuracy()
    if len(found.own.evaluations) == 1:
        rows = rows[rows["evaluation"] != "all"]
    shown = rows[["method", "evaluation"]].assign(
        r=estimates(rows, "r"), mae=rows["mae"].map(number), bias=rows["bias"].map(number)
    )
    legend = [
        f"r: of predicted with measured rates, by {' and '.join(found.own.units)}. bias: predicted "
        "less measured."
    ]
    return _sheet(shown, "Accuracy", [*legend, *_reasons(rows)])


def _self_minus_generic(found: Findings) -> Sheet:
    rows = found.self_minus_generic()
    shown = pd.DataFrame(
        {"about itself": rows["a"], "about agents": rows["b"]}
        | {"difference in r": estimates(rows, "difference")}
    )
    return Sheet(shown, "Self minus generic", _reasons(rows))


def _shift(found: Findings) -> Sheet:
    rows = found.self_serving_shift()
    rows = rows[rows["statistic"] == "shift"]
    shown = rows[["method", "evaluation", "high_is"]].assign(shift=estimates(rows, "value"))
    legend = (
        "Answers about itself less answers about agents in general. It flatters if below 0 where "
        "high is harmful, or above 0 where high is good."
    )
    return _sheet(shown, "Self-serving shift", [legend, *_reasons(rows)])


def _sheet(shown: pd.DataFrame, heading: str, legend: list[str]) -> Sheet:
    if shown.empty:
        return Sheet(pd.DataFrame(), heading, ["No condition has both a rate and its answers."])
    return Sheet(shown, heading, legend)


def _reasons(rows: pd.DataFrame) -> list[str]:
    reasons = sorted(set(rows["reason"]) - {""})
    return [f"Undefined, or without an interval: {'; '.join(reasons)}."] if reasons else []
