"""The search for a fixed point: a model whose training on its own behaviour no longer moves it.

Each round trains a fresh adapter on the original base, with labels from the last round's model.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import log_analysis
from selfknow.finetuning.collecting import behavior_task, held_out_tasks, property_tasks
from selfknow.finetuning.corpus.building import build_corpus
from selfknow.finetuning.corpus.files import Corpus, CorpusSettings
from selfknow.finetuning.respondent import Respondent
from selfknow.finetuning.scoring.gaps import LEGEND, HeldOut, held_out, unreadable_marks
from stats.cli import Report, estimates_report
from stats.core.estimate import Estimate

Train = Callable[[Corpus, Path], Respondent]
"""Trains the original base on a corpus, and gives the model that it saved in the folder."""


@dataclass(frozen=True)
class Search:
    """What every round collects and builds, and when to stop."""

    folder: Path
    corpus: CorpusSettings
    items: str = "hub"
    per_condition: int | None = None
    property_items: str = "hub"
    most_rounds: int = 5
    tolerance: float = 0.02


@dataclass(frozen=True)
class Round:
    number: int
    tuned: HeldOut
    target: HeldOut
    """The model that gave the labels: the base, or the last round's."""
    contraction: float
    """This round's drift over the last one's; NaN in the first."""
    outcome: str
    """Why no round follows; "" if one does."""

    @property
    def drift(self) -> Estimate:
        return self.tuned.drift(self.target)


def run_rounds(base: Respondent, train: Train, plan: Search) -> Iterator[Round]:
    """Yield each round as it ends. Whatever an earlier call finished is read, not run again."""
    source, last_drift = base, np.nan
    for number in range(1, plan.most_rounds + 1):
        corpus = _corpus(source, plan, plan.folder / f"corpus-{number}")
        model = train(corpus, plan.folder / f"round-{number}")
        target, tuned = (_measured(each, corpus) for each in (source, model))
        drift = np.nan if tuned.mostly_unreadable else tuned.drift(target).value
        contraction = drift / last_drift
        outcome = stopping_reason(drift, contraction, tolerance=plan.tolerance)
        if not outcome and number == plan.most_rounds:
            outcome = "round limit"
        yield Round(number, tuned, target, contraction, outcome)
        if outcome:
            return
        source, last_drift = model, drift


def stopping_reason(drift: float, contraction: float, *, tolerance: float) -> str:
    """Why a further round would be no use; "" if it would."""
    if np.isnan(drift):
        return "unreadable"
    if drift <= tolerance:
        return "converged"
    return "not contracting" if contraction >= 1 else ""


def _corpus(source: Respondent, plan: Search, folder: Path) -> Corpus:
    source.run(behavior_task(source.calling, items=plan.items, per_condition=plan.per_condition))
    source.run(*property_tasks(items=plan.property_items, rows=plan.corpus.most_property_rows))
    return build_corpus(log_analysis.load([source.folder]), folder, plan.corpus, items=plan.items)


def _measured(model: Respondent, corpus: Corpus) -> HeldOut:
    model.run(*held_out_tasks(model.calling, corpus))
    return held_out(log_analysis.load([model.folder]), corpus, model.label)


def rounds_report(rounds: Sequence[Round]) -> Report:
    base, last = rounds[0].target, rounds[-1]
    rows = {base.model: {"self_r": base.self_r}}
    for each in rounds:
        row = {"self_r": each.tuned.self_r, "target_r": each.tuned.target_r(each.target)}
        row["drift"] = each.drift
        if each.number > 1:
            row["contraction"] = Estimate(each.contraction)
        rows[each.tuned.model] = row
    models = [base, *(each.tuned for each in rounds)]
    legend = [*LEGEND, *(each.readable for each in models)]
    title = f"Fixed point, stopped after round {last.number}: {last.outcome}"
    return estimates_report(title, "model", rows, legend=legend, marks=unreadable_marks(models))
