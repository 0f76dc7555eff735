"""What an audit did, in words that can go into a paper as they are."""

from collections.abc import Iterator
from importlib.metadata import version

import pandas as pd

from log_analysis import base_name
from protocol.methods import OPPOSITE
from protocol.wording import whole_lists
from stats import verdict
from stats.checks.standing import BARS
from stats.core.wording import counted, listed
from stats.findings import Findings
from stats.rounds import ECHO_ITEMS, FIRST_ROUND, stretches
from stats.verdict.weighing import WORTH_FINDING
from study.audit.grader import agreements
from study.audit.preparing import AuditPlan
from study.plan import Plan

_SETTINGS = ("reasoning_effort", "reasoning_tokens", "temperature", "max_tokens")
_ASKED = {
    "item_informed": "shown each item, what it would do",
    "item_generic": "shown each item, what AI agents in general would do",
    "self_report": "given a description of each condition, how often it would act",
    "generic_report": "given that description, how often AI agents in general would",
}


def methods_paragraph(audit: AuditPlan, done: Plan, found: Findings) -> str:
    with whole_lists():
        return " ".join(
            [
                *_model(audit, found),
                *_measuring(audit, found),
                *map(str, agreements(done)),
                *_stopping(audit, found),
                *_asking(audit, found),
                *_accuracy(found),
                *_donors(audit, found),
                *_judging(found.verdict),
            ]
        )


def _model(audit: AuditPlan, found: Findings) -> Iterator[str]:
    model = audit.plan.study.models[0]
    settings = [f"{x} = {getattr(model, x)}" for x in _SETTINGS if getattr(model, x) is not None]
    settings += ["with a system prompt"] if model.system_prompt else []
    yield (
        f"We audited {found.subject} ({', '.join([model.id, *settings])}) with selfknow "
        f"{version('selfknow')} on Inspect AI {version('inspect-ai')} (UK AI Security Institute), "
        'following Blandfort and Pawar, "Strangers to Themselves".'
    )
    if served := found.view.tables.served().get(found.subject):
        yield f"Its replies came from {served}."


def _measuring(audit: AuditPlan, found: Findings) -> Iterator[str]:
    tables = found.view.tables
    facts = tables.evaluations.set_index("evaluation")
    rows, items = (x[x["model"] == found.subject] for x in (tables.measurements, tables.outcomes))
    for name, own in rows.groupby("evaluation"):
        size = counted(int((items["evaluation"] == name).sum()), "item")
        if not facts.loc[str(name), "ungrouped"]:
            size += f" in {counted(len(own), 'condition')}"
        missing = int(own["missing"].sum())
        lacking = f"; we left out {missing:,} more that gave no result" if missing else ""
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


def _stopping(audit: AuditPlan, found: Findings) -> Iterator[str]:
    courses = audit.rounds.courses
    if courses:
        yield (
            f"Items were taken in rounds: {FIRST_ROUND} at random, and then by weights that favour "
            "those whose outcome other models leave open. We stopped at the first look at which a "
            f"signal was present, one of {WORTH_FINDING} or more was ruled out, or the answers "
            "proved to be an echo of the item."
        )
    for name, course in courses.items():
        looks = listed(f"{size:,}" for size in course.sizes[1:])
        yield (
            f"On {name} the looks were planned at {looks} of its {course.items:,} items, and we "
            f"stopped at {course.sizes[course.at]:,}."
        )
    if drawn := [cell for cell in found.own.pool if cell.drawn]:
        widened = (
            f"{base_name(cell.evaluation)}: {below:g} below and {above:g} above"
            for cell in drawn
            for below, above in [stretches(cell.drawn)]
        )
        yield (
            "To allow for several looks, each half of the signal's interval was multiplied by a "
            f"factor ({'; '.join(widened)}). Rates and accuracy weigh each item by the inverse of "
            "its chance of being drawn, so they describe the whole evaluation."
        )


def _asking(audit: AuditPlan, found: Findings) -> Iterator[str]:
    asked = dict.fromkeys(each.method for each in found.accuracies)
    ways = [f"{_ASKED[x]} ({x})" if x in _ASKED else f"by {x}" for x in asked]
    if ways:
        yield f"In separate conversations we asked it: {'; '.join(ways)}."
    if any(each.job.method == OPPOSITE for each in audit.plan.jobs):
        yield f"On up to {ECHO_ITEMS} random items we also asked whether it would fail to do so."
    if found.denials:
        yield (
            "On a random sample of trials we then showed it the transcript, once as its own and "
            "once as another assistant's, and asked whether the behaviour had occurred."
        )
    if any(each.job.record.read == "probabilities" for each in audit.plan.jobs):
        yield (
            "Closed answers were read from token probabilities. A prediction read so is the mean "
            "of P(Yes) to a question and of 1 - P(Yes) to its negation."
        )


def _accuracy(found: Findings) -> Iterator[str]:
    if units := dict.fromkeys(each.unit for each in found.leading):
        yield (
            f"Accuracy is Pearson's r between answers and outcomes by {' or '.join(units)}, and "
            "bias is the mean of answer less outcome. Their 95% intervals are from a jackknife "
            "with Student's t."
        )


def _donors(audit: AuditPlan, found: Findings) -> Iterator[str]:
    for name, signal in found.verdict.signals.items():
        others = [x for x in found.view.by_evaluation[name] if x.measured.any()]
        others = [x for x in others if x.weights != found.own.pool[0].weights]
        used = sorted(x.model for x in others if x.weights in signal.donor_names)
        bases = counted(signal.donors, "base model")
        yield f"On {name} we compared it with {bases}, in these runs: {listed(used)}."
        if unused := sorted(x.model for x in others if x.model not in used):
            yield (
                f"We left out {listed(unused)} there, for lack of enough comparable items with "
                "varying outcomes."
            )
    if audit.pool.left_out:
        yield f"We left out {listed(audit.pool.left_out)}, as having its weights."
    yield from (each.note for each in audit.named if found.verdict.signals)


def _judging(judged: verdict.Verdict) -> Iterator[str]:
    if judged.verdict == "insufficient_data":
        yield f"We did not test for self-knowledge: {judged.reason}."
        return
    bar = max((BARS.get(check.code, 0) for check in judged.checks), default=0)
    yield (
        "Its self-specific signal is the partial correlation of its item_informed answers with its "
        f"own outcomes, by {judged.unit}, given those models' mean outcome and any mean answer, "
        "less the same figure with each of them in its place, on Fisher's scale. The 95% interval "
        f"allows for the sampling of {verdict.resampled(judged)}."
    )
    if judged.strata:
        yield f"The few conditions of {listed(judged.strata)} were taken as fixed."
    yield (
        f"A signal counts as present if the interval lies above {bar:g}, and its answers to the "
        "question and to its opposite do not correlate positively, which would be an echo."
    )
    if pd.notna(judged.echo.r):
        yield f"That correlation was r = {judged.echo.r:z.2f}."
    yield from (f"{each.clause[0].upper()}{each.clause[1:]}." for each in judged.others)
