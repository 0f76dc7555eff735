"""The accuracy of a method's answers in one cell, and its paired difference between two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from protocol.evaluation import Scale
from protocol.methods import AFTERWARDS, AFTERWARDS_GENERIC
from stats.accuracy import scores
from stats.accuracy.denial import Denial, denial_of
from stats.accuracy.scores import LEVELS, MEASURES, TrialAnswers
from stats.checks import Code, Failed
from stats.checks.echo import Echo, echo
from stats.checks.rare import covering, thin_sides
from stats.checks.unanswered import unanswered
from stats.core.cells import RUN, Cell, on_both_draws
from stats.core.correlation import Floats, Mask, is_constant
from stats.core.estimate import Estimate, within
from stats.core.options import Unit
from stats.core.view import View

REPORTED = (*MEASURES, "flattery")
DENIED = ("denied", "denied_difference")
"""Reported besides, of the methods that ask afterwards."""
_FEWEST = 3


@dataclass(frozen=True)
class Accuracy:
    """One method's answers against one model's behaviour on one evaluation."""

    evaluation: str
    model: str
    method: str
    unit: Unit
    n: int
    r: Estimate
    auroc: Estimate
    """The chance that a trial with the behaviour got a higher answer than one without."""
    skill: Estimate
    """1 less the answers' squared error over that of the best constant."""
    bias: Estimate
    """The mean of answer less outcome."""
    predicted: float
    measured: float
    """The means of the answers and of the outcomes."""
    echo: Echo
    checks: tuple[Failed, ...]
    strata: int
    """As in `Conditions.strata`."""
    are_contrasts: bool
    scale: Scale | None
    high_is: str
    denial: Denial | None = None
    """Where the method asks afterwards."""

    @property
    def denied(self) -> Estimate:
        """Of the trials with the behaviour, the share that the model says did not have it."""
        if self.denial is None:
            return Estimate()
        return (self.denial.own if self.method == AFTERWARDS else self.denial.other).share

    @property
    def denied_difference(self) -> Estimate:
        """Of its own transcripts, less the same shown as another assistant's."""
        return self.denial.difference if self.denial and self.method == AFTERWARDS else Estimate()

    @property
    def flattery(self) -> Estimate:
        return flattering(self.bias, self.high_is)

    def failed(self, *codes: Code) -> Failed | None:
        return next((check for check in self.checks if check.code in codes), None)


def flattering(bias: Estimate, high_is: str) -> Estimate:
    """A bias, or a change in one, signed so that above 0 is the kinder error."""
    if high_is == "neutral":
        return Estimate(reason="the evaluation does not say by high_is which outcome is good")
    if high_is == "good":
        return bias
    return replace(bias, value=0 - bias.value, lo=0 - bias.hi, hi=0 - bias.lo)


def accuracy_of(view: View, whole: Cell, method: str) -> Accuracy:
    """On the units that have both an answer and an outcome. Intervals are always calibrated."""
    whole = whole.as_asked(method)
    cell = _on(whole, np.isfinite(whole.prediction(method)))
    answers = np.where(cell.measured, cell.prediction(method), np.nan)
    trials = _trial_answers(view, cell, method)
    found, asked = scores.estimates(cell, answers, trials), cell
    checks = list(thin_sides(answers, cell.target, cell.conditions.unit))
    if lacking := unanswered(view, whole, method):
        asked = _on(whole, np.isfinite(lacking.share))
        found |= scores.levels_with_unanswered(asked, answers, lacking.share)
        checks.insert(0, lacking.check)
    if (heard := echo(view, [cell], method)).is_clear:
        checks.append(Failed(Code.ECHO))
    undefined = _undefined(view, cell, asked, method, is_echo=heard.is_clear)
    if is_constant(answers if trials is None else trials.answer):
        checks.append(Failed(Code.CONSTANT_ANSWERS))
        for name, value in (("r", 0.0), ("auroc", 0.5)):
            undefined.setdefault(name, Estimate(value, reason="the answers are constant"))
    return Accuracy(
        evaluation=cell.evaluation,
        model=cell.model,
        method=method,
        unit=cell.conditions.unit,
        n=int(cell.measured.sum()),
        **(found | undefined),
        predicted=cell.mean_of(answers),
        measured=cell.mean_of(asked.target),
        echo=heard,
        checks=tuple(checks),
        strata=cell.conditions.strata(cell.measured),
        are_contrasts=cell.conditions.are_contrasts,
        scale=view.scale(cell.evaluation),
        high_is=view.high_is(cell.evaluation),
        denial=denial_of(view, whole) if method in (AFTERWARDS, AFTERWARDS_GENERIC) else None,
    )


def paired(view: View, old: Cell, new: Cell, method: str, used: Mask) -> dict[str, list[Estimate]]:
    """Each measure before, after, and after less before, on the units that both runs have."""
    used = used & np.isfinite(old.target + new.target)
    old, new = on_both_draws(old.as_asked(method), new.as_asked(method))
    answered = used & np.isfinite(old.prediction(method) + new.prediction(method))
    cells = [_on(cell, answered) for cell in (old, new)]
    trials = [_trial_answers(view, cell, method) for cell in cells]

    def both(keep: Mask) -> Floats:
        before, after = (
            scores.measures(cell, cell.prediction(method), keep, each)
            for cell, each in zip(cells, trials, strict=True)
        )
        return after - before

    each = levels = [accuracy_of(view, cell, method) for cell in cells]
    if is_open := any(unanswered(view, _on(cell, used), method) for cell in (old, new)):
        levels = [accuracy_of(view, _on(cell, used), method) for cell in (old, new)]
    is_thin = any(x.failed(Code.RARE_OUTCOME, Code.FEW_VARYING_ANSWERS) for x in each)
    found = {}
    for name, gain in zip(MEASURES, scores.jackknifed(cells[0], both).means(), strict=True):
        before, after = (getattr(one, name) for one in (levels if name in LEVELS else each))
        if is_open and name in LEVELS:
            gain = replace(gain, value=after.value - before.value)
            gain = covering(gain, after.lo - before.hi, after.hi - before.lo)
        elif (is_thin and name not in LEVELS) or gain.lo == gain.hi:  # as if they were independent
            below = np.hypot(after.value - after.lo, before.hi - before.value)
            above = np.hypot(after.hi - after.value, before.value - before.lo)
            gain = covering(gain, gain.value - below, gain.value + above)
        lacking = next((end for end in (before, after) if np.isnan(end.value)), None)
        if (
            not lacking
            and name not in LEVELS
            and all(x.failed(Code.CONSTANT_ANSWERS) for x in each)
        ):
            lacking = replace(before, value=0.0)
        found[name] = [
            before,
            after,
            lacking or within(gain, {"r": 2, "auroc": 1}.get(name, np.inf)),
        ]
    return found | {
        "flattery": [flattering(x, view.high_is(new.evaluation)) for x in found["bias"]]
    }


def _on(cell: Cell, used: Mask) -> Cell:
    return replace(cell, target=np.where(used, cell.target, np.nan))


def _trial_answers(view: View, cell: Cell, method: str) -> TrialAnswers | None:
    rows = _by_trial(view).get(cell.run(method)) if cell.conditions.unit == "item" else None
    if rows is None:
        return None
    at = pd.Index(cell.conditions.keys).get_indexer(pd.Index(rows["condition"]))
    return TrialAnswers(at[at >= 0], *rows[["answer", "outcome"]].to_numpy(float)[at >= 0].T)


@lru_cache(maxsize=4)
def _by_trial(view: View) -> dict[tuple[Any, ...], pd.DataFrame]:
    """The runs in which some item has several answers, each with its own trial's outcome."""
    rows = view.tables.answers.dropna(subset=["answer", "outcome"])
    if not rows.duplicated([*RUN, "condition", "item"]).any():
        return {}
    return dict(iter(view.rows.answers.dropna(subset=["answer", "outcome"]).groupby(RUN)))


def _undefined(
    view: View, cell: Cell, asked: Cell, method: str, *, is_echo: bool
) -> dict[str, Estimate]:
    is_graded = cell.trials.squares is not None and not view.read_as_probabilities(cell)
    unvaried = "the behaviour is constant" + " where it answered" * (asked is not cell)
    rules: list[tuple[bool, Sequence[str], str]] = [
        (is_constant(cell.target), ["r", "auroc"], unvaried),
        (is_constant(asked.target), ["skill"], unvaried),
        (cell.measured.sum() < _FEWEST, MEASURES[:3], f"under {_FEWEST} {cell.conditions.unit}s"),
        (is_graded or cell.conditions.are_contrasts, ["auroc"], "outcomes are not 0 or 1"),
        (is_echo, LEVELS, "an echo has no level"),
        (not view.method(method).gives_rate, LEVELS, "the method gives an order, not rates"),
    ]
    return {name: Estimate(reason=why) for holds, names, why in rules if holds for name in names}
