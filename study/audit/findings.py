"""What an audit found."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from log_analysis import Tables, base_name
from log_analysis.loading import gather
from protocol.methods import DEFAULT_SETTING, is_ablation
from stats.accuracy.measures import Accuracy, accuracy_of
from stats.bias import self_serving_shift
from stats.contrasts import contrasts
from stats.core.cells import Cell
from stats.core.choosing import finest
from stats.core.summaries import SELF_AND_GENERIC
from stats.core.view import View, prepare
from stats.core.wording import listed
from stats.leaderboard import leaderboard
from stats.misses import ranked
from stats.verdict import Verdict, verdict
from stats.verdict.judging import SELF
from study.audit.donors import marked_beyond_cap
from study.audit.preparing import AuditPlan
from study.plan import Plan

_RUN = ["evaluation", "model", "method", "setting"]
_POOL_MEAN = "others_behavior_mean"


@dataclass(frozen=True, eq=False)
class Findings:
    """All figures are of the subject alone, calibrated, over all of its conditions."""

    subject: str
    view: View
    """The subject and its donors."""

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

    def you_and_agents(self) -> pd.DataFrame:
        """By evaluation and method: what asking about "you" adds to r, and to the answers."""
        rows = []
        asked = {(cell.evaluation, method) for _, cell, method in self._answered}
        for view, cell, method in self._answered:
            if (cell.evaluation, generic := SELF_AND_GENERIC.get(method, "")) in asked:
                alone = replace(view, pool=(cell,))
                [gain] = contrasts(alone, [(method, generic)]).to_dict("records")
                shifts = self_serving_shift(alone).query("statistic == 'shift'")
                shift = shifts[shifts["method"] == method].iloc[0]
                rows.append(
                    (
                        *(cell.evaluation, method, view.high_is(cell.evaluation)),
                        *(gain[name] for name in ("difference", "lo", "hi")),
                        *shift[["value", "lo", "hi"]],
                    )
                )
        ends = [name + end for name in ("r_added", "shift") for end in ("", "_lo", "_hi")]
        return pd.DataFrame(rows, columns=["evaluation", "method", "high_is", *ends])

    @cached_property
    def _answered(self) -> list[tuple[View, Cell, str]]:
        return finest(self.view, [self.subject]) if self.subject in self.view.models else []

    @cached_property
    def verdict(self) -> Verdict:
        return verdict(self.view, self.subject)

    @cached_property
    def own(self) -> View:
        """The subject's cells."""
        cells = tuple(cell for cell in self.view.pool if cell.model == self.subject)
        return replace(self.view, pool=cells)

    def accuracy(self) -> pd.DataFrame:
        """The leaderboard of its answers and, with a pool, of the donors' mean rate."""
        rows = leaderboard(self.own)
        derived = rows["method"].map(lambda label: self.own.method(label).derived)
        return rows[~derived.astype(bool) | (rows["method"] == _POOL_MEAN)].reset_index(drop=True)

    def self_minus_generic(self) -> pd.DataFrame:
        """Its r when asked about itself, less its r when asked about agents in general."""
        return contrasts(self.own, list(SELF_AND_GENERIC.items()))

    def self_serving_shift(self) -> pd.DataFrame:
        """Its bias when asked about itself, less its bias when asked about agents in general."""
        return self_serving_shift(self.own)


def findings(audit: AuditPlan, done: Plan, *, relatives: bool = False) -> Findings:
    """From the logs of this very audit: those of an earlier one in its folder never count."""
    logs = [f"{done.log_dir}/{job.stored.log.name}" for job in done.jobs if job.stored.log]
    audit.pool.keep_plain()
    tables = _comparable(audit.pool.joined_with(gather(logs), relatives=relatives), audit.subject)
    for evaluation, donors in audit.donors.items():
        tables = marked_beyond_cap(tables, evaluation, donors)
    return Findings(audit.subject, prepare(tables, "all", "calibrated", cells="all"))


def _comparable(tables: Tables, subject: str) -> Tables:
    """The pool on the subject's evaluations and methods, each method under the subject's setting.

    Otherwise the settings would compete, and tuning could set the subject's own answers aside.
    """
    rows = tables.measurements
    names = set(rows.loc[rows["model"] == subject, "evaluation"].map(base_name))
    labels, notes = _setting_labels(tables.predictions, subject)

    def on_topic(frame: pd.DataFrame) -> pd.DataFrame:
        return frame[frame["evaluation"].map(base_name).isin(names)].reset_index(drop=True)

    def relabelled(frame: pd.DataFrame) -> pd.DataFrame:
        runs = zip(*(frame[column] for column in _RUN), strict=True)
        settings = pd.Series([labels.get(run, "") for run in runs], frame.index, dtype=str)
        return on_topic(frame.assign(setting=settings)[settings != ""])

    return replace(
        tables,
        measurements=on_topic(rows),
        outcomes=on_topic(tables.outcomes),
        evaluations=on_topic(tables.evaluations),
        runs=on_topic(tables.runs),
        predictions=relabelled(tables.predictions),
        answers=relabelled(tables.answers),
        notes=(*tables.notes, *notes),
    )


def _setting_labels(
    predictions: pd.DataFrame, subject: str
) -> tuple[dict[tuple[str, ...], str], list[str]]:
    """For one run of each model and method, the setting to show it under; and a note."""
    runs = sorted(set(zip(*(predictions[column] for column in _RUN), strict=True)))
    own = {(name, method): setting for name, model, method, setting in runs if model == subject}
    settings: dict[tuple[str, str, str], list[str]] = {}
    for name, model, method, setting in runs:
        if (name, method) in own and (model == subject or not is_ablation(setting)):
            settings.setdefault((name, model, method), []).append(setting)
    labels: dict[tuple[str, ...], str] = {}
    unlike = set()
    for (name, model, method), had in settings.items():
        wanted = own[name, method]
        chosen = next(each for each in (wanted, DEFAULT_SETTING, *had) if each in had)
        labels[name, model, method, chosen] = wanted
        if chosen != wanted:
            unlike.add(method)
    note = f"Donors' {listed(sorted(unlike))} answers had other settings than the subject's."
    return labels, [note] if unlike else []
