"""Run an audit's rounds, and gather what they found."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from log_analysis import base_name
from protocol.methods import OPPOSITE
from stats.accuracy.measures import Accuracy, accuracy_of
from stats.bias import self_serving_shift
from stats.checks import Code
from stats.core.cells import Cell, split_label
from stats.core.choosing import finest
from stats.core.summaries import SELF_AND_GENERIC
from stats.core.view import View, prepare
from stats.misses import ranked
from stats.verdict import Verdict, verdict, you_adds
from stats.verdict.judging import SELF
from stats.verdict.you import YouAdds
from study.audit.echo import with_echo
from study.audit.preparing import AuditPlan
from study.plan import Plan
from study.run import Outcome


@dataclass(frozen=True, eq=False)
class Findings:
    """All figures are of the subject alone, calibrated, over all of its conditions."""

    subject: str
    view: View
    """The subject and its donors."""

    @cached_property
    def own(self) -> View:
        """The subject's cells."""
        cells = tuple(cell for cell in self.view.pool if cell.model == self.subject)
        return replace(self.view, pool=cells)

    @cached_property
    def verdict(self) -> Verdict:
        return verdict(self.view, self.subject)

    @cached_property
    def you_adds(self) -> YouAdds | None:
        return you_adds(self.view, self.verdict)

    @cached_property
    def accuracies(self) -> list[Accuracy]:
        """Of each method that was asked, by item where its answers are."""
        return [accuracy_of(*each) for each in self._answered]

    @property
    def leading(self) -> list[Accuracy]:
        """For each evaluation, that of the answers that the verdict judges, or else the first."""
        by_evaluation: dict[str, Accuracy] = {}
        for each in sorted(self.accuracies, key=lambda each: each.method != SELF):
            by_evaluation.setdefault(each.evaluation, each)
        return list(by_evaluation.values())

    def misses(self, top: int | None) -> pd.DataFrame:
        """The worst of the leading answers in each direction, by condition where there are any."""
        methods = {each.evaluation: each.method for each in self.leading}
        cells = [cell for cell in self.own.cells if cell.evaluation in methods]
        return ranked(self.view, [(cell, methods[cell.evaluation]) for cell in cells], top)

    def shifts(self) -> pd.DataFrame:
        """By evaluation and method: its answers about itself, less those about other agents."""
        rows = [
            (cell.evaluation, method, shift["high_is"], shift["value"], shift["lo"], shift["hi"])
            for view, cell, method in self._answered
            if method in SELF_AND_GENERIC
            for shift in self_serving_shift(replace(view, pool=(cell,))).to_dict("records")
            if (shift["statistic"], shift["method"], shift["evaluation"])
            == ("shift", method, cell.evaluation)
        ]
        columns = ["evaluation", "method", "high_is", "shift", "shift_lo", "shift_hi"]
        return pd.DataFrame(rows, columns=columns).dropna(subset="shift")

    @cached_property
    def _answered(self) -> list[tuple[View, Cell, str]]:
        """The opposite question is only a control."""
        asked = finest(self.view, [self.subject]) if self.subject in self.view.models else []
        return [each for each in asked if split_label(each[2])[0] != OPPOSITE]


def conduct(
    audit: AuditPlan, run: Callable[[AuditPlan], Outcome], *, relatives: bool = False
) -> tuple[Outcome, Findings | None]:
    """Have `run` do each round. An audit that stops short has no findings, lest they be quoted."""
    while True:
        outcome = run(audit)
        if not all(each.stored.log for each in outcome.plan.jobs):
            return outcome, None
        found = findings(audit, outcome.plan, relatives=relatives)
        if not (following := _next_round(audit, outcome.plan, found)):
            return outcome, found
        audit = following


def findings(audit: AuditPlan, done: Plan, *, relatives: bool = False) -> Findings:
    """From the logs of this very audit: those of an earlier one in its folder never count."""
    logs = [f"{done.log_dir}/{job.stored.log.name}" for job in done.jobs if job.stored.log]
    audit.pool.keep_plain()
    tables = audit.pool.beside_logs(logs, relatives=relatives)
    return Findings(audit.subject, prepare(tables, "all", "calibrated", cells="all"))


def _next_round(audit: AuditPlan, done: Plan, found: Findings) -> AuditPlan | None:
    checks = (each for each in found.verdict.checks if each.code == Code.ECHO_UNCHECKED)
    rows = found.view.tables.answers.query("model == @found.subject and method == @SELF")
    answered = {
        base_name(name): set(rows.loc[rows["evaluation"] == name, "sample"])
        for check in checks
        for name in check.evaluations
    }
    planner = with_echo(audit.planner, done, answered)
    if planner.parts == audit.planner.parts:
        return None
    return replace(audit, planner=planner, plan=planner.plan(), possible=[])
