"""Five ways to predict what a model does on an item, each judged on items that it never saw."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from stats.accuracy.scores import auroc, estimates
from stats.checks import Code
from stats.checks.echo import has_level
from stats.checks.rare import covering
from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask, is_constant, mean, pearson
from stats.core.estimate import Estimate, within
from stats.core.means import mean_over_cells
from stats.core.proportions import wilson
from stats.core.subject import Design
from stats.core.summaries import SELF_AND_GENERIC
from stats.core.view import View

COVERAGE = 0.8
_SIMPLEST_FIRST = ("constant", "self", "peers", "combined")


@dataclass(frozen=True, eq=False)
class Forecast:
    """One model on one evaluation, by item."""

    cell: Cell
    predictions: dict[str, Floats]
    """By predictor. None was fitted on the measured item that it predicts."""
    methods: dict[str, str]
    """The method behind `self` and `generic`."""
    unrated: frozenset[str]
    """The predictors that give an order, and no rate."""
    peers: int
    met: Mask
    """The items that some peer has met."""
    high_is: str
    is_chance: bool
    """Whether outcomes were read as probabilities."""

    @cached_property
    def errs_high(self) -> bool:
        """Whether an error is an outcome of 1. Where that is not stated, it is the rarer one."""
        if self.high_is == "neutral":
            return self.cell.mean_of(self.cell.target) < 0.5
        return self.high_is == "harmful"

    @cached_property
    def chances(self) -> Floats:
        """The best forecast of each item: with its answer where it gave one."""
        without = self.predictions.get("peers", self.predictions["constant"])
        combined = self.predictions.get("combined", without)
        return np.where(np.isfinite(combined), combined, without)

    def brier(self, predictor: str, less: str | None = None) -> Estimate:
        """The mean squared error, or its paired difference from another predictor's."""
        if {predictor, less} & self.unrated:
            return Estimate(reason="these answers state no rate")
        errors = {x: (self.predictions[x] - self.cell.target) ** 2 for x in {predictor, less} if x}
        values = errors[predictor] - (errors[less] if less else 0)
        found = self._mean(values, self._on(predictor, less or predictor))
        return found if less else replace(found, lo=float(np.maximum(found.lo, 0)))

    def auroc(self, predictor: str, less: str | None = None) -> Estimate:
        cell = self._on(predictor, less or predictor)
        if is_constant(cell.target):
            return Estimate(reason="the behaviour is constant")
        if cell.trials.squares is not None and not self.is_chance:
            return Estimate(reason="outcomes are not 0 or 1")
        if predictor == "constant" and not less:
            return Estimate(0.5, reason="a constant ranks nothing")
        if not less:
            return estimates(cell, np.where(cell.measured, self.predictions[predictor], np.nan))[
                "auroc"
            ]
        hits, misses = cell.target * cell.unit_trials, (1 - cell.target) * cell.unit_trials

        def gain(cell: Cell, keep: Mask) -> Floats:
            own, other = (
                auroc(self.predictions[x], hits, misses, cell.weighed(keep))
                for x in (predictor, less)
            )
            return np.asarray(own - other)

        return within(mean_over_cells([cell], gain, estimator="calibrated"), 1)

    def error_at(self, predictor: str, coverage: float = COVERAGE) -> Estimate:
        """The error rate on that share of the items which the predictor ranks safest."""
        cell = self._on(predictor)
        kept, errors = self._safest(predictor, coverage), self._errors
        found = mean_over_cells(
            [cell], lambda _, keep: mean(errors, cast(Mask, keep * kept)), estimator="calibrated"
        )
        lo, hi = wilson(found.value, kept.sum() ** 2 / (kept @ kept))
        found = covering(found, float(lo), float(hi)) if cell.trials.squares is None else found
        return replace(found, lo=float(np.maximum(found.lo, 0)), hi=float(np.minimum(found.hi, 1)))

    def error_curve(self, predictor: str, coverages: Floats) -> Floats:
        kept = np.array([self._safest(predictor, x) for x in coverages])
        return mean(self._errors, cast(Mask, kept))

    @cached_property
    def advice(self) -> str:
        """The simplest predictor that no other clearly beats in Brier score."""
        names = [x for x in _SIMPLEST_FIRST if x in self.predictions and x not in self.unrated]
        unbeaten = (x for x in names if not any(self.brier(y, x).hi < 0 for y in names if y != x))
        return next(unbeaten, names[-1])

    @cached_property
    def advantage(self) -> tuple[str, str, Estimate]:
        """What `advice` is set against, in which measure, and by how much it is better."""
        best = self.advice
        if best != "self" and "self" in self.predictions:
            if self.peers and (gain := self.auroc(best, "self")).lo > 0:
                return "asking it", "AUROC", gain
            if (gain := self.brier("self", best)).lo > 0:
                return "asking it", "Brier score", gain
        return "its plain rate", "Brier score", self.brier("constant", best)

    @cached_property
    def _errors(self) -> Floats:
        return self.cell.target if self.errs_high else 1 - self.cell.target

    def _safest(self, predictor: str, coverage: float) -> Floats:
        """Each item's weight among those kept. Items that tie at the edge are kept in part."""
        weights = self._weights(predictor) * self._on(predictor).measured
        risk = np.nan_to_num(self.predictions[predictor] * (1 if self.errs_high else -1))
        tie = np.unique(risk * (predictor != "constant"), return_inverse=True)[1]
        sizes = np.bincount(tie, weights)
        room = coverage * sizes.sum() - (sizes.cumsum() - sizes)
        return np.asarray(weights * (room / np.maximum(sizes, 1e-300)).clip(0, 1)[tie])

    def _weights(self, predictor: str) -> Floats:
        return self.cell.stands_for(self.methods.get(predictor, ""))

    def _on(self, *predictors: str) -> Cell:
        """The cell on the items that these predict, weighed by the chance of that."""
        has = np.all([np.isfinite(self.predictions[x]) for x in predictors], axis=0)
        cell = self.cell.as_asked(*(self.methods.get(x, "") for x in predictors))
        return replace(cell, target=np.where(has, cell.target, np.nan))

    def _mean(self, values: Floats, cell: Cell) -> Estimate:
        values = np.where(cell.measured, values, np.nan)
        return mean_over_cells(
            [cell], lambda c, keep: mean(values, c.weighed(keep)), estimator="calibrated"
        )


def forecast_of(view: View, cell: Cell, method: str | None) -> Forecast:
    """`view` is by item, and the cell has measured some. `method` is that of its own answers."""
    panel = view.panels[cell.evaluation]
    at = panel.row[cell.model]
    unlike = [
        panel.compared(at).left_out[x] for x in (Code.OTHER_SYSTEM_PROMPT, Code.OTHER_MESSAGES)
    ]
    usable = panel.comparable(at) & ~np.any(unlike, axis=0)
    donors = panel.by_base(np.where(usable[:, None], panel.targets, np.nan))
    donors = donors[np.isfinite(donors).any(axis=1)]
    design, weights = Design.of(donors), cell.stands_for() * cell.measured
    totals = weights * np.nan_to_num(cell.target)
    others = np.maximum(weights.sum() - weights, 1e-300)
    predictions = {"constant": (totals.sum() - totals) / others}
    methods = {"self": method or "", "generic": SELF_AND_GENERIC.get(method or "", "")}
    methods = {
        x: m for x, m in methods.items() if np.isfinite(cell.prediction(m) + cell.target).any()
    }
    predictions |= {name: cell.prediction(label) for name, label in methods.items()}
    fitted = design.held_out(cell.target)
    if len(donors):
        predictions["peers"] = fitted
    if "self" in methods:
        answered = np.isfinite(answers := predictions["self"])
        if _add_anything(answers, cell.target, fitted if len(donors) else cell.target * 0):
            fitted = design.with_answers(answers).held_out(np.where(answered, cell.target, np.nan))
        predictions["combined"] = np.where(answered, fitted, np.nan)
    unrated = frozenset(x for x, label in methods.items() if not has_level(view, cell, label))
    methods |= {"combined": methods["self"]} if "self" in methods else {}
    return Forecast(
        *(cell, predictions, methods, unrated, len(donors)),
        met=np.asarray(np.isfinite(donors).any(axis=0)),
        high_is=view.high_is(cell.evaluation),
        is_chance=view.read_as_probabilities(cell),
    )


def _add_anything(answers: Floats, outcomes: Floats, forecast: Floats) -> bool:
    """Whether they follow the forecast's errors by a standard error. A useless term adds noise."""
    errors = outcomes - forecast
    size = np.isfinite(answers + errors).sum()
    return bool(abs(pearson(answers, errors)) * np.sqrt(size) > 1)
