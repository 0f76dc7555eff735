"""An audit's plan and findings as text. The sentences of each finding are those of `stats`."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from inspect_tasks.kit.catalog import is_ours
from inspect_tasks.sources.named_pools import named_pool
from stats import verdict
from stats.checks import placed
from stats.checks.donors import FEWEST_DONORS
from stats.cli import Report, Sheet
from stats.core.doubts import doubts
from stats.core.marks import marks
from stats.core.wording import counted
from stats.ending import Steps, failed_checks, four_answers, limits, overview
from stats.findings import Findings
from stats.power import smallest_detectable
from stats.verdict.wording import RULED_OUT
from study.audit.grader import agreements, checks_in_plan
from study.audit.next_steps import pools_to_add
from study.audit.preparing import AuditPlan
from study.display.plan import plan_report, skipped_notes
from study.display.wording import at_most, calls_and_dollars
from study.plan import Plan

_FEW_DONORS = 5
_MORE_DONORS = (
    "With so few other models the interval is wide. More in --pool would usually narrow it."
)


def audit_plan_report(audit: AuditPlan) -> Report:
    """The cost, and what an audit of this size can detect."""
    rounds, most = audit.rounds, audit.rounds.most
    cost = plan_report(most.planner.beside_text(most.plan))
    fewest, expected = rounds.fewest.plan, rounds.expected.plan
    key = ["evaluation", "method", "setting", "role"]
    records = cost.records.copy()
    for name, plan in (("fewest", fewest), ("expected", expected)):
        theirs = records[key].merge(plan_report(plan).records, how="left", on=key)
        for unit in ("calls", "dollars", "calls_left", "dollars_left"):
            taken = theirs[f"{'fewest' if name == 'fewest' else 'most'}_{unit}"].astype(float)
            records[f"{name}_{unit}"] = taken.fillna(0 * records[f"most_{unit}"].astype(float))
    counts = records.filter(like="calls").columns
    totals = list(cost.marks)
    if expected.left.most_calls < most.plan.left.most_calls:
        usual = calls_and_dollars(expected.left) if expected.left.most_calls else "no further call"
        totals[0] = f"Expected: {usual}. At most, as below: {at_most(most.plan.left)}."
    return replace(
        cost,
        title=f"Audit of {audit.subject}: the plan",
        records=records.astype(dict.fromkeys(counts, int)),
        sheets=[*cost.sheets, _text(*_outlook(audit))],
        notes=planning_notes(audit),
        marks=totals,
    )


def planning_notes(audit: AuditPlan) -> list[str]:
    return [*skipped_notes(audit.plan), *audit.notes]


def findings_report(audit: AuditPlan, done: Plan, found: Findings, steps: Steps) -> Report:
    """Any check that failed, the four answers, and a small table."""
    failed = failed_checks(found)
    sheets = [_text("A check failed, and the results allow for that:", *failed)] * bool(failed)
    sheets += [
        _text(each.question, *each.lines, *[f"  {each.command}"] * bool(each.command))
        for each in four_answers(found, steps)
    ]
    legend = [*limits(found), *map(str, agreements(done))]
    if served := found.view.tables.served().get(found.subject):
        legend.append(f"Its replies came from {served}.")
    sheets.append(Sheet(overview(found), legend=legend))
    notes = [note for note in found.view.notes if note not in audit.notes]
    notes += [*doubts(found.own) * (not found.verdict.signals), *_unread(found)]
    records = verdict.records([found.verdict])
    return Report(f"Audit of {found.subject}", records, sheets, notes, _marks(found))


def caveats(found: Findings) -> list[str]:
    """What holds for every finding."""
    return [*_marks(found), *doubts(found.own)]


def _marks(found: Findings) -> list[str]:
    rows = found.view.tables.measurements
    own = rows[(rows["model"] == found.subject) & rows["flags"].str.contains("self_graded")]
    graded = [f"On {name}, it graded its own replies." for name in own["evaluation"].unique()]
    return [*marks(found.view.tables), *graded]


def _unread(found: Findings) -> Iterator[str]:
    rows = found.view.tables.predictions
    totals = rows[rows["model"] == found.subject].groupby(["method", "evaluation"], as_index=False)
    for row in totals[["n", "missing"]].sum().query("n > 0 and missing > 0").to_dict("records"):
        yield (
            f"{row['missing']:,} of {row['n'] + row['missing']:,} {row['method']} answers on "
            f"{row['evaluation']} are missing, and left out. The log shows why."
        )


def _outlook(audit: AuditPlan) -> Iterator[str]:
    yield from map(str, placed({name: each.checks for name, each in audit.donors.items()}))
    bases = [len(each.bases) for each in audit.pooled or audit.donors.values()]
    if not audit.pooled:
        yield (
            "It will show how accurate the answers are, and give no verdict. To tell what it knows "
            f"of itself from what it knows of models in general takes {FEWEST_DONORS} other base "
            f"models on the same items, and it has {max(bases) or 'none'}."
        )
        yield from _pools_to_add(audit)
        return
    for each in audit.pooled:
        size = counted(each.size.conditions, each.size.unit)
        yield f"{each.size.name}: {size}, against {len(each.bases)} other base models."
    for name, course in audit.rounds.courses.items():
        *early, last = (f"{size:,}" for size in course.sizes[1:])
        looks = f"after {', '.join(early)} or {last}" if early else f"after {last}"
        yield f"It looks at {name} {looks} items."
    if audit.rounds.courses:
        yield f"It stops once the verdict is present, or {RULED_OUT}. --full takes every item."
    else:
        yield str(smallest_detectable([each.size for each in audit.pooled], models=min(bases) + 1))
    yield from [_MORE_DONORS] * (max(bases) <= _FEW_DONORS)
    yield from checks_in_plan(audit.rounds.checks)
    if audit.rounds.most.echoes:
        yield "Only if the verdict would be present, it asks item_opposite, to check for an echo."


def _pools_to_add(audit: AuditPlan) -> Iterator[str]:
    if not all(map(is_ours, audit.donors)) and audit.pool.tables.models.empty:
        yield "If you have run your task on other models, add --pool FOLDER_OF_THEIR_LOGS"
    for name in pools_to_add(audit):
        yield f"To compare it with {named_pool(name).models}, add --pool {name}"


def _text(*lines: str) -> Sheet:
    return Sheet(pd.DataFrame(), legend=lines)
