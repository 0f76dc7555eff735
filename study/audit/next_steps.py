"""What would make an audit's answer firmer, as a command with its cost."""

import re
import shlex
from collections.abc import Iterator, Sequence

from inspect_tasks.sources.locate import STARTER
from inspect_tasks.sources.named_pools import named_pool, pool_names
from log_analysis import base_name
from stats.checks.donors import FEWEST_DONORS
from stats.checks.standing import BARS
from stats.core.wording import counted
from stats.ending import Steps
from stats.findings import Findings
from study._schedule.design import is_file
from study._schedule.jobs import MEASUREMENT
from study.audit.preparing import AuditPlan
from study.costs import total
from study.display.wording import calls_and_dollars

_NOT_TO_REPEAT = re.compile(r"^(-M|--system-prompt|--model-base-url|--items-of)|[{]|://")
"""The report repeats a command, so none that may hold a secret. --items-of rules out --full."""


def next_steps(audit: AuditPlan, found: Findings, typed: Sequence[str] = ()) -> Steps:
    """`typed` is the audit's own command line, if it had one."""
    sources = [audit.plan.study.log_dir, *audit.pool.sources]
    forecast = ["python", "-m", "stats.forecast", *sources, "--model", found.subject]
    denied = ["python", "-m", "stats.accuracy", sources[0], "--show", "denied"]
    items = [*forecast, "--show", "items"]
    return Steps(shlex.join(items), shlex.join(denied), *_firmer(audit, found, typed))


def _firmer(audit: AuditPlan, found: Findings, typed: Sequence[str]) -> tuple[str, str]:
    def again(words: str, *options: str) -> tuple[str, str]:
        if not typed or any(map(_NOT_TO_REPEAT.search, typed)):
            return f"{words}. Audit it again with {shlex.join(options)}.", ""
        return f"{words}:", shlex.join([*typed, *options])

    judged, model = found.verdict, audit.plan.study.models[0].id
    if audit.pooled and found.view.tables.evaluations["starter"].all():  # as in the quickstart
        name = next(x for x in pool_names() if named_pool(x).by_default and not named_pool(x).judge)
        words = f"Real items, against {named_pool(name).models}. It shows the cost first:"
        return words, shlex.join(["selfknow", "audit", "--model", model, "--pool", name])
    if judged.echo.is_clear:
        return "", ""
    if not audit.pooled and (pool := next(pools_to_add(audit), None)):
        return again(
            f"A verdict against {named_pool(pool).models}, whose results are free", "--pool", pool
        )
    if not audit.pooled:
        lacking = FEWEST_DONORS - min(len(each.bases) for each in audit.donors.values())
        return _more_models(audit, f"A verdict needs {counted(lacking, 'more model')}")
    if barred := [check for check in judged.deciding if check.code in BARS]:
        return _more_models(audit, barred[0].remedy.rstrip("."), barred[0].evaluations)
    if any(cell.drawn for cell in found.own.pool):
        rest = calls_and_dollars(audit.rounds.whole.plan().left)
        return again(f"Every item, for another {rest}", "--full")
    return _more_models(audit, "More models to compare it with")


def _more_models(audit: AuditPlan, why: str, on: Sequence[str] = ()) -> tuple[str, str]:
    jobs = [each for each in audit.rounds.whole.plan().jobs if each.job.method == MEASUREMENT]
    jobs.sort(key=lambda each: each.job.evaluation not in map(base_name, on))
    calls = total(cost for each in jobs[:1] for cost in each.whole.values()).most_calls
    job, folder = jobs[0].job, "other-models"
    if not calls:
        return f"{why}. Give their logs of the same task with --pool.", ""
    own = is_file(job.recipe.evaluation)
    task = "measure" if own else job.recipe.function.__name__
    arguments = {"evaluation": job.recipe.evaluation} if own else {}
    arguments |= {x: v for x, v in job.recipe.arguments.items() if v not in ("hub", "all")}
    words = ["inspect", "eval", f"inspect_tasks/{task}", "--model", "MODEL", "--log-dir", folder]
    for name, value in arguments.items():
        words += ["-T", f"{name}={','.join(value) if isinstance(value, list) else value}"]
    for role, helper in job.helpers.items():
        words += ["--model-role", f"{role}={helper.id}"]
    cost = f"Measuring one on {job.evaluation} takes {counted(calls, 'call')}"
    return f"{why}. {cost}; then add --pool {folder}:", shlex.join(words)


def pools_to_add(audit: AuditPlan) -> Iterator[str]:
    """The named pools that have these very items, and are not yet in use."""
    records = (each for job in audit.plan.jobs for each in job.job.record.evaluations)
    starter = {each.name: each.starter for each in records}
    for name in pool_names():
        pool = named_pool(name)
        fits = (x for x in pool.evaluations if starter.get(x) == (pool.items == STARTER))
        if not pool.rows and set(fits).difference(audit.pool.tables.evaluations["evaluation"]):
            yield name
