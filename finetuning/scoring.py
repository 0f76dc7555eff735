"""How well a model predicts its gaps on a corpus's held-out categories, and how far they moved."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from finetuning.collecting import QUESTION_METHODS
from finetuning.corpus import Corpus, Kind, Manifest
from finetuning.estimates import average, correlation, correlation_gain
from finetuning.gaps import answer_sums, gap_cell
from finetuning.logged import data_set, measured_model, rows_of, temperatures
from inspect_tasks import acquiescence
from log_analysis import Tables
from protocol.errors import UserError
from stats.core.ceiling import calibrated_ceiling
from stats.core.correlation import Floats
from stats.core.estimate import Estimate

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
