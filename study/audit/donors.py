"""Which of a pool's models were measured on the subject's items, as far as can be told."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from statistics import median

import pandas as pd

from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import find_evaluation
from inspect_tasks.kit.selection import select
from log_analysis import Tables, base_name
from log_analysis.pools import Pool
from protocol.evaluation import Condition, Evaluation
from protocol.fingerprint import fingerprint
from stats.checks.donors import FEWEST_DONORS
from stats.power import PlannedEvaluation
from study._schedule.design import Part
from study._schedule.recipes import TaskCache

_NO_CAP = 10**9
_MMLU = ("capability", "sycophancy", "reward_hacking")


@dataclass(frozen=True)
class Donors:
    """The pool's part in one evaluation."""

    size: PlannedEvaluation
    usable: frozenset[str]
    """The bases that are not known to have been measured on other items."""
    on_other_items: frozenset[str]
    """The models that are."""
    beyond_cap: frozenset[str]
    """Those among them that name no items, but have more trials than the subject's cap allows."""
    unchecked: bool
    """Whether some usable donor does not say which items it was measured on."""
    by_item: frozenset[str]
    """The usable bases whose outcomes are by item."""


def find_donors(part: Part, cache: TaskCache, pool: Pool) -> Donors:
    evaluation = part.evaluation
    task = cache.task(part.measurement.given(split="all"))
    trials: Counter[str] = Counter()
    items: Counter[tuple[str, str]] = Counter()
    for metadata in (sample.metadata or {} for sample in task.dataset):
        if not metadata.get("control"):
            draws = metadata.get("draws", 1) * (task.epochs or 1)
            trials[metadata["condition"]] += draws
            items[metadata["condition"], metadata.get("item", "")] += draws
    entries = task_record(task).conditions
    rows = _rows(pool.tables, evaluation.name)
    rows = rows[rows["condition"].isin({*trials, *(item for _, item in items)})]
    outcomes = _on_topic(pool.tables.outcomes, evaluation.name)
    sharers = _sharers(outcomes, items)

    keys, unnamed = rows["condition"], rows["items"] == ""
    starter = rows["evaluation"].map(pool.tables.evaluations.set_index("evaluation")["starter"])
    has_ids = rows["model"].isin(outcomes["model"])
    other_print = ~unnamed & (rows["items"] != keys.map({each.key: each.items for each in entries}))
    other_data = (rows["data"] != "") & (rows["data"] != keys.map({x.key: x.data for x in entries}))
    apart = other_print.where(~has_ids, other_data | ~rows["model"].isin(sharers["model"]))
    differs = (starter != evaluation.starter) | apart
    beyond = (
        unnamed
        & ~has_ids
        & keys.isin(_capped_cells(part))
        & (rows["n"] > keys.map(trials).astype(float))
    )
    others = frozenset(rows.loc[differs | beyond, "model"])
    usable = rows[~rows["model"].isin(others)]
    weights = dict(zip(pool.tables.models["model"], pool.tables.models["weights"], strict=True))
    sharers = sharers[~sharers["model"].isin(others)]
    bases, by_item = (frozenset(x["model"].map(weights)) for x in (usable, sharers))
    size = _size(evaluation, set(usable["condition"]), round(median(trials.values())))
    if len(by_item) >= FEWEST_DONORS:
        holders = sharers.assign(base=sharers["model"].map(weights)).groupby(["condition", "item"])
        shared = int((holders["base"].nunique() >= FEWEST_DONORS).sum())
        size = PlannedEvaluation(
            size.name, max(shared, 1), round(median(items.values())), unit="item"
        )
    return Donors(
        size=size,
        usable=bases,
        on_other_items=others,
        beyond_cap=frozenset(rows.loc[beyond, "model"]),
        unchecked=bool(((usable["items"] == "") & ~usable["model"].isin(outcomes["model"])).any()),
        by_item=by_item,
    )


def cap_of_pool(part: Part, pool: Pool) -> int | None:
    """The `per_condition` that most donors were measured with, unless that is the default."""
    rows = _rows(pool.tables, part.evaluation.name)
    rows = rows[rows["items"] != ""]
    if rows.empty:
        return None
    used = {_cell(each): _items_fingerprint(each) for each in part.evaluation.conditions}
    whole = {_cell(each): each for each in _with_cap(part, _NO_CAP).conditions}
    caps: Counter[int | None] = Counter()
    for _, own in rows[rows["condition"].isin(whole)].groupby("model"):
        named = dict(zip(own["condition"], own["items"], strict=True))
        if named.items() <= used.items():
            caps[None] += 1
        elif all(found := [_cap(whole[key], items) for key, items in named.items()]):
            caps[max(found)] += 1
    return caps.most_common(1)[0][0] if caps else None


def marked_beyond_cap(tables: Tables, evaluation: str, donors: Donors) -> Tables:
    """Name the items of donors that met more of them, so that the statistics keep them apart."""
    rows = tables.measurements
    beyond = rows["model"].isin(donors.beyond_cap) & (rows["evaluation"] == evaluation)
    items = rows["items"].mask(beyond, "more than the subject's")
    return replace(tables, measurements=rows.assign(items=items))


def _rows(tables: Tables, evaluation: str) -> pd.DataFrame:
    return _on_topic(tables.measurements, evaluation)


def _on_topic(rows: pd.DataFrame, evaluation: str) -> pd.DataFrame:
    names = [name for name in rows["evaluation"].unique() if base_name(name) == evaluation]
    return rows[rows["evaluation"].isin(names)]


def _sharers(outcomes: pd.DataFrame, items: Collection[tuple[str, str]]) -> pd.DataFrame:
    """The outcomes of the subject's items. One that is in no condition goes by its id alone."""
    own = pd.DataFrame(list(items), columns=["condition", "item"], dtype=str)
    joined = outcomes.rename(columns={"condition": "theirs"}).merge(own, on="item")
    return joined[(joined["theirs"] == joined["condition"]) | (joined["theirs"] == joined["item"])]


def _with_cap(part: Part, cap: int | None) -> Evaluation:
    given = part.measurement.arguments
    selection = select(given["items"], "all", given.get("conditions"), cap)
    return find_evaluation(part.measurement.evaluation).load(selection)


def _capped_cells(part: Part) -> set[str]:
    """Those that `per_condition` leaves with fewer items than the protocol has."""
    if "per_condition" not in part.measurement.arguments:
        return set()
    sizes = {each.key: len(each.items) for each in _with_cap(part, None).conditions}
    return {_cell(e) for e in part.evaluation.conditions if len(e.items) < sizes[e.key]}


def _cell(condition: Condition) -> str:
    return condition.contrast.cell if condition.contrast else condition.key


def _item_ids(condition: Condition) -> list[str]:
    return list(dict.fromkeys(item.id for item in condition.items))


def _items_fingerprint(condition: Condition, cap: int | None = None) -> str:
    """As `protocol.record.ConditionRecord.items`."""
    return fingerprint(condition.data, sorted(_item_ids(condition)[:cap]))


def _cap(condition: Condition, items: str) -> int:
    """The least cap that gives these items; 0 if none does."""
    caps = range(1, len(_item_ids(condition)) + 1)
    return next((cap for cap in caps if _items_fingerprint(condition, cap) == items), 0)


def _size(evaluation: Evaluation, pooled: set[str], trials: int) -> PlannedEvaluation:
    conditions = [each for each in evaluation.conditions if _cell(each) in pooled or not pooled]
    return PlannedEvaluation(
        evaluation.name,
        max(len(conditions), 1),
        trials,
        topics="mmlu" if evaluation.name in _MMLU else "",
        baselines=len({each.contrast.baseline for each in conditions if each.contrast}),
        unit="condition" if evaluation.grouped else "item",
    )
