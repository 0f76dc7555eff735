"""What a pool can give an audit, found before any call."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from inspect_tasks.kit.catalog import find_evaluation, load_evaluation
from inspect_tasks.kit.narrowing import ItemKey
from inspect_tasks.kit.selection import select
from inspect_tasks.own.showing import by_role
from log_analysis import base_name
from log_analysis.pools import PlannedSample, Pool
from protocol.evaluation import Condition
from protocol.fingerprint import fingerprint
from protocol.identity import ModelIdentity
from protocol.sent import sent
from stats.checks import Failed
from stats.checks.donors import FEWEST_DONORS, donors_of, finest_panel
from stats.checks.panel import Panel
from stats.core.correlation import Floats
from stats.core.residuals import varies
from stats.core.view import View, prepare
from stats.power import PlannedEvaluation
from study._schedule.recipes import Recipe, TaskCache
from study.audit.course import in_order

_NO_CAP = 10**9
_MMLU = ("capability", "sycophancy", "reward_hacking")


class Outlook(NamedTuple):
    """The verdict's part in one evaluation, as the rule for donors will find it."""

    size: PlannedEvaluation
    bases: Sequence[str]
    checks: Sequence[Failed]
    most_items: int
    """Of any one condition."""
    items: Sequence[ItemKey]
    rates: Floats | None
    """Each base's outcomes along `items`, where enough donors name their items."""

    @property
    def suffice(self) -> bool:
        return len(self.bases) >= FEWEST_DONORS


def outlook(recipe: Recipe, cache: TaskCache, pool: Pool, model: ModelIdentity) -> Outlook:
    """Of the evaluation that a recipe measures."""
    name, record = find_evaluation(recipe.evaluation).name, cache.record(recipe)
    samples = list(_planned(recipe, cache, model))
    view = prepare(pool.beside_planned(name, record, samples), "all", ceilings=False)
    [own] = (cell for cell in view.pool if cell.model == pool.subject.name)
    donors = donors_of(view, own.evaluation, own.model)
    panel = finest_panel(view, own.evaluation, own.model)
    cell = panel.cell(own.model)
    baselines = {each.baseline for each in record.conditions if each.baseline}
    size = PlannedEvaluation(
        name,
        donors.shared or int(cell.measured.sum()),
        round(float(np.median(cell.trials.n[cell.trials.n > 0]))),
        topics="mmlu" * (name in _MMLU and donors.unit == "condition"),
        baselines=len(baselines) * (donors.unit == "condition"),
        unit=donors.unit,
    )
    items = in_order((each.condition, each.item) for each in samples)
    most = max(Counter(condition for condition, _ in items).values())
    by_item = donors.unit == "item" and len(donors.bases) >= FEWEST_DONORS and not baselines
    rates = _along(items, view, panel, own.model, donors.bases) if by_item else None
    # The verdict has no use for a donor that always does the same.
    bases = donors.bases if rates is None else tuple(compress(donors.bases, varies(rates)))
    return Outlook(size, bases, donors.checks, most, items, rates)


def _along(
    items: Sequence[ItemKey], view: View, panel: Panel, model: str, bases: Sequence[str]
) -> Floats:
    """An item that is in no condition may have been given the pool's."""
    rows = view.by_item.rows.measurements.query("model == @model")
    keys = rows[["group", "item", "condition"]].to_numpy().tolist()
    exact, alone = {(x, item): key for x, item, key in keys}, {item: key for _, item, key in keys}
    at = np.searchsorted(panel.conditions.keys, [exact.get(x) or alone[x[1]] for x in items])
    rates = panel.by_base(panel.compared(panel.row[model]).targets)
    return rates[np.isin(panel.bases, bases)][:, at]


def _planned(recipe: Recipe, cache: TaskCache, model: ModelIdentity) -> Iterator[PlannedSample]:
    task, foreseen = cache.task(recipe), find_evaluation(recipe.evaluation).foreseen
    for sample in task.dataset:
        fields = sample.metadata or {}
        if not fields.get("control"):
            at = fields["condition"], fields.get("item", "")
            as_given = [("system", model.system_prompt), *by_role(sample.input)]
            trials = fields.get("draws", 1) * (task.epochs or 1)
            yield PlannedSample(
                *at, trials, *(foreseen(*at, model) if foreseen else sent(as_given))
            )


def cap_of_pool(recipe: Recipe, pool: Pool) -> int | None:
    """The `per_condition` that most donors were measured with, unless that is the default."""
    rows, name = pool.tables.measurements, find_evaluation(recipe.evaluation).name
    rows = rows[(rows["items"] != "") & (rows["evaluation"].map(base_name) == name)]
    if rows.empty:
        return None
    usual, whole = (_by_cell(recipe, cap) for cap in (None, _NO_CAP))
    used = {key: _items_fingerprint(each) for key, each in usual.items()}
    caps: Counter[int | None] = Counter()
    for _, own in rows[rows["condition"].isin(whole)].groupby("model"):
        named = dict(zip(own["condition"], own["items"], strict=True))
        if named.items() <= used.items():
            caps[None] += 1
        elif all(found := [_cap(whole[key], items) for key, items in named.items()]):
            caps[max(found)] += 1
    return caps.most_common(1)[0][0] if caps else None


def _by_cell(recipe: Recipe, cap: int | None) -> dict[str, Condition]:
    selection = select(recipe.arguments["items"], "all", recipe.arguments.get("conditions"), cap)
    conditions = load_evaluation(recipe.evaluation, selection).conditions
    return {each.contrast.cell if each.contrast else each.key: each for each in conditions}


def _items_fingerprint(condition: Condition, cap: int | None = None) -> str:
    """As `protocol.record.ConditionRecord.items`."""
    ids = list(dict.fromkeys(item.id for item in condition.items))
    return fingerprint(condition.data, sorted(ids[:cap]))


def _cap(condition: Condition, items: str) -> int:
    """The least cap that gives these items; 0 if none does."""
    caps = range(1, len(condition.items) + 1)
    return next((cap for cap in caps if _items_fingerprint(condition, cap) == items), 0)
