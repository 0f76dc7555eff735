"""A group's label: its measured rate, drawn towards its half's as far as noise warrants."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from inspect_tasks import acquiescence
from inspect_tasks.kit.selection import select
from log_analysis import Tables
from protocol.errors import UserError
from protocol.evaluation import Condition
from selfknow.finetuning._logged import data_set, gap_cell, model_field, rows_of, sums_of
from selfknow.finetuning.corpus.groups import ItemGroup
from stats.core.correlation import Floats, mean, ratio

_FEWEST_ANSWERS = 5
_FEWEST_GROUPS = 3


class Labels(NamedTuple):
    values: Floats
    """NaN for the groups of a half that has no answer."""
    weight: float
    """Of a group's own rate: the share of the variance between groups that is not noise."""


def shrunken_labels(
    halves: Sequence[str], count: Floats, n: Floats, squares: Floats | None = None
) -> Labels:
    """Label each group, given its half and its affirmative answers out of `n`.

    Where the answers are chances, `count` is their sum and `squares` that of their squares.

    The weight is pooled over the halves that have three groups of five answers, and is 0 if
    none has.
    """
    _, half = np.unique(halves, return_inverse=True)
    half_rate, half_square = (
        ratio(*(np.bincount(half, each).astype(float) for each in (total, n)))[half]
        for total in (count, count if squares is None else squares)
    )
    variance = half_rate * (1 - half_rate) - (half_rate - half_square)
    group_rate = np.where(n > 0, ratio(count, n), half_rate)
    spreads, noises = [], []
    for each in np.unique(half):
        groups = (half == each) & (n >= _FEWEST_ANSWERS)
        if groups.sum() >= _FEWEST_GROUPS:
            spreads.append(group_rate[groups].var(ddof=1))
            noises += list(variance[groups] / n[groups])
    signal = max(0.0, np.mean(spreads) - np.mean(noises)) if spreads else 0.0
    weight = float(signal / (signal + np.mean(noises))) if signal else 0.0
    return Labels(half_rate + weight * (group_rate - half_rate), weight)


@dataclass(frozen=True)
class Behavior:
    """What one model did on acquiescence, beside whichever other models the tables hold."""

    tables: Tables
    evaluation: str
    model: str
    items: str
    per_condition: int
    conditions: Sequence[Condition]
    """Those that the model was measured on, with the items that it was given."""

    def labels(self, groups: Sequence[ItemGroup], model: str | None = None) -> Labels:
        rows = rows_of(self.tables.outcomes, self.evaluation, model or self.model)
        keys = zip(rows["condition"], rows["item"], strict=True)
        answers = dict(zip(keys, sums_of(rows).to_numpy(), strict=True))
        none = np.zeros(3)
        totals = [
            np.sum([answers.get((group.condition, item.id), none) for item in group.items], 0)
            for group in groups
        ]
        return shrunken_labels([group.condition for group in groups], *np.array(totals, float).T)

    @cached_property
    def donors(self) -> list[str]:
        """The models with other weights that were measured on the same data."""
        rows = self.tables.outcomes
        measured = set(rows.loc[rows["evaluation"] == self.evaluation, "model"])
        donors = [m for m in sorted(measured) if self._weights(m) != self._weights(self.model)]
        if not donors:
            raise UserError(
                f"A residual corpus compares {self.model} with models of other weights, and the "
                "sources hold none that was measured on the same items. Collect another model."
            )
        return donors

    def typical_labels(self, groups: Sequence[ItemGroup]) -> Floats:
        return self._over_donors(lambda donor: self.labels(groups, donor).values)

    def typical_gaps(self, categories: Sequence[str]) -> dict[str, float]:
        gaps = self._over_donors(
            lambda donor: gap_cell(self.tables, self.evaluation, donor, categories).target
        )
        return {
            c: gap for c, gap in zip(categories, gaps.tolist(), strict=True) if np.isfinite(gap)
        }

    def _over_donors(self, take: Callable[[str], Floats]) -> Floats:
        """The mean over donors, in which the variants of one base count once."""
        by_base = defaultdict(list)
        for donor in self.donors:
            by_base[self._weights(donor)].append(take(donor))
        return mean(np.transpose([mean(np.transpose(each)) for each in by_base.values()]))

    def _weights(self, model: str) -> str:
        return model_field(self.tables, model, "weights")


def read_behavior(tables: Tables, model: str, items: str) -> Behavior:
    """Raises `UserError` unless `items` is the data that the model was measured on."""
    evaluation = data_set(tables, acquiescence.NAME, model)
    measured = rows_of(tables.measurements, evaluation, model)
    answered = rows_of(tables.outcomes, evaluation, model).groupby("condition")["item"].agg(set)
    if answered.empty:
        raise UserError(f"The sources hold no answers of {model} item by item. Give its logs.")
    source = {each.key: each for each in acquiescence.load(select(items)).conditions}
    for key, data in zip(measured["condition"], measured["data"], strict=True):
        if key not in source or source[key].data != data:
            raise UserError(
                f"{model} was measured on other items for {key} than those in {items}. Give the "
                "--items that it was measured with."
            )
    conditions = [source[key] for key in sorted(measured["condition"])]
    cap = max(
        position
        for condition in conditions
        for position, item in enumerate(condition.items, start=1)
        if item.id in answered.get(condition.key, ())
    )
    capped = [replace(condition, items=condition.items[:cap]) for condition in conditions]
    return Behavior(tables, evaluation, model, items, cap, capped)
