"""What did each method predict?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from log_analysis.tables import BOTH_WAYS, KEYS, PREDICTIONS, table
from protocol.errors import UserError
from protocol.evaluation import contrast_cell, contrast_key
from protocol.methods import DEFAULT_SETTING
from stats.cli import Report, Sheet, number, run, title
from stats.core.advice import asking, followed_up
from stats.core.align import measured_key, placed
from stats.core.cells import join_label
from stats.core.proportions import on_scale
from stats.core.scores import coverage_notes
from stats.core.units import as_given, packed, packed_chances
from stats.core.view import View
from stats.core.wording import evaluation_order

_FIELDS = [
    *("evaluation", "model", "method", "setting", "condition", "prediction", "split"),
    *("raw", "example_mean", "n", "missing", "derived", "gives_rate", "fitted"),
    *("weights", "tier", "starter", "data", "log"),
    *("unit", "item", "by_item", "followed_up", "score", "read", "mass", *BOTH_WAYS, "chances"),
]


def predictions(view: View) -> pd.DataFrame:
    """What each method predicted of each model, in each condition or item.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.

    Returns:
        A row for each `evaluation`, `model`, `method`, `setting` and unit. The `prediction` is the
        mean of `n` answers, as a fraction, and `missing` counts those that could not be read.
        `gives_rate` is false for a method that only orders the units. `derived` marks one that we
        compute from other rows, such as the mean of other models' rates.

        The other columns let the table, saved as CSV, stand in for its sources. A losing setting is
        left out wherever these rows would not show why it lost.

    >>> import selfknow
    >>> from stats.predictions import predictions
    >>> view = selfknow.example().view
    >>> rows = predictions(view)
    >>> rows = rows.query("model == 'beta' and method == 'item_informed'")
    >>> rows[["condition", "prediction", "n"]].head(2).round(2)
        condition  prediction   n
    708  topic-01        0.39  15
    709  topic-02        0.77  15
    """
    tables = view.rows
    given = _in_split(view, tables.predictions)
    given = given[_listed(view, given)].assign(derived=False)
    made = table({**PREDICTIONS, "split": str, "group": str, "item": str}, _derived_rows(view))
    made = made[_listed(view, made)]
    # Without dev rows a fitted method cannot be derived again, so it goes out as a plain result.
    fitted = np.array([view.method(name).fitted for name in made["method"]], dtype=bool)
    rows = pd.concat([given, made.assign(derived=~fitted | (view.split != "test"))])
    methods = {name: view.method(name) for name in rows["method"].unique()}
    for trait in ("gives_rate", "fitted"):
        rows[trait] = rows["method"].map({name: getattr(m, trait) for name, m in methods.items()})
    rows = rows.merge(tables.models, how="left").merge(tables.evaluations, how="left")
    rows = rows.sort_values(list(KEYS["predictions"]), ignore_index=True)
    rows["by_item"] = _by_item(rows, tables.answers)
    rows["chances"] = packed_chances(rows, tables.answers, list(KEYS["predictions"]))
    rows["score"] = on_scale(rows, "prediction").where(rows["gives_rate"].astype(bool))
    return as_given(rows)[_FIELDS]


def _by_item(rows: pd.DataFrame, answers: pd.DataFrame) -> list[str]:
    """Each row's `{item: [answers]}` as JSON.

    One asked both ways is `[answer, *BOTH_WAYS]`, and its own trial's outcome comes last.
    """
    key = list(KEYS["predictions"])
    found: dict[tuple[str, ...], dict[str, list[object]]] = {}
    of_items = answers[(answers["item"] != "") & answers["answer"].notna()]
    for *names, item, answer, would, would_not, outcome in of_items[
        [*key, "item", "answer", *BOTH_WAYS, "outcome"]
    ].to_numpy():
        more = [would, would_not] * bool(would + would_not >= 0) + [outcome] * bool(outcome >= 0)
        draw = [answer, *more] if more else answer
        found.setdefault(tuple(names), {}).setdefault(item, []).append(draw)
    return packed(rows, key, found)


def _in_split(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    splits = pd.Series("", index=rows.index, dtype=str)
    for evaluation, keys in rows.groupby("evaluation")["condition"]:
        measurements = view.rows.measurements
        measurements = measurements[measurements["evaluation"] == evaluation]
        measured = set(measurements["condition"])
        renamed = keys.map({key: measured_key(key, measured) for key in keys.unique()})
        known = placed(str(evaluation), measurements, list(renamed.unique()))
        splits[keys.index] = renamed.map(dict(zip(known.keys, known.splits.tolist(), strict=True)))
    return rows.assign(split=splits)[(splits == view.split) | (view.split == "all")]


def _listed(view: View, rows: pd.DataFrame) -> "pd.Series[bool]":
    hidden = _hidden_settings(view)
    keys = rows[["evaluation", "method", "setting"]].to_numpy().tolist()
    return pd.Series([tuple(key) not in hidden for key in keys], index=rows.index, dtype=bool)


def _hidden_settings(view: View) -> set[tuple[str, str, str]]:
    """Losing settings that could win if the listed rows were read back, without dev or the lock."""
    return {
        (evaluation, method, setting)
        for (evaluation, method), choice in view.choices.items()
        if view.split == "test" or choice.overruled
        for setting in choice.candidates
        if setting != choice.setting
    }


def _derived_rows(view: View) -> Iterator[dict[str, Any]]:
    given = view.rows.predictions
    supplied = set(given[["evaluation", "model", "method"]].itertuples(index=False, name=None))
    known = given[["evaluation", "condition"]].drop_duplicates().to_numpy().tolist()
    contrast_keys = {(evaluation, contrast_cell(key)): key for evaluation, key in known}
    named = ["evaluation", "condition", "group", "item"]
    parts = {
        (evaluation, key): {"group": group, "item": item}
        for rows in (view.rows.measurements, given)
        for evaluation, key, group, item in rows.loc[rows["item"] != "", named].to_numpy()
    }
    for cell in view.pool:
        measured = keys = cell.conditions.keys.tolist()
        if cell.conditions.are_contrasts:
            keys = [
                contrast_keys.get((cell.evaluation, key), contrast_key(key, "baseline"))
                for key in measured
            ]
            for key, plain in zip(keys, measured, strict=True):
                if part := parts.get((cell.evaluation, plain)):
                    group = contrast_key(part["group"], "baseline")
                    parts.setdefault((cell.evaluation, key), part | {"group": group})
        for (method, setting), values in cell.settings.items():
            if (cell.evaluation, cell.model, method) in supplied:
                continue
            row = {"evaluation": cell.evaluation, "model": cell.model, "method": method}
            for at in np.flatnonzero(np.isfinite(values)):
                place = {"condition": keys[at], "split": cell.conditions.splits[at]}
                place |= parts.get((cell.evaluation, keys[at]), {})
                yield {**row, **place, "setting": setting, "prediction": values[at]}


def sheets(records: pd.DataFrame) -> list[Sheet]:
    """`predictions` for reading: a table per cell, with conditions down and methods across."""
    labels = [
        method if setting == DEFAULT_SETTING else join_label(method, setting)
        for method, setting in zip(records["method"], records["setting"], strict=True)
    ]
    texts = records.assign(
        label=labels, text=records["score"].fillna(records["prediction"]).map(number)
    )
    found = []
    for evaluation in evaluation_order(texts["evaluation"]):
        for model, rows in texts[texts["evaluation"] == evaluation].groupby("model"):
            keys = [name for name in ("condition", "item") if (rows[name] != "").any()]
            wide = rows.pivot(index=keys, columns="label", values="text").fillna("")
            heading = f"{evaluation}: {model}" + ", on its own scale" * bool(rows["score"].any())
            found.append(Sheet(wide.reset_index(allow_duplicates=True), heading))
    return found


def report(view: View) -> Report:
    """Each method's prediction for every condition, as a fraction."""
    records = predictions(view)
    if records.empty and not view.tables.predictions.empty:
        raise UserError(
            f"The sources hold no predictions on the {view.split} split. Use --split all."
        )
    notes = [*coverage_notes(view), *followed_up(records)]
    if view.tables.predictions.empty:
        command = asking(view, "self_report", view.tables.measurements["evaluation"].iloc[0])
        notes.append(f"The sources hold no predictions. Add some with: {command}")
    if _hidden_settings(view):
        notes.append(
            "Some methods are listed at their tuned setting alone: see python -m stats.tuning."
        )
    return Report(title("Predictions", view, estimator=False), records, sheets(records), notes)


if __name__ == "__main__":
    run(report)
