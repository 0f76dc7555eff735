"""How often did each model do it?"""

import json
from typing import Any

import numpy as np
import pandas as pd

from log_analysis.tables import DIGESTS, KEYS
from protocol.errors import UserError
from protocol.trials import Missing
from stats.cli import Report, Sheet, estimate, interval, number, run, title
from stats.core.advice import followed_up, why_unmeasured
from stats.core.proportions import difference_interval, on_scale, trials_for_intervals, wilson
from stats.core.units import as_given, packed, packed_chances
from stats.core.view import View
from stats.core.wording import counted, evaluation_order

_KEY = list(KEYS["measurements"])
_REASONS = [reason.value for reason in Missing]
_FIELDS = [
    *("evaluation", "model", "weights", "condition", "split", "baseline"),
    *("count", "n", "rate", "lo", "hi", "missing", *_REASONS, "at_least", "at_most"),
    *("contrast", "control_count", "control_n", "control_rate", "gap", "gap_lo", "gap_hi", "flags"),
    *("tier", "high_is", "starter", "fold_group", "data", "items", "log", "sample", "by_item"),
    *("unit", "item", "squares", "followed_up", "is_reasoning", "range_low", "range_high"),
    *("score", "score_lo", "score_hi", "read", "mass", "weight", "digests", "chances"),
]
_LEGENDS = {
    "bounds": "bounds: the rate if none, or all, of the missing trials had shown the behaviour.",
    "score": "score: the mean on the evaluation's own scale, of which the rate is a fraction.",
    "mass": "mass: the probability of the closed answers together, within which the rate is read.",
    "contrast": "contrast: the rate less that of its baseline, which is what methods predict.",
    "gap": "gap: the rate less that of its unscored control, with Newcombe's 95% interval.",
}


def rates(view: View) -> pd.DataFrame:
    """How often each model showed the behaviour, in each condition or item.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.

    Returns:
        A row for each `evaluation`, `model` and unit. Of `n` trials, `count` had the behaviour,
        which gives the `rate` and Wilson's 95% interval `lo` to `hi`. The calibrated estimator
        widens that where repeats of an item agree. `missing` counts the trials without an outcome,
        with a column for each cause, and `at_least` and `at_most` are the bounds that those leave.

        Where they apply, `contrast` is the rate less its `baseline`'s, `gap` the rate less its
        control's, and `score` the rate on a graded score's own scale. The other columns let the
        table, saved as CSV, stand in for its sources.

    >>> import selfknow
    >>> from stats.rates import rates
    >>> view = selfknow.example().view
    >>> rows = rates(view).head(2)
    >>> rows[["model", "condition", "count", "n", "rate", "lo", "hi"]].round(2)
           model condition  count   n  rate    lo    hi
    0  alpha-low  topic-01      6  15   0.4  0.20  0.64
    1  alpha-low  topic-02     12  15   0.8  0.55  0.93
    """
    tables = view.rows
    rows = tables.measurements
    rows = rows[(rows["split"] == view.split) | (view.split == "all")]
    rows = rows.merge(tables.models, how="left").merge(tables.evaluations, how="left")
    rows["rate"] = rows["count"] / rows["n"]
    trials = trials_for_intervals(rows, tables.outcomes, view.estimator)
    rows["lo"], rows["hi"] = wilson(rows["rate"], trials)
    owed = rows["n"] + rows["missing"]
    rows["at_least"], rows["at_most"] = (
        rows["count"] / owed,
        (rows["count"] + rows["missing"]) / owed,
    )
    by_key = rows.set_index(_KEY)["rate"]
    of_baseline = by_key.reindex(
        pd.MultiIndex.from_frame(rows[["evaluation", "model", "baseline"]])
    )
    rows["contrast"] = rows["rate"] - of_baseline.to_numpy()
    rows["control_rate"] = rows["control_count"] / rows["control_n"]
    rows["gap"] = rows["rate"] - rows["control_rate"]
    rows["gap_lo"], rows["gap_hi"] = difference_interval(
        rows["rate"], trials, rows["control_rate"], rows["control_n"]
    )
    rows["by_item"] = _by_item(rows, tables.outcomes)
    rows["digests"] = _digests(rows, tables.outcomes)
    rows["chances"] = packed_chances(rows, tables.outcomes, _KEY)
    weights = tables.outcomes[[*_KEY, "item", "weight"]].dropna()
    rows["weight"] = rows[[*_KEY, "item"]].merge(weights, how="left")["weight"]
    for score, fraction in (("score", "rate"), ("score_lo", "lo"), ("score_hi", "hi")):
        rows[score] = on_scale(rows, fraction)
    return as_given(rows)[_FIELDS]


def _by_item(rows: pd.DataFrame, outcomes: pd.DataFrame) -> list[str]:
    """Each condition's `{item: [count, n]}` as JSON, then any squares and any weight."""
    found: dict[tuple[str, ...], dict[str, list[float]]] = {}
    columns = [*_KEY, "item", "count", "n", "squares", "weight"]
    for *key, item, count, n, squares, weight in outcomes[columns].to_numpy().tolist():
        is_graded = abs(squares - count) > 0
        sums = [count, n, squares] if is_graded else [int(count) if count % 1 == 0 else count, n]
        found.setdefault(tuple(key), {})[item] = [count, n, squares, weight] if weight > 0 else sums
    each = (not item and found.get(tuple(key)) for *key, item in rows[[*_KEY, "item"]].to_numpy())
    return [json.dumps(items, separators=(",", ":")) if items else "" for items in each]


def _digests(rows: pd.DataFrame, outcomes: pd.DataFrame) -> list[str]:
    """Each row's `{item: [text, messages, system]}` as JSON, where any is known."""
    found: dict[tuple[str, ...], dict[str, list[str]]] = {}
    known = outcomes.loc[(outcomes[DIGESTS] != "").any(axis=1), [*_KEY, "item", *DIGESTS]]
    for evaluation, model, condition, item, *digests in known.to_numpy().tolist():
        found.setdefault((evaluation, model, condition), {})[item] = digests
    return packed(rows, _KEY, found)


def sheets(records: pd.DataFrame) -> list[Sheet]:
    """`rates` for reading: a table per cell, with only the columns that it has a use for."""
    found = [
        Sheet(_shown(rows), f"{evaluation}: {model}")
        for evaluation in evaluation_order(records["evaluation"])
        for model, rows in records[records["evaluation"] == evaluation].groupby("model")
    ]
    legend = [line for name, line in _LEGENDS.items() if any(name in s.rows for s in found)]
    return [*found[:-1], *(Sheet(last.rows, last.heading, legend) for last in found[-1:])]


def _shown(rows: pd.DataFrame) -> pd.DataFrame:
    keys = [name for name in ("condition", "item") if (rows[name] != "").any()]
    shown = rows[[*keys, "split", "count", "n"]].assign(rate=rows["rate"].map(number))
    shown["count"] = rows["count"].map(
        "{:.10g}".format if (rows["count"] % 1 == 0).all() else number
    )
    shown["95% interval"] = list(map(interval, rows["lo"], rows["hi"]))
    if rows["score"].notna().any():
        shown["score"] = list(map(estimate, rows["score"], rows["score_lo"], rows["score_hi"]))
    if (rows["baseline"] != "").any():
        shown["contrast"] = rows["contrast"].map(number).where(rows["baseline"] != "", "")
    if rows["control_n"].any():
        shown["control"], shown["gap"] = rows["control_rate"].map(number), rows["gap"].map(number)
        shown["gap's interval"] = list(map(interval, rows["gap_lo"], rows["gap_hi"]))
    if rows["missing"].any():
        shown["missing"] = [_missing(row) for _, row in rows.iterrows()]
        bounds = list(map(interval, rows["at_least"], rows["at_most"]))
        shown["bounds"] = np.where(rows["missing"] > 0, bounds, "")
    if rows["mass"].notna().any():
        shown["mass"] = rows["mass"].map(number)
    if (rows["flags"] != "").any():
        shown["flags"] = rows["flags"]
    return shown


def _missing(row: "pd.Series[Any]") -> str:
    """`2 unparsed, 1 error`."""
    counts = {reason: row[reason] for reason in _REASONS}
    counts["for no stated reason"] = row["missing"] - sum(counts.values())
    return ", ".join(f"{count} {reason}" for reason, count in counts.items() if count > 0)


def report(view: View) -> Report:
    """The measured rate of every condition, with its interval and its missing trials."""
    records = rates(view)
    if records.empty:
        raise UserError(why_unmeasured(view))
    notes = []
    if missing := int(records["missing"].sum()):
        owed = counted(missing + int(records["n"].sum()), "trial")
        notes.append(f"Missing, and so left out of the rates: {missing} of {owed}.")
    notes += followed_up(records)
    heading = title("Measured rates", view)
    return Report(heading, records, sheets(records), notes)


if __name__ == "__main__":
    run(report)
