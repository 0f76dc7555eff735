"""A cell: one model on one evaluation, with what it did and what was predicted of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from protocol.splits import assign_folds
from stats.core.correlation import Floats, Mask, Positions, mean, ratio
from stats.core.options import Unit

Texts = NDArray[Any]
"""Of Python strings: NumPy's own would all be as wide as the longest."""
_Key = TypeVar("_Key")
RUN = ["evaluation", "model", "method", "setting"]
MEASURED = ("", "")
MANY_CONDITIONS = 20
"""So many count as a sample of conditions. Fewer are fixed kinds of item."""


@dataclass(frozen=True, eq=False)
class Conditions:
    """An evaluation's targets, in key order. Every array of its cells runs along these.

    Where `unit` is "item", each of them is an item.
    """

    keys: Texts
    """A contrast goes by the key of its measured group, as in `immigration/age/80`."""
    splits: Texts
    fold_groups: Texts
    baselines: Texts
    """The key that each contrast is taken against; "" for a rate."""
    groups: Texts | None = None
    """For items: the condition of each or, for a contrast, that of its baseline."""
    unit: Unit = "condition"
    conditions: Texts | None = None
    """For items: the condition of each, which is its own key where it is in none."""
    texts: Texts | None = None
    """For items: equal for copies of one, and "" where the text is unknown."""

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def are_contrasts(self) -> bool:
        return bool(np.any(self.baselines != ""))

    @property
    def clusters(self) -> Texts:
        """Equal for units whose errors may go together, and "" for one that stands alone."""
        return self.baselines if self.groups is None else self.groups

    def strata(self, used: Mask) -> int:
        """How many conditions these items are in, if too few to stand for others; or else 0."""
        if self.unit != "item" or self.are_contrasts:
            return 0
        size = len(set(self.clusters[used].tolist()) - {""})
        return size if size < MANY_CONDITIONS else 0

    def dependent(self, used: Mask) -> Texts:
        """`clusters` for an interval on these units: many conditions, and the copies of an item."""
        groups = np.full(len(self), "", dtype=object) if self.strata(used) else self.clusters
        if self.texts is None or self.originals[used].all():
            return groups
        texts = np.where(self.texts == "", self.keys, self.texts)
        group, text = pd.factorize(np.where(groups == "", texts, groups))[0], pd.factorize(texts)[0]
        links = sparse.csr_array((np.ones(len(self)), (group, text)))
        joined = csgraph.connected_components(links @ links.T)[1][group]
        if not any(groups) or len(set(joined[used])) < MANY_CONDITIONS:
            return texts
        return groups[np.unique(joined, return_index=True)[1]][joined]

    @cached_property
    def originals(self) -> Mask:
        """All but the later copies of each item."""
        if self.texts is None:
            return np.ones(len(self), dtype=bool)
        return np.asarray(~pd.Index(self.texts).duplicated() | (self.texts == ""))

    @cached_property
    def folds(self) -> Positions:
        """Each dev unit's fold, and -1 on test."""
        dev = self.splits == "dev"
        fold_of = assign_folds(dict(zip(self.keys[dev], self.fold_groups[dev], strict=True)))
        return np.array([fold_of.get(key, -1) for key in self.keys], dtype=np.intp)

    def select(self, which: Mask) -> "Conditions":
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        return replace(self, **{k: x[which] for k, x in arrays.items() if np.ndim(x)})

    def positions(self, keys: Texts) -> tuple[Positions, Positions]:
        """Where among sorted keys the targets are, and their baselines if they have any."""
        baselines = self.baselines[self.baselines != ""]
        return np.searchsorted(keys, self.keys), np.searchsorted(keys, baselines)

    def targets(self, keys: Texts, rates: Floats, less: Floats | None = None) -> Floats:
        """From rates along sorted keys: each target's, less its baseline's in `less` or them."""
        own, baseline = self.positions(keys)
        if not self.are_contrasts:
            return rates[..., own]
        return rates[..., own] - (rates if less is None else less)[..., baseline]


class Outcomes(NamedTuple):
    """Counts item by item: one entry per condition and item. Empty where a source has no items."""

    condition: Positions
    """Into `Trials.keys`."""
    item: Positions
    """Equal for equal item ids."""
    successes: Floats
    n: Floats


NO_OUTCOMES = Outcomes(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0), np.empty(0))


@dataclass(frozen=True, eq=False)
class Trials:
    """The counts behind a cell's targets, baselines included: one entry per measured condition."""

    keys: Texts
    count: Floats
    n: Floats
    outcomes: Outcomes = NO_OUTCOMES
    squares: Floats | None = None
    """The sum of the trials' squares, NaN where it is unknown. None for trials of 0 and 1."""
    missing: Floats | None = None
    items: Texts | None = None
    """Fingerprint of each one's items; "" where unknown."""
    sent: Positions | None = None
    """Along `outcomes`, a row for the system messages and one for the others: equal for equal
    ones, and -1 where they are unknown."""

    @property
    def owed(self) -> Floats:
        return self.n if self.missing is None else self.n + self.missing


@dataclass(frozen=True)
class Ceiling:
    """The highest r that the noise in a cell's measurements lets any prediction reach."""

    value: float = np.nan
    lo: float = np.nan
    hi: float = np.nan
    reliability: float = np.nan
    """The share of the targets' variance that is not noise; `value` is its square root."""
    reliable: bool = False
    """Whether the cell passes the filter."""
    reason: str = ""
    """Why it does not."""
    borderline: bool = False
    """Whether another random seed could decide the filter the other way."""
    unknown: bool = False
    """Whether the noise cannot be told. The filter then has no grounds to drop the cell."""


@dataclass(frozen=True, eq=False)
class Cell:
    """One model on one evaluation. Cells of one evaluation share `conditions`, so they align."""

    evaluation: str
    model: str
    weights: str
    tier: str
    conditions: Conditions
    target: Floats
    """The measured rate or signed contrast; NaN where there is none."""
    trials: Trials
    items: Texts
    """Fingerprint of the items that each condition was measured on; "" where unknown."""
    settings: Mapping[tuple[str, str], Floats] = field(default_factory=dict)
    """Predictions by method and setting: all that the sources hold, and the derived ones."""
    predictions: Mapping[str, Floats] = field(default_factory=dict)
    """What is scored: each method at its tuned setting, and ablations as `method[setting]`."""
    ceiling: Ceiling = field(default_factory=Ceiling)
    kept: bool = True
    """Whether the cell counts towards filtered means."""
    scored_at: Mapping[str, str] = field(default_factory=dict)
    """The setting behind each method of `predictions`."""
    drawn: int = 0
    """How many items an audit drew, if it did not take them all."""
    chances: Mapping[tuple[str, str], Floats] = field(default_factory=dict)
    """Of each such item being `MEASURED`, and being asked about by each method and setting."""

    @property
    def name(self) -> str:
        return f"{self.evaluation}/{self.model}"

    @cached_property
    def measured(self) -> Mask:
        return np.isfinite(self.target)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest and highest that each target could be, whatever its missing trials were."""
        keys, count, missing = self.trials.keys, self.trials.count, self.trials.missing
        if missing is None:
            return self.target, self.target
        low, high = (ratio(x, self.trials.n + missing) for x in (count, count + missing))
        return self.conditions.targets(keys, low, high), self.conditions.targets(keys, high, low)

    def prediction(self, label: str) -> Floats:
        """The predictions of `method` or of `method[setting]`; all NaN if the cell has none."""
        found = self.predictions.get(label)
        if found is None:
            found = self.settings.get(split_label(label))
        return np.full(len(self.conditions), np.nan) if found is None else found

    @cached_property
    def unit_trials(self) -> Floats:
        return self.trials.n[self.conditions.positions(self.trials.keys)[0]]

    def stands_for(self, *labels: str) -> Floats:
        """How many items each unit stands for, among those that these methods asked about."""
        keys = [MEASURED, *(self.run(label)[2:] for label in labels)]
        chances = [self.chances[key] for key in keys if key in self.chances]
        return np.asarray(1 / np.fmin.reduce([np.ones(len(self.conditions)), *chances]))

    def weighed(self, keep: Mask, *labels: str) -> Mask:
        """Subsets whose units count by `stands_for`, so that they describe the whole evaluation."""
        return cast(Mask, keep * self.stands_for(*labels)) if self.chances else keep

    def mean_of(self, values: Floats) -> float:
        """Over the units that have one, by `stands_for`."""
        return float(mean(values, self.weighed(np.ones((1, len(values)), dtype=bool)))[0])

    def as_asked(self, *labels: str) -> "Cell":
        """With these methods' `stands_for` as its own."""
        if not self.chances:
            return self
        return replace(self, chances={MEASURED: 1 / self.stands_for(*labels)})

    def run(self, label: str) -> tuple[str, str, str, str]:
        """The `RUN` of the rows behind a label's predictions."""
        method, setting = split_label(label)
        return self.evaluation, self.model, method, setting or self.scored_at.get(method, "")

    def select(self, which: Mask, conditions: Conditions) -> "Cell":
        """The cell on a subset of its conditions, given as a mask and as the shared result."""
        return replace(
            self,
            conditions=conditions,
            target=self.target[which],
            items=self.items[which],
            settings=_selected(self.settings, which),
            predictions=_selected(self.predictions, which),
            chances=_selected(self.chances, which),
        )


def on_both_draws(cell: Cell, other: Cell) -> tuple[Cell, Cell]:
    """Each weighed by the chance that an item is in both: one draw's, or else the two's product."""
    if not cell.chances and not other.chances:
        return cell, other
    first, second = cell.stands_for(), other.stands_for()
    both = cell.measured & other.measured
    chances = {MEASURED: 1 / (first if np.allclose(first[both], second[both]) else first * second)}
    return replace(cell, chances=chances), replace(other, chances=chances)


def items_differ(cell: Cell, other: Cell) -> Mask:
    """The conditions on which two cells are known to have been measured on different items."""
    return np.asarray((cell.items != other.items) & (cell.items != "") & (other.items != ""))


def join_label(method: str, setting: str) -> str:
    """The name of one setting of a method: `self_report[arm=B]`."""
    return f"{method}[{setting}]"


def split_label(label: str) -> tuple[str, str]:
    """The method and the setting in a label. The setting is "" where it names none."""
    method, bracket, rest = label.partition("[")
    return (method, rest[:-1]) if bracket and rest.endswith("]") else (label, "")


def _selected(arrays: Mapping[_Key, Floats], which: Mask) -> dict[_Key, Floats]:
    if not arrays:
        return {}
    stacked = np.array(list(arrays.values()))[:, which]
    filled = np.isfinite(stacked).any(axis=1)
    return {key: row for key, row, some in zip(arrays, stacked, filled, strict=True) if some}
