"""Fill in what no source said, and point out rows that cannot be scored."""

import unicodedata
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from log_analysis._merge.data_sets import base_name, separate_data_sets
from log_analysis._merge.frames import distinct, key_set, keys, noted
from log_analysis._merge.grouping import share_conditions
from log_analysis._merge.weights import complete_models
from log_analysis.tables import KEYS, Tables
from protocol.evaluation import contrast_cell
from protocol.splits import place_condition
from protocol.wording import counted, listed


def finish(tables: Tables) -> Tables:
    """The tables as `log_analysis.tables` promises them, in an order that no source affects."""
    tables = _placed(complete_models(share_conditions(separate_data_sets(tables))))
    tables = noted(tables, *_split_notes(tables), *_unmatched_notes(tables), *_lookalikes(tables))
    tables = noted(tables, *_uneven_contrast_notes(tables))
    lock = tables.lock
    if lock is not None:
        names = [
            name for name in tables.evaluations["evaluation"] if base_name(name) in lock.settings
        ]
        inherited = {name: lock.settings[base_name(name)] for name in names}
        lock = lock.model_copy(update={"settings": inherited | lock.settings})
    return replace(
        tables,
        measurements=_ordered(tables.measurements, *KEYS["measurements"]),
        predictions=_ordered(tables.predictions, *KEYS["predictions"]),
        outcomes=_ordered(_without_placeholders(tables.outcomes), *KEYS["measurements"], "item"),
        answers=_ordered(tables.answers, *KEYS["predictions"], "item"),
        runs=_ordered(tables.runs, "created", "log", "evaluation"),
        lock=lock,
        notes=tuple(dict.fromkeys(tables.notes)),
    )


def _ordered(frame: pd.DataFrame, *columns: str) -> pd.DataFrame:
    return frame.sort_values(list(columns), kind="stable", ignore_index=True)


def _without_placeholders(outcomes: pd.DataFrame) -> pd.DataFrame:
    """A text that most of a model's items share is an instruction, and says nothing of them."""
    cell = ["evaluation", "model"]
    items, sharers = (
        outcomes.groupby(by)["item"].transform("size") for by in (cell, [*cell, "text"])
    )
    return outcomes.assign(text=outcomes["text"].mask((sharers > 1) & (2 * sharers > items), ""))


def _placed(tables: Tables) -> Tables:
    """A row without a split or fold group takes another model's, or else the protocol's."""
    frame = tables.measurements
    conditions = keys(frame, ["evaluation", "condition"])
    for column in ("split", "fold_group") if conditions else ():
        own = frame[column].tolist()
        known = {key: value for key, value in zip(conditions, own, strict=True) if value}
        for evaluation, condition in set(conditions) - known.keys():
            placement = place_condition(base_name(evaluation), condition)
            known[evaluation, condition] = getattr(placement, column)
        filled = [value or known[key] for key, value in zip(conditions, own, strict=True)]
        frame = frame.assign(**{column: filled})
    return replace(tables, measurements=frame)


def _split_notes(tables: Tables) -> list[str]:
    splits = tables.measurements.groupby(["evaluation", "condition"])["split"].nunique()
    return [
        f"{evaluation}: {listed(rows['condition'])} are in dev for some models and in test for "
        "others, so tuning may have seen test conditions. Give each condition one split."
        for evaluation, rows in splits[splits > 1].reset_index().groupby("evaluation")
    ]


def _uneven_contrast_notes(tables: Tables) -> list[str]:
    """A rerun of some contrasts also replaces the baseline of the others."""
    rows = keys(tables.measurements, [*KEYS["measurements"], "baseline", "items"])
    items_of = {(evaluation, model, key): items for evaluation, model, key, _, items in rows}
    uneven = defaultdict(list)
    for evaluation, model, key, baseline, items in sorted(rows):
        if items and items_of.get((evaluation, model, baseline), "") not in ("", items):
            uneven[evaluation, model].append(key)
    return [
        f"{evaluation}: {model} was measured on other items for {listed(names)} than for the "
        "baseline, so those gaps also hold a difference between items. Run all of a baseline's "
        "contrasts with one `per_condition`."
        for (evaluation, model), names in uneven.items()
    ]


def _lookalikes(tables: Tables) -> list[str]:
    """Names that differ only in case, spacing or how an accent is encoded."""
    groups = defaultdict(list)
    for column in ("evaluation", "model"):
        for name in distinct(tables, column):
            plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
            groups[column, plain].append(name)
    return [
        f"{listed(map(ascii, names))} count as different {column}s. If they are one, use one name."
        for (column, _), names in groups.items()
        if len(names) > 1
    ]


def _unmatched_notes(tables: Tables) -> list[str]:
    """A misspelt condition would otherwise leave a cell's score without a word."""
    measurements = tables.measurements
    measured = key_set(measurements, ["evaluation", "condition"])
    evaluations = {evaluation for evaluation, _ in measured}
    unmeasured: dict[str, list[str]] = {}
    for evaluation, key in sorted(key_set(tables.predictions, ["evaluation", "condition"])):
        known = measured.intersection([(evaluation, key), (evaluation, contrast_cell(key) or key)])
        if evaluation in evaluations and not known:
            unmeasured.setdefault(evaluation, []).append(key)
    notes = [
        f"{evaluation}: {counted(len(names), 'condition')} predicted but never measured, so not "
        f"scored: {listed(names)}."
        for evaluation, names in unmeasured.items()
    ]
    cells = key_set(measurements, KEYS["measurements"])
    wanted = key_set(measurements, ["evaluation", "model", "baseline"])
    if absent := sorted(key for key in wanted - cells if key[2]):
        notes.append(
            f"No measurement of the baseline {listed(' / '.join(key) for key in absent)}, so the "
            "contrasts with it cannot be scored."
        )
    return notes
