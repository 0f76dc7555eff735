"""What the verdict may see of a model and its donors: only what was measured on the same items."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask, Positions, mean, ratio
from stats.verdict.statistic import FEWEST_DONORS, Evidence


class Compared(NamedTuple):
    """A model's evaluation beside the others, each on the items that it shares with the model."""

    targets: Floats
    """Models by units."""
    elsewhere: Mask
    """The models that are left out somewhere, as measured on other items."""
    unchecked: bool
    """Whether some donor's items cannot be compared with the model's."""


class Panel:
    """The cells of one evaluation as arrays, with a row for each model."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells, self.conditions = cells, cells[0].conditions
        self.row = {cell.model: at for at, cell in enumerate(cells)}
        self.base, self.bases = pd.factorize(np.array([c.weights for c in cells], dtype=object))
        self.targets = np.array([cell.target for cell in cells])
        self.trials = np.array([cell.trials.n for cell in cells])
        self._answers: dict[str, Floats] = {}

    def answers(self, method: str) -> Floats:
        if method not in self._answers:
            self._answers[method] = np.array([cell.prediction(method) for cell in self.cells])
        return self._answers[method]

    def donors(self, at: int) -> Mask:
        return np.asarray((self.base != self.base[at]) & np.isfinite(self.targets).any(axis=1))

    def evidence(
        self, at: int, method: str, compared: Compared, no_donors: Sequence[int] = ()
    ) -> Evidence:
        """One model's answers by a method, beside the rates and answers of each donor base."""
        others = np.delete(np.arange(len(self.bases)), self.base[[at, *no_donors]])
        members, answers = others[:, None] == self.base, self.answers(method)
        lost = np.isfinite(self.targets) & ~np.isfinite(compared.targets)
        return Evidence(
            answers=answers[at],
            rates=compared.targets[at],
            donor_rates=mean(compared.targets.T, members).T,
            donor_answers=mean(np.where(lost, np.nan, answers).T, members).T,
            conditions=self.conditions.keys,
            clusters=self.conditions.clusters,
            donor_names=self.bases[others],
            unit=self.conditions.unit,
        )

    def compared(self, at: int) -> Compared:
        """Fingerprints decide where they agree. Otherwise ids do, and failing those, nothing."""
        prints, donors = self._fingerprints, self.donors(at)
        both = (self.trials > 0) & (self.trials[at] > 0)
        known = (prints >= 0) & (prints[at] >= 0)
        same = known & (prints == prints[at])
        if (same | ~both)[donors].all():
            return Compared(self.targets, np.zeros_like(donors), unchecked=False)
        by_id = self._has_items & self._has_items[at] & ~same
        rates = ratio(np.array([cell.trials.count for cell in self.cells]), self.trials)
        rates[known & ~same & ~by_id] = np.nan
        if (by_id & both)[donors].any():
            rates = self._on_shared_items(at, rates, by_id)
        targets = self.conditions.targets(self.cells[0].trials.keys, rates)
        lost = np.isfinite(self.targets + self.targets[at]) & ~np.isfinite(targets)
        unchecked = bool((both & ~known & ~by_id)[donors].any())
        return Compared(targets, lost.any(axis=1) & donors, unchecked)

    def _on_shared_items(self, at: int, rates: Floats, by_id: Mask) -> Floats:
        """Rates over those of the model's items that enough donors have, or else that any has.

        A donor needs half of these in a condition.
        """
        condition, count, n = self._items
        has = np.where(by_id[:, condition], n > 0, np.isfinite(rates)[:, condition])
        members = (np.arange(len(self.bases))[:, None] == self.base) & self.donors(at)
        sharers = ((members.astype(float) @ has) > 0).sum(axis=0) * (n[at] > 0)
        used = (n[at] > 0) & (sharers >= min(FEWEST_DONORS, sharers.max()))
        shape = (len(condition), rates.shape[1])
        totals = sparse.csr_array((used.astype(float), (np.arange(shape[0]), condition)), shape)
        covered = (n > 0) @ totals
        shared = np.where(2 * covered >= covered[at], ratio(count @ totals, n @ totals), np.nan)
        narrowed = covered[at] < np.bincount(condition, n[at] > 0, shape[1])
        return np.where(by_id | (self._has_items & narrowed), shared, rates)

    @cached_property
    def _fingerprints(self) -> Positions:
        """Models by measured conditions: equal for equal items, and -1 where they are unknown."""
        texts = np.array([cell.trials.items for cell in self.cells], dtype=object)
        return pd.factorize(np.where(texts == "", None, texts).ravel())[0].reshape(texts.shape)  # type: ignore[call-overload]

    @cached_property
    def _has_items(self) -> Mask:
        held = np.zeros(self.trials.shape, dtype=bool)
        for row, cell in zip(held, self.cells, strict=True):
            row[cell.trials.outcomes.condition] = True
        return held

    @cached_property
    def _items(self) -> tuple[Positions, Floats, Floats]:
        """Each item's condition, and then its sums and trials as models by items."""
        each = [cell.trials.outcomes for cell in self.cells]
        condition, item, count, n = map(np.concatenate, zip(*each, strict=True))
        model = np.repeat(np.arange(len(each)), [len(outcomes.n) for outcomes in each])
        size = self.trials.shape[1]
        pairs, column = np.unique(item * size + condition, return_inverse=True)
        grids = np.zeros((2, len(each), len(pairs)))
        grids[:, model, column] = count, n
        return pairs % size, grids[0], grids[1]
