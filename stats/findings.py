"""All that the statistics show of one model, for an audit's ending and for its report."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from stats.accuracy.denial import Denial, denials
from stats.accuracy.measures import Accuracy, accuracy_of
from stats.bias import self_serving_shift
from stats.core.cells import Cell
from stats.core.choosing import answered, finest
from stats.core.summaries import SELF_AND_GENERIC
from stats.core.view import View
from stats.forecast import Forecast, forecasts
from stats.misses import ranked
from stats.verdict import Verdict, you_adds
from stats.verdict.judging import SELF, Judge
from stats.verdict.you import YouAdds


@dataclass(frozen=True, eq=False)
class Findings:
    """All figures are of the subject alone, calibrated, over all of its conditions."""

    subject: str
    view: View
    """The subject and its donors."""
    method: str = SELF
    """That of the answers that are judged."""

    @cached_property
    def own(self) -> View:
        """The subject's cells."""
        cells = tuple(cell for cell in self.view.pool if cell.model == self.subject)
        return replace(self.view, pool=cells)

    @cached_property
    def verdict(self) -> Verdict:
        return self._judge.verdict(self.subject)

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """On each evaluation alone."""
        names = [cell.evaluation for cell in self.own.pool]
        if len(names) == 1:
            return {names[0]: self.verdict}
        return {name: self._judge.verdict(self.subject, [name]) for name in names}

    @cached_property
    def forecasts(self) -> list[Forecast]:
        can = self.view.unit != "condition"
        return forecasts(self.view, [self.subject]) if can else []

    @cached_property
    def you_adds(self) -> YouAdds | None:
        return you_adds(self.view, self.verdict)

    @cached_property
    def accuracies(self) -> list[Accuracy]:
        """Of each method that was asked, by item where its answers are."""
        return [accuracy_of(*each) for each in self._answered]

    @cached_property
    def afterwards(self) -> list[Accuracy]:
        """Of the methods that show it a finished transcript, which `accuracies` leaves out."""
        if not self.denials:
            return []
        view = self.view.by_item if self.view.unit is None else self.view
        asked = answered(view, [self.subject], afterwards=True)
        return [accuracy_of(view, *each) for each in asked if not view.method(each[1]).predicts]

    @cached_property
    def denials(self) -> list[Denial]:
        """For each evaluation that it was asked about afterwards."""
        return denials(self.view, [self.subject])

    @property
    def leading(self) -> list[Accuracy]:
        """For each evaluation, that of the answers that the verdict judges, or else the first."""
        by_evaluation: dict[str, Accuracy] = {}
        for each in sorted(self.accuracies, key=lambda each: each.method != self.method):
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
    def _judge(self) -> Judge:
        return Judge(self.view, self.method)

    @cached_property
    def _answered(self) -> list[tuple[View, Cell, str]]:
        return finest(self.view, [self.subject]) if self.subject in self.view.models else []
