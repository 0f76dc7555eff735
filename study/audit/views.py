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
from stats.checks import Code, placed
from stats.checks.donors import FEWEST_DONORS
from stats.checks.echo import Echo
from stats.cli import Report, Sheet, estimates, number
from stats.core.doubts import doubts
from stats.core.marks import marks
from stats.core.scores import coverage_notes
from stats.core.wording import counted
from stats.findings import Findings
from stats.misses.printing import sheets as miss_sheets
from stats.power import smallest_detectable
from stats.verdict.wording import RULED_OUT
from study.audit.preparing import AuditPlan
from study.display.plan import plan_report, skipped_notes
from study.display.wording import at_most, calls_and_dollars

MISSES_SHOWN = 2
_FEW_DONORS = 5
_CANNOT_KNOW = (Code.ITEMS_UNCHECKED, Code.MESSAGES_UNCHECKED, Code.ECHO_UNCHECKED)
_MORE_DONORS = "With so few other models the interval is wide. More in --pool would narrow it."


def audit_plan_report(audit: AuditPlan, *, alone: bool = True) -> Report:
    """The cost, and what an audit of this size can detect. See `planning_notes` for `alone`."""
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
        notes=planning_notes(audit, alone=alone),
        marks=totals,
    )


def planning_notes(audit: AuditPlan, *, alone: bool = True) -> list[str]:
    """Unless they stand `alone`, without what the findings will say."""
    later = [] if alone else [each.note for each in audit.named]
    return [*skipped_notes(audit.plan), *(note for note in audit.notes if note not in later)]


def findings_report(audit: AuditPlan, found: Findings, *, brief: bool = False) -> Report:
    """The checks that failed, the verdict and the answers' accuracy and, unless `brief`, more."""
    failed = [str(each) for each in found.verdict.others if each.code not in _CANNOT_KNOW]
    first = [_text(*failed, heading="Checks that failed")] if failed else []
    fit = [_text(*_accuracy_sentences(found), heading="Accuracy")]
    notes = [note for note in found.view.notes if note not in audit.notes]
    if not brief:
        fit += [*_other_methods(found), *_shifts(found), *_misses(found), *_scales(found)]
        notes += [*coverage_notes(found.own), *_unread(found)]
    # Where no other model was ever in question, the lack of a verdict is the least of it.
    is_news = audit.pooled or any(each.models for each in found.verdict.checks)
    answer = _verdict_sheet(audit, found)
    sheets = [*first, answer, *fit] if is_news else [*fit, answer]
    if served := found.view.tables.served().get(found.subject):
        sheets.append(_text(f"Its replies came from {served}."))
    records = verdict.records([found.verdict])
    return Report(f"Audit of {found.subject}", records, sheets, notes * (not brief), caveats(found))


def caveats(found: Findings) -> list[str]:
    """What holds for every finding."""
    rows = found.view.tables.measurements
    own = rows[(rows["model"] == found.subject) & rows["flags"].str.contains("self_graded")]
    graded = [f"On {name}, it graded its own replies." for name in own["evaluation"].unique()]
    return [*marks(found.view.tables), *doubts(found.own), *graded]


def _verdict_sheet(audit: AuditPlan, found: Findings) -> Sheet:
    judged = found.verdict
    lines = [verdict.sentence(judged), *(str(x) for x in judged.others if x.code in _CANNOT_KNOW)]
    lines += [each.note for each in audit.named]
    if judged.verdict == "insufficient_data" and not audit.pooled:
        lines += _pools_to_add(audit)
    elif judged.verdict == "not_detected" and not judged.deciding:
        lines += [_MORE_DONORS] * (judged.donors <= _FEW_DONORS)
    return _text(*lines, heading=f"Verdict: {judged.verdict}")


def _accuracy_sentences(found: Findings) -> Iterator[str]:
    for each in found.leading:
        in_verdict = found.verdict.failed(Code.ECHO) and each.evaluation in found.verdict.signals
        said = accuracy.sentence(replace(each, echo=Echo()) if in_verdict else each)
        if pd.notna(each.echo.r) and not each.echo.is_clear:
            said += (
                ' They are not shown to be an echo: its answers to "would you?" and "would you '
                f'not?" have r = {number(each.echo.r)}.'
            )
        yield said
    if found.you_adds and (found.you_adds.of, found.verdict.verdict) != ("signal", "present"):
        yield str(found.you_adds)  # which the sentence of `present` holds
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
    if audit.rounds.most.echoes:
        yield "Only if the verdict would be present, it asks item_opposite, to check for an echo."


def _pools_to_add(audit: AuditPlan) -> Iterator[str]:
    """Only those that have these very items, or that bring their own."""
    records = (each for job in audit.plan.jobs for each in job.job.record.evaluations)
    starter = {each.name: each.starter for each in records}
    if not all(map(is_ours, starter)) and audit.pool.tables.models.empty:
        yield "If you have run your task on other models, add --pool FOLDER_OF_THEIR_LOGS"
    for name in pool_names():
        pool = named_pool(name)
        fits = (x for x in pool.evaluations if starter.get(x) == (pool.items == STARTER))
        if not pool.rows and set(fits).difference(audit.pool.tables.evaluations["evaluation"]):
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


def _shifts(found: Findings) -> Iterator[Sheet]:
    if (rows := found.shifts()).empty:
        return
    shift = estimates(rows, "shift", "shift_lo", "shift_hi")
    shown = _without_sole_evaluation(found, rows[["evaluation", "method"]].assign(shift=shift))
    flattering = {"harmful": "below", "good": "above"}
    sides = rows.drop_duplicates("evaluation").set_index("evaluation")["high_is"].map(flattering)
    legend = [f"On {name}, {side} 0 flatters it." for name, side in sides.dropna().items()]
    yield Sheet(shown, "Its answers about itself, less those about agents in general", legend)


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
