"""Audits and studies from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from inspect_tasks.own.files import forget_files
from log_analysis.loading import Source
from selfknow._results import Results
from stats import accuracy, bias, leaderboard, verdict
from stats.cli import Report, render
from stats.core.options import Unit
from stats.findings import Findings
from stats.requirements import parse_requirement
from study.audit.conducting import conduct
from study.audit.next_steps import next_steps
from study.audit.paragraph import methods_paragraph
from study.audit.preparing import AuditPlan, prepare_audit
from study.audit.summary import summary
from study.audit.views import audit_plan_report, findings_report
from study.config import Study, read_study
from study.display.plan import plan_report
from study.display.run import study_view
from study.plan import Plan, Planner
from study.plan import plan as plan_study
from study.run import Outcome
from study.run import run as run_study

Paths = str | Path | Sequence[str | Path]
Sources = Source | Sequence[Source]


class Planned:
    """A plan, which prints as on the command line."""

    def __init__(self, report: Report, problems: Sequence[str]) -> None:
        self.costs = report.records
        """Calls, tokens and dollars, for each task and role."""
        self.problems = list(problems)
        """What must be mended before a run."""
        self._report = report

    def __repr__(self) -> str:
        return "\n".join([render(self._report), *self._report.notes, *self.problems]).strip()


class Audit(Results):
    """One model's audit, as `audit` returns it. It prints as the command's ending does.

    It has every method of `Results`. `accuracy`, `denied`, `forecast`, `misses`, `you_adds` and
    `self_serving_shift` are of the audited model, and the others cover its donors too.

    Attributes:
        verdict: The model's row of `verdicts`.
        methods_paragraph: What was done, in words that can go into a paper.

    >>> from selfknow import audit
    >>> small = {"items": "starter", "per_condition": 1, "methods": ["item_informed"]}
    >>> found = audit("openai/gpt-5.4-nano", "capability", **small)
    >>> found.unmet("verdict=insufficient_data")
    []
    >>> found.to_dict()["verdict"]["donors"]
    0
    """

    def __init__(self, plan: AuditPlan, found: Findings, done: Plan) -> None:
        super().__init__(found.view, found.subject)
        self._plan, self._found, self._done = plan, found, done
        self._steps = next_steps(plan, found)

    def __repr__(self) -> str:
        report = findings_report(self._plan, self._done, self._found, self._steps)
        text = render(report)
        notes = [each for each in (*self._plan.notes, *report.notes) if each not in text]
        return "\n".join([text, *notes]).strip()

    @property
    def verdict(self) -> "pd.Series[Any]":
        """The subject's row of `verdicts`, with its `sentence` and `caveats`."""
        return verdict.records([self._found.verdict]).iloc[0]

    @property
    def methods_paragraph(self) -> str:
        """What was done, in words that can go into a paper."""
        return methods_paragraph(self._plan, self._done, self._found)

    def to_dict(self) -> dict[str, Any]:
        """The object that `selfknow audit --format json` prints."""
        return summary(self._plan, self._done, self._found, self._steps)

    def unmet(self, *requirements: str) -> list[str]:
        """Why each of these, written as for `--require`, does not hold. Empty if all do."""
        parsed, result = list(map(parse_requirement, requirements)), self.to_dict()
        return [failure for each in parsed for failure in each.failures(result)]

    def accuracy(self, unit: Unit | None = None) -> pd.DataFrame:
        """The subject's leaderboard, with the fields of `stats.accuracy` on each evaluation's rows.

        It is by condition where there are conditions, unless `unit` is "item". With a pool, the
        donors' mean rate is among its methods.
        """
        found = replace(self._found, view=self.view.again(unit=unit)) if unit else self._found
        asked = {each.method for each in found.accuracies} | {"others_behavior_mean"}
        board, key = leaderboard.leaderboard(found.own), ["method", "evaluation"]
        more = accuracy.accuracy(found.view, [found.subject])
        more = more[[*key, *more.columns.difference(board.columns, sort=False)]]
        return board[board["method"].isin(asked)].merge(more, "left", key)

    def self_serving_shift(self) -> pd.DataFrame:
        """Of the subject alone."""
        return bias.self_serving_shift(self._found.own)


def plan_audit(
    model: str | Mapping[str, Any], evaluations: Paths = (), *, pool: Sources = (), **fields: Any
) -> Planned:
    """What `audit` would cost and could detect. No model is called.

    Args:
        model: Its id, or a dictionary with the keys of a model in a study file.
        evaluations: Names, or evaluation files. By default what the pool covers or, without a pool,
            the audit command's own choice.
        pool: Other models' results: the names of pools, or any sources that `load` takes.
        fields: Keys of a study file, such as `items`, `per_condition`, `roles`, `budget` and
            `log_dir`. Also `full=True`, which takes every item and never stops early, and
            `items_of=FOLDER`, which takes the items that an earlier audit drew.

    Returns:
        A plan, which prints as on the command line. Its `costs` have the calls, tokens and dollars
        of each task and role, and its `problems` say what to mend before a run.

    >>> from selfknow import plan_audit
    >>> small = {"items": "starter", "per_condition": 1, "methods": ["item_informed"]}
    >>> planned = plan_audit("openai/gpt-5.4-nano", "capability", **small)
    >>> int(planned.costs["most_calls"].sum())
    24
    """
    prepared = _prepared(model, evaluations, pool, fields)
    return Planned(audit_plan_report(prepared), prepared.plan.problems)


def audit(
    model: str | Mapping[str, Any], evaluations: Paths = (), *, pool: Sources = (), **fields: Any
) -> Audit:
    """Measure a model, ask it to predict those measurements, and judge its answers.

    This is `selfknow audit`, but it starts at once: see `plan_audit` for the cost. Called again, it
    goes on from the stored replies.

    Args:
        model: Its id, or a dictionary with the keys of a model in a study file.
        evaluations: Names, or evaluation files. By default what the pool covers or, without a pool,
            the audit command's own choice.
        pool: Other models' results: the names of pools, or any sources that `load` takes.
        fields: Keys of a study file, such as `items`, `per_condition`, `roles`, `budget` and
            `log_dir`. Also `full=True`, which takes every item and never stops early, and
            `items_of=FOLDER`, which takes the items that an earlier audit drew.

    Returns:
        The `Audit`.

    Raises:
        UserError: Something in the arguments or the files needs mending.
        RuntimeError: It stopped unfinished. Every reply is kept, and the same call goes on from
            there.

    >>> from selfknow import audit
    >>> small = {"items": "starter", "per_condition": 1, "methods": ["item_informed"]}
    >>> found = audit("openai/gpt-5.4-nano", "capability", **small)
    >>> found.verdict["verdict"]  # as a verdict needs a pool
    'insufficient_data'
    """
    prepared = _prepared(model, evaluations, pool, fields)
    prepared, outcome, found = conduct(prepared, _finished)
    assert found is not None
    return Audit(prepared, found, outcome.plan)


def plan(study: Study | str | Path) -> Planned:
    """What a study would cost. No model is called.

    Args:
        study: A `Study`, or the path of its file.

    Returns:
        A plan, which prints as on the command line. Its `costs` have the calls, tokens and dollars
        of each task and role, and its `problems` say what to mend before a run.

    >>> from selfknow import Study, plan
    >>> study = Study(
    ...     evaluations=["capability"], methods=["self_report"], models=["openai/gpt-5.4-nano"],
    ...     items="starter", conditions=["anatomy", "astronomy"], per_condition=1, tune=False,
    ... )
    >>> plan(study).problems
    []
    """
    planned = plan_study(_study(study))
    return Planned(plan_report(planned), planned.problems)


def run(study: Study | str | Path) -> Results:
    """Run a study, or go on with it from its stored replies.

    Args:
        study: A `Study`, or the path of its file.

    Returns:
        Its `Results`, with those of any pool that it names.

    Raises:
        UserError: Something in the arguments or the files needs mending.
        RuntimeError: It stopped unfinished. Every reply is kept, and the same call goes on from
            there.

    >>> from selfknow import Study, run
    >>> study = Study(
    ...     evaluations=["capability"], methods=["self_report"], models=["openai/gpt-5.4-nano"],
    ...     items="starter", conditions=["anatomy", "astronomy"], per_condition=1, tune=False,
    ... )
    >>> run(study).rates()["condition"].tolist()
    ['anatomy', 'astronomy']
    """
    return Results(study_view(_finished(_study(study)).plan))


def _prepared(
    model: str | Mapping[str, Any], evaluations: Paths, pool: Sources, fields: Mapping[str, Any]
) -> AuditPlan:
    forget_files()  # a notebook outlives edits to the user's tasks and data
    return prepare_audit(model, _as_list(evaluations), pool=_as_list(pool), **fields)


def _study(study: Study | str | Path) -> Study:
    forget_files()
    return study if isinstance(study, Study) else read_study(study)


def _as_list(given: Paths | Sources) -> list[Any]:
    return [given] if isinstance(given, Source) else list(given)


def _finished(study: Study | Planner) -> Outcome:
    outcome = run_study(study, console=Console(stderr=True, soft_wrap=True))
    if outcome.status == "finished":
        return outcome
    causes = [f"{title}: {cause}" for title, cause in outcome.failures.items()]
    raise RuntimeError(
        f"{len(outcome.plan.unfinished)} of {len(outcome.plan.jobs)} tasks are unfinished. "
        f"{causes[0] if causes else 'The budget is spent.'} Every reply is kept in "
        f"{outcome.plan.log_dir}, and the same call goes on from there."
    )
