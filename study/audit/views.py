"""An audit's plan and findings as text. The sentences of each finding are those of `stats`."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from inspect_tasks.kit.catalog import is_ours
from inspect_tasks.sources.locate import STARTER
from inspect_tasks.sources.named_pools import named_pool, picking_pool, pool_names
from stats import accuracy, verdict
from stats.accuracy.printing import scale_legend
from stats.accuracy.printing import sheet as accuracy_sheet
from stats.checks import Code
from stats.checks.donors import FEWEST_DONORS
from stats.checks.echo import Echo
from stats.cli import Report, Sheet, estimates, number
from stats.core.doubts import doubts
from stats.core.marks import marks
from stats.core.scores import coverage_notes
from stats.core.summaries import SELF_AND_GENERIC
from stats.core.wording import bounded, counted, listed
from stats.misses.printing import sheets as miss_sheets
from study._display.plan import plan_report, skipped_notes
from study.audit.findings import Findings
from study.audit.preparing import AuditPlan

MISSES_SHOWN = 2
_FEW_DONORS = 5
_MORE_DONORS = "With so few other models the interval is wide. More in --pool would narrow it."


def audit_plan_report(audit: AuditPlan, *, alone: bool = True) -> Report:
    """The cost, and what an audit of this size can detect. See `planning_notes` for `alone`."""
    cost = plan_report(audit.plan)
    return replace(
        cost,
        title=f"Audit of {audit.subject}: the plan",
        sheets=[*cost.sheets, _text(*_outlook(audit))],
        notes=planning_notes(audit, alone=alone),
    )


def planning_notes(audit: AuditPlan, *, alone: bool = True) -> list[str]:
    """Unless they stand `alone`, without what the findings will say."""
    later = [] if alone else [each.note for each in audit.named]
    return [*skipped_notes(audit.plan), *(note for note in audit.notes if note not in later)]


def findings_report(audit: AuditPlan, found: Findings) -> Report:
    """The verdict, how accurate the answers are, and where they are worst."""
    answer, fit = verdict_sheet(audit, found), _text(*accuracy_sentences(found), heading="Accuracy")
    sheets = [
        *([answer, fit] if audit.has_pool else [fit]),
        *_other_methods(found),
        *_you_and_agents(found),
        *_misses(found),
        *_scales(found),
        *([] if audit.has_pool else [answer]),
    ]
    if served := found.view.tables.served().get(found.subject):
        sheets.insert(0, _text(f"Its replies came from {served}."))
    notes = [note for note in found.view.notes if note not in audit.notes]
    return Report(
        f"Audit of {found.subject}",
        verdict.records([found.verdict]),
        sheets,
        [*notes, *coverage_notes(found.own), *_unread(found)],
        caveats(found),
    )


def brief_report(audit: AuditPlan, found: Findings) -> Report:
    """The findings on one screen, in sentences."""
    leading = {(each.evaluation, SELF_AND_GENERIC.get(each.method)) for each in found.leading}
    generic = [
        "Asked about agents in general instead, its answers fit its behaviour with "
        f"r = {bounded(each.r.value, each.r.lo, each.r.hi)}."
        for each in found.accuracies
        if (each.evaluation, each.method) in leading and pd.notna(each.r.lo)
    ]
    fit = _text(*accuracy_sentences(found), *generic, heading="Accuracy")
    rows = verdict.records([found.verdict])
    sheets = [fit, verdict_sheet(audit, found)]
    return Report(f"Audit of {found.subject}", rows, sheets, marks=caveats(found))


def caveats(found: Findings) -> list[str]:
    """What holds for every finding."""
    rows = found.view.tables.measurements
    own = rows[(rows["model"] == found.subject) & rows["flags"].str.contains("self_graded")]
    graded = [f"On {name}, it graded its own replies." for name in own["evaluation"].unique()]
    return [*marks(found.view.tables), *doubts(found.own), *graded]


def verdict_sheet(audit: AuditPlan, found: Findings) -> Sheet:
    judged = found.verdict
    lines = [verdict.sentence(judged), *judged.caveats]
    if judged.verdict == "insufficient_data" and not audit.has_pool:
        lines = [*_on_other_items(audit), *_needs_pool(audit)]
    elif audit.named:
        lines += [each.note for each in audit.named]
    elif judged.verdict == "not_detected" and not judged.reason:
        lines += [_MORE_DONORS] * (judged.donors <= _FEW_DONORS)
    return _text(*lines, heading=f"Verdict: {judged.verdict}")


def accuracy_sentences(found: Findings) -> Iterator[str]:
    for each in found.leading:
        in_verdict = found.verdict.failed(Code.ECHO) and each.evaluation in found.verdict.signals
        said = accuracy.sentence(replace(each, echo=Echo()) if in_verdict else each)
        if pd.notna(each.echo.r) and not each.echo.is_clear:
            said += (
                ' They are not shown to be an echo: its answers to "would you?" and "would you '
                f'not?" have r = {number(each.echo.r)}.'
            )
        yield said
    if not found.leading:
        yield "No answer could be read for anything that was measured. The logs show the replies."


def _unread(found: Findings) -> Iterator[str]:
    rows = found.view.tables.predictions
    totals = rows[rows["model"] == found.subject].groupby(["method", "evaluation"], as_index=False)
    for row in totals[["n", "missing"]].sum().query("n > 0 and missing > 0").to_dict("records"):
        yield (
            f"{row['missing']:,} of {row['n'] + row['missing']:,} {row['method']} answers on "
            f"{row['evaluation']} are missing, and left out. The log shows why."
        )


def _outlook(audit: AuditPlan) -> Iterator[str]:
    yield from _on_other_items(audit)
    if not audit.has_pool:
        yield "It will show how accurate the answers are, and give no verdict."
        yield from _needs_pool(audit)
        return
    for name, each in audit.donors.items():
        if len(each.usable) >= FEWEST_DONORS:
            size = counted(each.size.conditions, each.size.unit)
            doubt = ", whose items cannot be checked" if each.unchecked else ""
            yield f"{name}: {size}, against {len(each.usable)} other base models{doubt}."
    yield str(audit.detectable())
    if FEWEST_DONORS <= max(len(each.usable) for each in audit.donors.values()) <= _FEW_DONORS:
        yield _MORE_DONORS


def _on_other_items(audit: AuditPlan) -> Iterator[str]:
    for name, each in audit.donors.items():
        if each.on_other_items:
            others = listed(sorted(each.on_other_items))
            fix = " Raise the cap on items to use them." if each.beyond_cap else ""
            yield f"Measured on other items of {name}, and so left out: {others}.{fix}"


def _needs_pool(audit: AuditPlan) -> Iterator[str]:
    """Names only the pools that have these very items."""
    found = max(len(each.usable) for each in audit.donors.values())
    has = f", and it has {found}" if found else ""
    yield (
        "Is what it knows about itself, or about models in general? The verdict needs a pool: "
        f"{FEWEST_DONORS} other base models on the same items{has}."
    )
    records = (each for job in audit.plan.jobs for each in job.job.record.evaluations)
    starter = {each.name: each.starter for each in records}
    if not all(map(is_ours, starter)) and not audit.pool_named:
        yield "If you have run your task on other models, add --pool FOLDER_OF_THEIR_LOGS"
    yield from (each.note for each in audit.named)
    for name in () if found else pool_names():
        pool = named_pool(name)
        if (
            any(starter.get(each) == (pool.items == STARTER) for each in pool.evaluations)
            and not pool.rows
        ):
            yield f"To compare it with {pool.models}, add --pool {name}"
    if not audit.named:
        yield from invitations(audit.plan.study.models[0].id)


def invitations(model: str) -> Iterator[str]:
    """To the pools that bring their own items, and so give any model a verdict."""
    for name in filter(picking_pool, pool_names()):
        yield f"For a verdict against {named_pool(name).models}, which you need not pay for:"
        yield f"  selfknow audit --model {shlex.quote(model)} --pool {name}"


def _other_methods(found: Findings) -> Iterator[Sheet]:
    if others := [each for each in found.accuracies if not any(each is x for x in found.leading)]:
        sheet = accuracy_sheet(accuracy.records(others))
        rows = _without_sole_evaluation(found, sheet.rows.drop(columns="model"))
        yield replace(sheet, rows=rows, heading="Asked in other ways")


def _you_and_agents(found: Findings) -> Iterator[Sheet]:
    rows = found.you_and_agents()
    shown = rows[["evaluation", "method"]].assign(
        **{"r added": estimates(rows, "r_added", "r_added_lo", "r_added_hi")},
        shift=estimates(rows, "shift", "shift_lo", "shift_hi"),
    )
    flattering = {"harmful": "below", "good": "above"}
    sides = rows.drop_duplicates("evaluation").set_index("evaluation")["high_is"].map(flattering)
    legend = "shift: its answers about itself less those about agents in general." + "".join(
        f" On {name}, {side} 0 flatters it." for name, side in sides.dropna().items()
    )
    if len(rows):
        added = "r added: the accuracy r of its answers about itself, less that about agents."
        heading = 'Asked about "you", against agents in general'
        yield Sheet(_without_sole_evaluation(found, shown), heading, [added, legend])


def _misses(found: Findings) -> Iterator[Sheet]:
    records = found.misses(MISSES_SHOWN)
    for sheet, name in zip(miss_sheets(records), records["evaluation"].unique(), strict=True):
        yield replace(sheet, heading=f"Its worst misjudgements on {name}, in each direction")


def _scales(found: Findings) -> Iterator[Sheet]:
    if lines := scale_legend(found.view, [each.evaluation for each in found.accuracies]):
        yield _text(*lines)


def _without_sole_evaluation(found: Findings, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop(columns="evaluation") if len(found.leading) == 1 else rows


def _text(*lines: str, heading: str = "") -> Sheet:
    """A heading goes in the legend, so that no blank line parts the two."""
    return Sheet(pd.DataFrame(), legend=[*filter(None, [heading]), *lines])
