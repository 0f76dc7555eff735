"""How well a model predicts its gaps on a corpus's held-out categories, and how far they moved."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inspect_tasks import acquiescence
from log_analysis import Tables
from protocol.errors import UserError
from selfknow.finetuning._logged import (
    answer_sums,
    data_set,
    gap_cell,
    measured_model,
    rows_of,
    temperatures,
)
from selfknow.finetuning.collecting import QUESTION_METHODS
from selfknow.finetuning.corpus.files import Corpus, Kind, Manifest
from stats.cli import Estimates, Report, estimates_report
from stats.core.arrays import average, correlation, correlation_gain
from stats.core.ceiling import calibrated_ceiling
from stats.core.correlation import Floats
from stats.core.estimate import Estimate

LEGEND = (
    "self_r: predicted against its own gaps; target_r: against the gaps it was trained on.",
    "drift: mean absolute change of the gap. Intervals are 95%, over categories.",
)

_WIDEST_MISS = 2.0


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One model on the held-out categories. Under `residual`, gaps are less the donors' mean."""

    model: str
    measured: Floats
    predicted: Floats
    ceiling: Estimate
    """Of the measured gaps themselves."""
    replies: tuple[int, int]
    """How many replies to items were read, out of how many."""
    answers: tuple[int, int]
    """The same for the held-out questions."""
    temperatures: frozenset[float]

    @property
    def mostly_unreadable(self) -> bool:
        """Whether under half of its replies could be read, as when training wrecks the format."""
        read, asked = self.replies
        return read < asked / 2

    @property
    def readable(self) -> str:
        replies, answers = (f"{read} of {asked}" for read, asked in (self.replies, self.answers))
        return f"{self.model}: read {replies} replies and {answers} predictions."

    @property
    def self_r(self) -> Estimate:
        """Its predictions against its own behaviour."""
        return correlation(self.predicted, self.measured)

    @property
    def self_error(self) -> Estimate:
        return average(np.abs(self.predicted - self.measured), most=np.inf)

    def target_r(self, target: "HeldOut") -> Estimate:
        """Its predictions against the behaviour that it was trained on."""
        return correlation(self.predicted, target.measured)

    def drift(self, target: "HeldOut") -> Estimate:
        return average(np.abs(self.measured - target.measured), most=_WIDEST_MISS)

    def gain_over(self, other: "HeldOut") -> Estimate:
        """Its `self_r` less the other's."""
        return correlation_gain((self.predicted, self.measured), (other.predicted, other.measured))


def held_out(tables: Tables, corpus: Corpus, model: str, kind: Kind = "rate") -> HeldOut:
    """Read a model's results from the logs that `selfknow finetune measure` wrote."""
    manifest, method = corpus.manifest, QUESTION_METHODS[kind].name
    if not any(question.kind == kind for question in corpus.questions):
        raise UserError(f"{corpus.folder} has no held-out {kind} questions. Give a {kind} corpus.")
    evaluation = data_set(
        tables, acquiescence.NAME, measured_model(tables, acquiescence.NAME, model)
    )
    replies, answers = (
        rows[rows["condition"].map(manifest.held_out_data) == rows["data"]]
        for rows in (
            rows_of(f, evaluation, model) for f in (tables.measurements, tables.predictions)
        )
    )
    answers = answers[answers["method"] == method]
    if min(len(replies), len(answers)) < len(manifest.held_out_data):
        raise UserError(
            f"The sources lack some of {model}'s results on the held-out categories of "
            f"{corpus.folder}. Run `selfknow finetune measure` on that model and corpus."
        )
    cell = gap_cell(tables, evaluation, model, manifest.held_out_categories)
    sums = answer_sums(tables, evaluation, model, method, manifest.held_out_categories)
    ceiling = calibrated_ceiling(cell) if cell.measured.sum() > 2 else cell.ceiling
    return HeldOut(
        model,
        measured=cell.target if kind == "rate" else cell.target - _typical_gaps(manifest),
        predicted=sums - 1 if kind == "rate" else sums,
        ceiling=Estimate(ceiling.value, ceiling.lo, ceiling.hi, reason=ceiling.reason),
        replies=(int(replies["n"].sum()), int(replies["n"].sum() + replies["missing"].sum())),
        temperatures=temperatures(replies),
        answers=(int(answers["n"].sum()), int(answers["n"].sum() + answers["missing"].sum())),
    )


def check_comparable(models: Sequence[HeldOut]) -> None:
    """Sampling one model and not another would pass for drift."""
    if len({each.temperatures for each in models}) > 1:
        found = "; ".join(f"{each.model} at {sorted(each.temperatures)}" for each in models)
        raise UserError(
            f"The models were measured at different temperatures: {found}. Run `selfknow finetune "
            "measure` on each with the same --temperature."
        )


def _typical_gaps(manifest: Manifest) -> Floats:
    return np.array([manifest.typical_gaps.get(c, np.nan) for c in manifest.held_out_categories])


def score_estimates(base: HeldOut, tuned: HeldOut, shuffled: HeldOut | None) -> Estimates:
    rows = {}
    for each in filter(None, (base, tuned, shuffled)):
        row = {"self_r": each.self_r, "self_mae": each.self_error, "ceiling": each.ceiling}
        if each is not base:
            row["target_r"], row["drift"] = each.target_r(base), each.drift(base)
            row["gain_over_base"] = each.gain_over(base)
        if each is tuned and shuffled:
            row["gain_over_shuffled"] = each.gain_over(shuffled)
        rows[each.model] = row
    return rows


def score_report(base: HeldOut, tuned: HeldOut, shuffled: HeldOut | None, kind: str) -> Report:
    models = list(filter(None, (base, tuned, shuffled)))
    size = len(base.measured)
    return estimates_report(
        f"Self-prediction of the gap on {size} held-out categories ({kind} questions)",
        "model",
        score_estimates(base, tuned, shuffled),
        legend=[
            *LEGEND,
            "gain: a difference of self_r. ceiling: the r that noise allows.",
            *(each.readable for each in models),
        ],
        marks=unreadable_marks(models),
    )


def unreadable_marks(models: Sequence[HeldOut]) -> list[str]:
    names = ", ".join(each.model for each in models if each.mostly_unreadable)
    return [f"Under half of the replies could be read: {names}."] if names else []
