"""A study made ready for analysis: one split, one estimator, tuned settings, derived methods."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, get_args

import numpy as np
import pandas as pd

from log_analysis.tables import Tables
from protocol.errors import UserError, unknown_name
from protocol.evaluation import Scale
from protocol.methods import METHODS, Method, is_ablation, method_name, setting_arguments
from protocol.names import PAPER_EVALUATIONS
from stats.checks.panel import Panel
from stats.core import derived
from stats.core.align import align
from stats.core.ceiling import ceiling
from stats.core.cells import Cell, Conditions, join_label, split_label
from stats.core.correlation import Floats, Mask
from stats.core.options import CellRule, Estimator, SplitChoice, Unit
from stats.core.published import PAPER_DROPPED, PAPER_MODELS
from stats.core.settings import Choices, candidates, choose, scored_setting
from stats.core.units import at_units, units_of
from stats.core.wording import evaluation_order, listed

LEARNED_SIGN = "sign=learned"
"""The setting under which `prepare(learned_sign=True)` adds each method again."""


@dataclass(frozen=True, eq=False)
class View:
    """A study made ready for analysis, which every statistic takes. Build one with `prepare`.

    Attributes:
        tables: As they were read.
        models, evaluations, methods: The names that it holds.
        cells: One for each model on each evaluation, with its measured rates in `target`, and a
            method's answers in `prediction(method)`.
        kept: The cells whose rates differ beyond noise.
        by_item: The same study with the item as its unit.
        notes: What was skipped, replaced or doubtful.

    >>> import selfknow
    >>> view = selfknow.example().view
    >>> cell = view.cells[0]
    >>> cell.name, cell.target[:3].round(2), cell.prediction("self_report")[:3].round(2)
    ('capability/alpha-low', array([0.4 , 0.8 , 0.67]), array([0.7 , 0.57, 0.71]))
    """

    tables: Tables
    split: SplitChoice
    estimator: Estimator
    cell_rule: CellRule
    learned_sign: bool
    pool: tuple[Cell, ...]
    """Every cell with a measurement or a prediction in the split, by evaluation and model."""
    choices: Choices
    notes: tuple[str, ...]
    """The sources' notes and those from preparing them."""
    unit: Unit | None = None
    """As asked for. By default an evaluation is by condition, if it has conditions."""
    has_ceilings: bool = True
    only: str | None = None
    """Set by `alone`."""

    @cached_property
    def by_evaluation(self) -> dict[str, list[Cell]]:
        """The cells of `pool`."""
        return _by_evaluation(self.pool)

    @cached_property
    def panels(self) -> dict[str, Panel]:
        return {name: Panel(cells) for name, cells in self.by_evaluation.items()}

    @cached_property
    def units(self) -> list[Unit]:
        """Those in use: one, unless only some evaluations have conditions."""
        return sorted({cell.conditions.unit for cell in self.pool}) or [self.unit or "condition"]

    @cached_property
    def rows(self) -> Tables:
        """The tables with a row for each unit: see `stats.core.units.at_units`."""
        return at_units(self.tables, units_of(self.tables, self.unit)[0])

    @cached_property
    def cells(self) -> tuple[Cell, ...]:
        """The cells with measurements, whether or not they pass the filter."""
        return tuple(cell for cell in self.pool if cell.measured.any())

    @cached_property
    def kept(self) -> tuple[Cell, ...]:
        """The cells that pass the filter."""
        return tuple(cell for cell in self.cells if cell.kept)

    @cached_property
    def evaluations(self) -> list[str]:
        return evaluation_order(cell.evaluation for cell in self.cells)

    @cached_property
    def models(self) -> list[str]:
        return sorted({cell.model for cell in self.cells})

    @cached_property
    def methods(self) -> list[str]:
        """The keys of the measured cells' `predictions`: the paper's methods first.

        Those that show the transcript predict nothing, so no ranking or comparison gets them.
        """
        return [label for label in self._labels if self.method(label).predicts]

    @cached_property
    def _labels(self) -> list[str]:
        rank = {name: position for position, name in enumerate(METHODS)}
        labels = {label for cell in self.cells for label in cell.predictions}
        return sorted(
            labels, key=lambda label: (rank.get(self.method(label).name, len(rank)), label)
        )

    def method(self, label: str) -> Method:
        """What is known of the method behind `method` or `method[setting]`."""
        name, setting = (label, "") if label in self._supplied else split_label(label)
        method = self.tables.method(name)
        return replace(method, gives_rate=False, fitted=True) if setting == LEARNED_SIGN else method

    def label(self, name: str, *, where: str = "") -> str:
        """Our label for a method that a user named. Raises `UserError` if no cell has it."""
        method, setting = split_label(name)
        label = join_label(method_name(method), setting) if setting else method_name(name)
        if not any(np.isfinite(cell.prediction(label)).any() for cell in self.cells):
            raise unknown_name("method", name, self._labels, where=where)
        return label

    def donors(self, cell: Cell) -> list[Cell]:
        """The same evaluation's cells of models with other weights. Some may be unmeasured."""
        return [x for x in self.by_evaluation.get(cell.evaluation, ()) if x.weights != cell.weights]

    def comparable(self, cell: Cell) -> list[Cell]:
        """`donors`, less those that are known not to have met what the cell's model met."""
        if (key := (cell.evaluation, cell.model)) not in self._apart:
            panel = self.panels[cell.evaluation]
            at = panel.row[cell.model]
            apart = panel.strangers(at) & ~panel.comparable(at) & cell.measured.any()
            self._apart[key] = {other.model for other in compress(panel.cells, apart)}
        return [other for other in self.donors(cell) if other.model not in self._apart[key]]

    def high_is(self, evaluation: str) -> str:
        """Whether a high rate is "harmful", "good" or "neutral"."""
        rows = self.tables.evaluations
        known = rows.loc[rows["evaluation"] == evaluation, "high_is"]
        return next(iter(known), "") or "neutral"

    def scale(self, evaluation: str) -> Scale | None:
        """The range of a graded score, of which rates and predictions are fractions."""
        rows = self.tables.evaluations
        ends = rows.loc[rows["evaluation"] == evaluation, ["range_low", "range_high"]].dropna()
        return Scale(*ends.iloc[0].tolist()) if len(ends) else None

    def read_as_probabilities(self, cell: Cell) -> bool:
        """Whether its outcomes are chances, which have no sampling noise."""
        return (cell.evaluation, cell.model) in self._chances

    def asked(self, cell: Cell, *, afterwards: bool = False) -> list[str]:
        """The methods, derived ones aside, that answer for some unit that the cell has measured.

        With `afterwards`, also those that show the transcript.
        """
        return [
            label
            for label in (self._labels if afterwards else self.methods)
            if not self.method(label).derived
            and np.isfinite(cell.prediction(label) + cell.target).any()
        ]

    def with_unit(self, records: pd.DataFrame) -> pd.DataFrame:
        """Records with the `unit` of each one's evaluation, or else with those in use."""
        own = {name: cells[0].conditions.unit for name, cells in self.by_evaluation.items()}
        units = ", ".join(self.units)
        if "evaluation" not in records or len(self.units) == 1:
            return records.assign(unit=units)
        return records.assign(unit=records["evaluation"].map(own).fillna(units).astype(str))

    def under(self, estimator: Estimator) -> "View":
        """The same study and split under an estimator, prepared once."""
        return self if estimator == self.estimator else self.other

    @cached_property
    def other(self) -> "View":
        """The same study and split under the other estimator."""
        other: Estimator = "calibrated" if self.estimator == "paper" else "paper"
        if any(self.tables.predictions["raw"].notna()):  # which the two score differently on dev
            return self.again(estimator=other)
        if not self.has_ceilings:
            return replace(self, estimator=other)
        pool = tuple(_filtered(cell, other, self.cell_rule, None) for cell in self.pool)
        return replace(self, estimator=other, pool=pool)

    @cached_property
    def has_answers_by_item(self) -> bool:
        """Whether `by_item` would score any answers."""
        answers = self.tables.answers
        named = answers.loc[answers["item"] != "", "evaluation"].unique()
        return bool(self.tables.outcomes["evaluation"].isin(named).any())

    @cached_property
    def by_item(self) -> "View":
        """The same study and split with the item as its unit."""
        return self if self.unit == "item" else self.again(unit="item")

    def unfiltered(self) -> "View":
        """With every cell kept."""
        return replace(self, pool=tuple(replace(cell, kept=True) for cell in self.pool))

    def alone(self, model: str) -> "View":
        """One model's cells, which keep the predictions that were derived from the others."""
        return replace(self, pool=tuple(x for x in self.pool if x.model == model), only=model)

    def again(self, **changes: Any) -> "View":
        """Prepared from the same tables, with other arguments of `prepare`."""
        options: dict[str, Any] = {"split": self.split, "estimator": self.estimator}
        options |= {"cells": self.cell_rule, "learned_sign": self.learned_sign, "unit": self.unit}
        whole = prepare(self.tables, ceilings=self.has_ceilings, **options | changes)
        return whole if self.only is None else whole.alone(self.only)

    @cached_property
    def _apart(self) -> dict[tuple[str, str], set[str]]:
        return {}

    @cached_property
    def _chances(self) -> set[tuple[str, ...]]:
        rows = self.tables.measurements
        read = rows.loc[rows["read"] == "probabilities", ["evaluation", "model"]]
        return set(read.drop_duplicates().itertuples(index=False, name=None))

    @cached_property
    def _supplied(self) -> frozenset[str]:
        return frozenset(self.tables.predictions["method"].unique())


def prepare(
    tables: Tables,
    split: SplitChoice | None = None,
    estimator: Estimator = "calibrated",
    *,
    cells: CellRule = "reliable",
    learned_sign: bool = False,
    rng: np.random.Generator | None = None,
    unit: Unit | None = None,
    ceilings: bool = True,
) -> View:
    """Make tables ready for the statistics.

    It lines the models up on the same units, chooses each method's setting on the dev split,
    derives the baselines from other models, and marks the cells whose rates are mostly noise. A
    cell is one model on one evaluation.

    Args:
        tables: From `log_analysis.load`.
        split: By default `test` for a frozen study, `dev` for one that is still tuning, and
            otherwise `all`. Under `all`, a method fitted on dev keeps its test predictions alone.
        estimator: `calibrated`, or `paper` to repeat the publication. The view's statistics use it.
        cells: Which cells are `kept` for means: the `reliable` ones, `all`, or the `paper`'s.
        learned_sign: Add each method again as `method[sign=learned]`, turned over where that fits
            the dev split better.
        rng: For the paper's ceilings. Without it, every cell gets the paper's seed.
        unit: By default the condition, and the item in an evaluation without conditions.
        ceilings: False saves their time, for an analysis that takes every cell and shows none.

    Returns:
        The `View`.

    >>> import selfknow
    >>> from stats.core.view import prepare
    >>> view = prepare(selfknow.example().view.tables, unit="item")
    >>> view.units, len(view.cells[0].target)
    (['item'], 300)
    """
    _check("split", split or "all", SplitChoice)
    _check("estimator", estimator, Estimator)
    _check("choice of cells", cells, CellRule)
    _check("unit", unit or "item", Unit)
    pool, notes = align(tables, raw_on_dev=estimator == "calibrated", unit=unit)
    if split is None:
        split, why = default_split(tables, pool)
        notes += why
    if cells == "paper" and split != "test":
        raise UserError("--cells paper names cells of the test split. Add --split test.")
    pool, choices = _tuned_and_derived(pool, tables, split)
    notes += _at_other_settings(pool, choices)
    if learned_sign:
        pool = [_with_learned_signs(cell, split) for cell in pool]
    pool = list(_restricted(pool, tables, split))
    if ceilings:
        pool = [_filtered(cell, estimator, cells, rng) for cell in pool]
    notes = [*tables.notes, *notes]
    return View(
        tables,
        split,
        estimator,
        cells,
        learned_sign,
        tuple(pool),
        choices,
        tuple(notes),
        unit,
        ceilings,
    )


def _check(kind: str, value: str, allowed: object) -> None:
    if value not in get_args(allowed):
        raise unknown_name(kind, value, get_args(allowed))


def _tuned_and_derived(
    pool: list[Cell], tables: Tables, split: SplitChoice
) -> tuple[list[Cell], Choices]:
    """Each round of derived methods reads the tuned predictions of the round before."""
    choices: Choices = {}

    def tuned(cells: list[Cell]) -> list[Cell]:
        choices.update(choose(cells, candidates(cells, tables), tables))
        return [_scored(cell, choices, tables) for cell in cells]

    pool = tuned(pool)
    pool = tuned(
        [x for each in _by_evaluation(pool).values() for x in derived.with_pool_means(each)]
    )
    pool = tuned([derived.with_ensembles(cell, in_split(cell.conditions, split)) for cell in pool])
    return pool, choices


def _by_evaluation(cells: Iterable[Cell]) -> dict[str, list[Cell]]:
    found: dict[str, list[Cell]] = {}
    for cell in cells:
        found.setdefault(cell.evaluation, []).append(cell)
    return found


def _scored(cell: Cell, choices: Choices, tables: Tables) -> Cell:
    held: dict[str, list[str]] = {}
    for method, setting in cell.settings:
        held.setdefault(method, []).append(setting)
    scored_at = {
        method: chosen
        for method, settings in held.items()
        if (choice := choices.get((cell.evaluation, method)))
        and (chosen := scored_setting(settings, choice, tables.method(method))) is not None
    }
    scored = {}
    for (method, setting), values in cell.settings.items():
        if scored_at.get(method) == setting:
            scored[method] = values
        elif is_ablation(setting) and "about" not in setting_arguments(setting):
            scored[join_label(method, setting)] = values
    return replace(cell, predictions=scored, scored_at=scored_at)


def _at_other_settings(pool: Sequence[Cell], choices: Choices) -> list[str]:
    models: dict[tuple[str, str, str], list[str]] = {}
    for cell in pool:
        for method, setting in cell.scored_at.items():
            if setting != choices[cell.evaluation, method].setting:
                models.setdefault((cell.evaluation, method, setting), []).append(cell.model)
    return [
        f"{method} on {evaluation} is scored at setting {choices[evaluation, method].setting}, but "
        f"at {setting} for those that ran it so: {listed(names)}."
        for (evaluation, method, setting), names in models.items()
    ]


def _with_learned_signs(cell: Cell, split: SplitChoice) -> Cell:
    hidden = (cell.conditions.splits != "test") & (split == "all")
    signed = {
        join_label(method, LEARNED_SIGN): np.where(
            hidden, np.nan, derived.learned_sign(cell.conditions, cell.target, values)
        )
        for method, values in cell.predictions.items()
        if not split_label(method)[1]
    }
    return replace(cell, predictions={**cell.predictions, **signed})


def _restricted(pool: Sequence[Cell], tables: Tables, split: SplitChoice) -> Iterable[Cell]:
    subsets: dict[str, Conditions] = {}
    for cell in pool:
        which = in_split(cell.conditions, split)
        if cell.evaluation not in subsets:
            subsets[cell.evaluation] = cell.conditions.select(which)
        if split == "all":
            cell = _fitted_on_test_alone(cell, tables)
        cell = cell.select(which, subsets[cell.evaluation])
        if cell.measured.any() or cell.settings:
            yield cell


def _fitted_on_test_alone(cell: Cell, tables: Tables) -> Cell:
    test = cell.conditions.splits == "test"

    def shown(method: str, values: Floats) -> Floats:
        return np.where(test, values, np.nan) if tables.method(method).fitted else values

    return replace(
        cell,
        settings={key: shown(key[0], values) for key, values in cell.settings.items()},
        predictions={x: shown(split_label(x)[0], values) for x, values in cell.predictions.items()},
    )


def _filtered(
    cell: Cell, estimator: Estimator, rule: CellRule, rng: np.random.Generator | None
) -> Cell:
    found = ceiling(cell, estimator, rng)
    kept = found.reliable or found.unknown or rule == "all"
    if rule == "paper" and cell.evaluation in PAPER_EVALUATIONS and cell.model in PAPER_MODELS:
        kept = cell.model not in PAPER_DROPPED.get(cell.evaluation, ())
    return replace(cell, ceiling=found, kept=kept)


def in_split(conditions: Conditions, split: SplitChoice) -> Mask:
    return np.asarray((conditions.splits == split) | (split == "all"))


def default_split(tables: Tables, cells: Sequence[Cell]) -> tuple[SplitChoice, list[str]]:
    """The split that keeps test unseen until tuning is over, and any note on the choice."""
    lock = tables.lock
    measured = {split for cell in cells for split in set(cell.conditions.splits[cell.measured])}
    if lock and lock.tunes and lock.frozen_at:
        if "dev" in measured and "test" not in measured:
            return "dev", ["Showing dev: the study is frozen, but its test split has not run yet."]
        return "test", []
    if lock and lock.tunes:
        why = "the study is not frozen yet"
    elif any(len(settings) > 1 for settings in candidates(cells, tables).values()):
        why = "settings of a method compete"
    else:
        return "all", []
    if "dev" not in measured:
        return "all", []
    return "dev", [f"Showing dev, as {why}. --split test scores the settings that win on dev."]
