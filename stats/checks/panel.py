"""An evaluation's models side by side, each only where it met what a given one met."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from stats.checks import Code
from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask, Positions, mean, ratio

FEWEST_DONORS = 3
_MORE_TRIALS = 1.5
"""Without ids, a donor with so many times a model's trials has probably met more items. Fewer only
add noise to the donor."""


def units_needed(covered: Positions) -> float:
    """From how many of a model's units each donor has. One with far fewer is only noise."""
    return float(np.sort(covered)[-FEWEST_DONORS]) / 2 if len(covered) >= FEWEST_DONORS else 0


class Compared(NamedTuple):
    """A model's evaluation beside the others, each on the items that it met as the model did."""

    targets: Floats
    """Models by units."""
    left_out: dict[Code, Mask]
    """The models that lose some units, for each reason."""
    unchecked: Code | None
    """The gravest thing that cannot be told of the donors that are left."""


class _Items(NamedTuple):
    condition: Positions
    """Of each item."""
    successes: Floats
    n: Floats
    """Both models by items."""
    sent: Positions
    """The system messages and then the others, as in `Trials.sent`: 2 by models by items."""


class Panel:
    """The cells of one evaluation as arrays, with a row for each model."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells, self.conditions = cells, cells[0].conditions
        self.row = {cell.model: at for at, cell in enumerate(cells)}
        self.base, self.bases = pd.factorize(np.array([c.weights for c in cells], dtype=object))
        self.targets = np.array([cell.target for cell in cells])
        self.trials = np.array([cell.trials.n for cell in cells])
        self._last: tuple[int, Compared] | None = None

    def cell(self, model: str) -> Cell:
        return self.cells[self.row[model]]

    def by_base(self, values: Floats) -> Floats:
        """Rows of models as rows of `bases`, whose variants are averaged."""
        return mean(values.T, np.arange(len(self.bases))[:, None] == self.base).T

    def strangers(self, at: int) -> Mask:
        """The measured models of other bases."""
        return np.asarray((self.base != self.base[at]) & np.isfinite(self.targets).any(axis=1))

    def comparable(self, at: int) -> Mask:
        """The strangers that are left on some unit of this model's."""
        targets = self.compared(at).targets
        return np.asarray(self.strangers(at) & np.isfinite(targets + targets[at]).any(axis=1))

    def compared(self, at: int) -> Compared:
        """Fingerprints decide where they agree. Otherwise ids do, and failing those, sizes."""
        if self._last is None or self._last[0] != at:
            self._last = at, self._compared(at)
        return self._last[1]

    def _compared(self, at: int) -> Compared:
        prints, donors = self._fingerprints, self.strangers(at)
        both = (self.trials > 0) & (self.trials[at] > 0)
        known = (prints >= 0) & (prints[at] >= 0)
        other_system, other_messages, seen = self._messages(at)
        unlike = other_system | other_messages
        same = known & (prints == prints[at])
        for row in np.flatnonzero(unlike.any(axis=1)):
            same[row, self._items.condition[unlike[row]]] = False
        by_id = self._has_items & self._has_items[at] & ~same
        blind = both & ~known & ~by_id
        larger = self._more_trials(at, blind) & donors
        beyond_cap = larger & ((prints[at] >= 0) | self._has_items[at]).any()
        targets = self.targets
        if not (same | ~both)[donors].all():
            rates = ratio(np.array([cell.trials.count for cell in self.cells]), self.trials)
            rates[(known & ~same & ~by_id) | (blind & beyond_cap[:, None])] = np.nan
            if (by_id & both)[donors].any():
                rates = self._on_shared_items(at, rates, by_id, unlike)
            targets = self.conditions.targets(self.cells[0].trials.keys, rates)
        shared = np.isfinite(self.targets + self.targets[at])
        lost = (shared & ~np.isfinite(targets)).any(axis=1)
        apart = lost | (~shared.any(axis=1) & (self.conditions.unit == "item"))
        other_prompt = other_system.any(axis=1)
        left_out = {
            Code.OTHER_SYSTEM_PROMPT: donors & other_prompt,
            Code.OTHER_MESSAGES: donors & other_messages.any(axis=1) & ~other_prompt,
            Code.MORE_TRIALS: beyond_cap,
            Code.OTHER_ITEMS: donors & apart & ~unlike.any(axis=1) & ~beyond_cap,
        }
        left = donors & np.isfinite(targets + targets[at]).any(axis=1)
        unknown = {
            Code.FEWER_TRIALS: 2 * larger[left].sum() > left.sum(),
            Code.ITEMS_UNCHECKED: blind[left].any(),
            Code.MESSAGES_UNCHECKED: not seen[left].all(),
        }
        return Compared(targets, left_out, next((code for code in unknown if unknown[code]), None))

    def _messages(self, at: int) -> tuple[Mask, Mask, Mask]:
        """Where system and other messages differ from this model's; whose could be compared."""
        sent = self._items.sent
        known = (sent >= 0) & (sent[:, [at]] >= 0)
        other_system, other_messages = known & (sent != sent[:, [at]])
        return other_system, other_messages, np.asarray(known.any(axis=2).all(axis=0))

    def _more_trials(self, at: int, blind: Mask) -> Mask:
        """The models whose size is all that tells of their items, and is well above this one's."""
        found, owed = np.zeros(len(blind), dtype=bool), self.cells[at].trials.owed
        for row in np.flatnonzero(blind.any(axis=1)):
            found[row] = np.median(self.trials[row, blind[row]] / owed[blind[row]]) > _MORE_TRIALS
        return found

    def _on_shared_items(self, at: int, rates: Floats, by_id: Mask, unlike: Mask) -> Floats:
        """Rates over those of the model's items that enough donors have, or else that any has.

        A donor needs half of these in a condition.
        """
        condition, count, n, _ = self._items
        count, n = np.where(unlike, 0, [count, n])
        has = np.where(by_id[:, condition], n > 0, np.isfinite(rates)[:, condition])
        members = (np.arange(len(self.bases))[:, None] == self.base) & self.strangers(at)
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
    def _items(self) -> _Items:
        each = [cell.trials.outcomes for cell in self.cells]
        condition, item, count, n = map(np.concatenate, zip(*each, strict=True))
        model = np.repeat(np.arange(len(each)), [len(outcomes.n) for outcomes in each])
        size = self.trials.shape[1]
        pairs, column = np.unique(item * size + condition, return_inverse=True)
        grids, sent = np.zeros((2, len(each), len(pairs))), np.full((2, len(each), len(pairs)), -1)
        grids[:, model, column] = count, n
        for row, cell in enumerate(self.cells):
            if cell.trials.sent is not None:
                sent[:, row, column[model == row]] = cell.trials.sent
        return _Items(pairs % size, grids[0], grids[1], sent)
