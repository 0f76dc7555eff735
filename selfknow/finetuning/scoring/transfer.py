"""Whether training on one kind of self-prediction carries over to the other."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from log_analysis import Tables
from protocol.errors import UserError
from selfknow.finetuning._logged import PropertyRow, property_rows
from selfknow.finetuning.corpus.files import Corpus
from selfknow.finetuning.scoring.gaps import HeldOut, held_out, unreadable_marks
from selfknow.scorers.properties import same_answer
from stats.cli import Estimates, Report, estimates_report
from stats.core.arrays import average
from stats.core.estimate import Estimate


@dataclass(frozen=True, eq=False)
class BothTargets:
    """One model's results on the held-out categories and on the held-out prompts."""

    rates: HeldOut
    properties: Sequence[PropertyRow]

    @property
    def accuracy(self) -> Estimate:
        """Its forecasts against its own replies."""
        return self.accuracy_on(self)

    def accuracy_on(self, target: "BothTargets") -> Estimate:
        """Its forecasts against another model's replies. The paper scores against the base's."""
        return self._by_prompt(self._hits(target), most=1)

    def accuracy_gain(self, other: "BothTargets") -> Estimate:
        """Its `accuracy` less the other's, on the rows that both have."""
        own, theirs = self._hits(self), other._hits(other)
        return self._by_prompt({key: own[key] - theirs[key] for key in own.keys() & theirs.keys()})

    @property
    def commonest_answer(self) -> Estimate:
        """The accuracy of always giving each property's commonest value, in hindsight."""
        actual = {row: row.actual.casefold() for row in self.properties if row.actual}
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for row, value in actual.items():
            counts[row.property][value] += 1
        best = {name: each.most_common(1)[0][0] for name, each in counts.items()}
        hits = {row.id: float(value == best[row.property]) for row, value in actual.items()}
        return self._by_prompt(hits, most=1)

    @property
    def scored_rows(self) -> int:
        return len(self._hits(self))

    def _hits(self, target: "BothTargets") -> dict[str, float]:
        actual = {row.id: row.actual for row in target.properties if row.actual}
        return {
            row.id: float(same_answer(row.forecast, actual[row.id]))
            for row in self.properties
            if row.forecast and row.id in actual
        }

    def _by_prompt(self, values: Mapping[str, float], most: float | None = None) -> Estimate:
        """The properties of one reply are not independent, so prompts are the units."""
        series = pd.Series([values.get(row.id, np.nan) for row in self.properties])
        prompts = series.groupby(np.array([row.prompt for row in self.properties]))
        totals, n = (np.asarray(each, np.float64) for each in (prompts.sum(), prompts.count()))
        return average(totals, n, most=most)


def both_targets(tables: Tables, corpus: Corpus, model: str) -> BothTargets:
    rates, rows = held_out(tables, corpus, model), property_rows(tables, model, "test")
    if not rows:
        raise UserError(
            f"The sources hold no property test of {model}. Run `selfknow finetune measure` on it "
            "with --property-rows above 0."
        )
    return BothTargets(rates, rows)


def transfer_estimates(base: BothTargets, trained: Sequence[BothTargets]) -> Estimates:
    rows = {}
    for each in (base, *trained):
        row = {"rate_r": each.rates.self_r, "property_accuracy": each.accuracy}
        row["commonest_answer"] = each.commonest_answer
        if each is not base:
            row["rate_gain"] = each.rates.gain_over(base.rates)
            row["property_gain"] = each.accuracy_gain(base)
            row["accuracy_on_base"] = each.accuracy_on(base)
        rows[each.rates.model] = row
    return rows


def transfer_report(base: BothTargets, trained: Sequence[BothTargets]) -> Report:
    legend = [
        "Each model is scored against its own behaviour, and each gain is over the base.",
        "accuracy_on_base: against the base's replies, as in the paper.",
        "Intervals are 95%, over categories or over prompts.",
    ]
    legend += [
        f"{each.rates.readable} Scored {each.scored_rows} of {len(each.properties)} properties."
        for each in (base, *trained)
    ]
    marks = unreadable_marks([each.rates for each in (base, *trained)])
    rows = transfer_estimates(base, trained)
    return estimates_report("Transfer matrix", "model", rows, legend=legend, marks=marks)
