"""A plan as text for people, or as records for programs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

import pandas as pd

from stats.cli import Format, Report, Sheet, show
from stats.core.wording import listed
from study._folder.spend import Spend
from study._models import behaviour_key, reasons
from study._runner.budget import Allowance
from study._schedule.changes import refused
from study._schedule.jobs import Job, Stage
from study.config import Study
from study.costs import Cost, total
from study.display.wording import calls_and_dollars, calls_range, dollars, dollars_range, spending
from study.plan import Plan
from study.plan import plan as plan_study

_GROUPINGS: dict[str, Callable[[Job, str], str]] = {
    "evaluation": lambda job, role: job.evaluation,
    "method": lambda job, role: job.method,
    "model": lambda job, role: _caller(job, role),
}


def show_plan(study: Study, format: Format = "table") -> None:
    """Print the plan, and then refuse a study that could not run."""
    planned = plan_study(study)
    show(plan_report(planned), format)
    planned.require_runnable(keys=False)


def plan_report(plan: Plan) -> Report:
    """What is left to do, and then how that divides by evaluation, method and model."""
    title = f"Plan for {plan.log_dir} ({_phase(plan)})"
    sheet = Sheet(_parts(plan), legend=list(_caveats(plan)))
    return Report(title, _records(plan), [sheet], plan_notes(plan), list(_totals(plan)))


def plan_notes(plan: Plan) -> list[str]:
    notes = [*plan.notes, *skipped_notes(plan)]
    if strays := plan.stray_logs:
        notes.append(
            f"The folder holds logs of an earlier version of the study, which count in results "
            f"until they are replaced or moved away: {listed(strays)}."
        )
    return notes


def skipped_notes(plan: Plan) -> list[str]:
    skipped: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for what, why in plan.skipped.items():
        method, _, evaluation = what.partition(" on ")
        skipped[evaluation, why].append(method)
    return [
        f"Skipped {', '.join(methods)} on {evaluation}: {why}"
        for (evaluation, why), methods in skipped.items()
    ]


def _phase(plan: Plan) -> str:
    if not plan.lock.tunes:
        return "dev and test at once"
    return "frozen: dev and test" if plan.lock.frozen_at else "dev only, until it is frozen"


def _caller(job: Job, role: str) -> str:
    if role == "subject":
        return job.model_name
    return f"{role}: {job.helpers[role].id if role in job.helpers else 'not set'}"


def _parts(plan: Plan) -> pd.DataFrame:
    """A grouping with one group would only repeat the total."""
    rows = []
    for grouping, group_of in _GROUPINGS.items():
        costs: defaultdict[str, Cost] = defaultdict(Cost)
        for planned in plan.unfinished:
            for role, cost in planned.left.items():
                if cost.most_calls:
                    costs[group_of(planned.job, role)] += cost
        rows += [
            {
                "by": "" if number else grouping,
                "part": group,
                "calls": calls_range(cost),
                "tokens in": f"{cost.input_tokens:,}",
                "tokens out": f"{cost.output_tokens:,}",
                "dollars": dollars_range(cost),
            }
            for number, (group, cost) in enumerate(costs.items())
            if len(costs) > 1
        ]
    priced = plan.left.most_dollars > 0
    return pd.DataFrame(rows).drop(columns=[] if priced else ["dollars"], errors="ignore")


def _totals(plan: Plan) -> Iterator[str]:
    if plan.left.most_calls:
        yield f"To do: {calls_and_dollars(plan.left)}."
    else:
        yield "No call is needed." if plan.unfinished else "Every task is done."
    if plan.spent.calls:
        done = f", and {len(plan.jobs) - len(plan.unfinished)} of {len(plan.jobs)} tasks done"
        yield f"So far: {spending(plan.spent)}{done if plan.unfinished else ''}."
    if plan.after_freeze:
        test = total(cost for planned in plan.after_freeze for cost in planned.left.values())
        yield f"After the freeze, the test split adds {calls_and_dollars(test)}."


def _caveats(plan: Plan) -> Iterator[str]:
    if plan.left.most_calls:
        yield from _budget(plan)
        yield from _probabilities(plan)
        yield from _follow_ups(plan)
        yield from _reasoning(plan)
    for change in plan.changes:
        fate = "needs --allow-changes" if refused(plan.lock, [change]) else "results will say so"
        yield f"Differs from the freeze: {change}; {fate}."


def _probabilities(plan: Plan) -> Iterator[str]:
    if plan.calls_as_text:
        reading = [each for each in plan.unfinished if each.job.record.read == "probabilities"]
        calls = total(cost for each in reading for cost in each.whole.values()).most_calls
        saved = plan.calls_as_text - calls
        yield (
            f"Probabilities take {calls:,} calls of one token each, where text would take up to "
            f"{plan.calls_as_text:,}{f': {saved:,} calls saved' if saved > 0 else ''}."
        )
    texts = (each.job for each in plan.unfinished if each.job.record.read == "text")
    names = sorted({job.evaluation if job.stage is Stage.MEASURE else job.method for job in texts})
    if names and plan.study.read == "probabilities":
        yield f"Read as text all the same: {listed(names)}."


def _follow_ups(plan: Plan) -> Iterator[str]:
    left, spent = plan.left, plan.spent
    if left.most_follow_ups:
        more = f"at most {left.most_follow_ups:,} more calls"
        if first_calls := spent.calls - spent.follow_ups:
            likely = min(spent.follow_ups / first_calls * left.most_calls, left.most_follow_ups)
            more = f"about {likely:,.0f} more calls at the rate so far"
        yield f"A reply that cannot be read gets a follow-up turn: {more}."
    elif not plan.lock.follow_up and plan.study.follow_up is None and plan.study.read == "text":
        switch = "add --follow-up" if plan.study.is_audit else "set follow_up = true"
        yield (
            "This folder was begun without follow-up turns, so a reply that cannot be read is "
            f"drawn again. To ask for its final answer instead, {switch}."
        )


def _reasoning(plan: Plan) -> Iterator[str]:
    callers = (spec for planned in plan.unfinished for spec in planned.job.callers.values())
    unmeasured = set()
    for key, spec in {behaviour_key(spec): spec for spec in callers}.items():
        if tokens := round(plan.hidden_tokens.get(key, 0)):
            yield f"{spec.id} has reasoned for {tokens:,} tokens a reply, which this plan counts."
        elif reasons(spec) and key not in plan.hidden_tokens:
            unmeasured.add(spec.id)
    if unmeasured:
        yield (
            f"Hidden reasoning ({listed(sorted(unmeasured))}) is charged too, and can multiply "
            "the cost. It is counted once the first replies have shown how much there is."
        )


def _budget(plan: Plan) -> Iterator[str]:
    budget, left = plan.study.budget, plan.left
    limits = [] if budget.dollars is None else [dollars(budget.dollars)]
    limits += [] if budget.calls is None else [f"{budget.calls:,} calls"]
    if limits:
        covers = Allowance.left_of(budget, plan.spent).covers
        short = left.most_calls and not covers(Spend(left.most_calls, left.most_dollars))
        yield f"Budget: {' and '.join(limits)}{', which may end the run early' if short else ''}."


def _records(plan: Plan) -> pd.DataFrame:
    """One row per task and role."""
    return pd.DataFrame(
        {
            "model": planned.job.model_name,
            "evaluation": planned.job.evaluation,
            "method": planned.job.method,
            "setting": planned.job.record.setting,
            "split": planned.job.split,
            "role": role,
            "done": planned.done,
            **_fields(cost),
            **{f"{name}_left": v for name, v in _fields(planned.left.get(role, Cost())).items()},
        }
        for planned in plan.jobs
        for role, cost in planned.whole.items()
    )


def _fields(cost: Cost) -> dict[str, Any]:
    fields = asdict(cost)
    if fields.pop("unpriced_calls"):
        fields.update(fewest_dollars=None, most_dollars=None)
    return fields
