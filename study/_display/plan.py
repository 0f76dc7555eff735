"""A plan as text for people, or as records for programs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

import pandas as pd

from stats.cli import Format, Report, Sheet, show
from stats.core.wording import listed
from study._display.wording import calls_range, dollars, dollars_range, spent_dollars
from study._folder.spend import Spend
from study._models import reasons
from study._runner.budget import Allowance
from study._schedule.changes import refused
from study._schedule.jobs import Job
from study.config import Study
from study.costs import Cost, total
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
    planned.require_runnable()


def plan_report(plan: Plan) -> Report:
    """Calls, tokens and dollars by evaluation, by method and by model."""
    sheets = [Sheet(_table(plan, name)) for name in _GROUPINGS]
    sheets[-1] = Sheet(sheets[-1].rows, legend=list(_summary(plan)))
    title = f"Plan for {plan.log_dir} ({_phase(plan)})"
    return Report(title, _records(plan), sheets, plan_notes(plan))


def plan_notes(plan: Plan) -> list[str]:
    skipped: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for what, why in plan.skipped.items():
        method, _, evaluation = what.partition(" on ")
        skipped[evaluation, why].append(method)
    notes = [
        f"Skipped {', '.join(methods)} on {evaluation}: {why}"
        for (evaluation, why), methods in skipped.items()
    ]
    if strays := plan.stray_logs:
        notes.append(
            f"The folder holds logs of an earlier version of the study, which count in results "
            f"until they are replaced or moved away: {listed(strays)}."
        )
    return notes


def _phase(plan: Plan) -> str:
    if not plan.lock.tunes:
        return "dev and test at once"
    return "frozen: dev and test" if plan.lock.frozen_at else "dev only, until it is frozen"


def _caller(job: Job, role: str) -> str:
    if role == "subject":
        return job.model_name
    return f"{role}: {job.helpers[role].id if role in job.helpers else 'not set'}"


def _table(plan: Plan, grouping: str) -> pd.DataFrame:
    whole: defaultdict[str, Cost] = defaultdict(Cost)
    left: defaultdict[str, Cost] = defaultdict(Cost)
    for planned in plan.jobs:
        for role, cost in planned.whole.items():
            group = _GROUPINGS[grouping](planned.job, role)
            whole[group] += cost
            left[group] += planned.left.get(role, Cost())
    costs = [
        *((group, whole[group], left[group]) for group in whole),
        ("total", plan.whole, plan.left),
    ]
    begun = plan.left != plan.whole
    return pd.DataFrame(
        {
            grouping: group,
            "calls": calls_range(cost),
            "tokens in": f"{cost.input_tokens:,}",
            "tokens out": f"{cost.output_tokens:,}",
            "dollars": dollars_range(cost),
            **(
                {"calls left": calls_range(rest), "dollars left": dollars_range(rest)}
                if begun
                else {}
            ),
        }
        for group, cost, rest in costs
    )


def _summary(plan: Plan) -> Iterator[str]:
    done = len(plan.jobs) - len(plan.unfinished)
    yield (
        f"Done: {done} of {len(plan.jobs)} tasks. Spent so far: {plan.spent.calls:,} calls, "
        f"{spent_dollars(plan.spent)}."
    )
    if plan.after_freeze:
        test = total(cost for planned in plan.after_freeze for cost in planned.left.values())
        yield (
            f"After the freeze, the test split adds {calls_range(test)} calls "
            f"(dollars: {dollars_range(test)})."
        )
    yield from _budget(plan)
    yield "Calls leave out re-asks of unreadable replies. Tokens are estimated for the most calls."
    if any(reasons(spec) for planned in plan.jobs for spec in planned.job.callers.values()):
        yield "Hidden reasoning is charged too and is not estimated. It can multiply the cost."
    if plan.whole.unpriced_calls:
        yield "To set an unknown price, give the model price = { input = ..., output = ... }."
    for change in plan.changes:
        fate = "needs --allow-changes" if refused(plan.lock, [change]) else "results will say so"
        yield f"Differs from the freeze: {change}; {fate}."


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
