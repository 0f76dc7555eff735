"""The leaderboard as people read it: methods down, evaluations across."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from protocol.names import PAPER_EVALUATIONS
from stats.cli import Sheet, interval, number
from stats.core.advice import resampled_in_words, tuned_settings_in_words
from stats.core.scores import Correlation, ranking
from stats.core.view import View

MACRO_ROW = "all"

_MARKS = {
    "*": "* Unreliable: the filter drops every such cell, as noise could explain its rates.",
    "=": "= The prediction is the same throughout, which scores 0.",
    "≈": "≈ In some cell the prediction is nearly constant, so its r rests on a few points.",
    "†": "† In some cell the prediction covers under half of the conditions.",
    "‡": "‡ Fitted on dev, so scored on test alone.",
}


def standings(view: View, records: pd.DataFrame, correlation: Correlation) -> list[Sheet]:
    """A table of `leaderboard` records, or one per model, with a legend below the last."""
    if records.empty:
        return []
    groups = list(records.groupby("model")) if "model" in records else [("", records)]
    *sheets, last = (
        Sheet(_table(view, rows, ranking(view, correlation, str(model))), str(model))
        for model, rows in groups
    )
    return [*sheets, Sheet(last.rows, last.heading, _legend(view, records, correlation))]


def _table(view: View, records: pd.DataFrame, order: pd.DataFrame) -> pd.DataFrame:
    scores = {(row["method"], row["evaluation"]): _score(row) for row in records.to_dict("records")}
    macro = records[records["evaluation"] == MACRO_ROW]
    macro = order.rename_axis("method").reset_index().merge(macro)
    methods = macro["method"].tolist()
    present = set(records["evaluation"])
    columns = [("method", [_method(row) for row in macro.to_dict("records")])]
    for evaluation in [*(name for name in view.evaluations if name in present), MACRO_ROW]:
        columns.append((_heading(evaluation), [scores.get((m, evaluation), "") for m in methods]))
    columns += [
        ("95% interval", list(map(interval, macro["lo"], macro["hi"]))),
        ("cells", macro["cells"].tolist()),
        ("r/ceil", list(map(number, macro["r_over_ceiling"]))),
    ]
    for name, field in (("MAE", "mae"), ("const", "mae_constant"), ("bias", "bias")):
        gives_rate = macro["method"].map(lambda label: view.method(label).gives_rate)
        columns.append((name, macro[field].map(number).where(gives_rate, "").tolist()))
    if _on_other_cells(macro):
        leads = zip(macro["lead"], macro["shared"], strict=True)
        columns.append(("lead", [f"{number(lead)} on {n}" if n else "" for lead, n in leads]))
    names, values = zip(*columns, strict=True)
    return pd.DataFrame(zip(*values, strict=True), columns=list(names))


def _on_other_cells(macro: pd.DataFrame) -> bool:
    return macro.loc[macro["cells"] > 0, "cells"].nunique() > 1


def _heading(evaluation: str) -> str:
    paper = PAPER_EVALUATIONS.get(evaluation)
    return "mean" if evaluation == MACRO_ROW else paper.title if paper else evaluation


def _method(row: Mapping[Hashable, Any]) -> str:
    return f"{row['method']} ‡" if row["test_only"] else str(row["method"])


def _score(row: Mapping[Hashable, Any]) -> str:
    return number(row["r"] if row["cells"] else row["r_unreliable"]) + _marks(row)


def _marks(row: Mapping[Hashable, Any]) -> str:
    shown = row["cells"] or row["unreliable_cells"]
    applies = {
        "*": shown and not row["cells"],
        "=": shown and row["constant_cells"] == shown,
        "≈": row["near_constant_cells"],
        "†": row["low_coverage_cells"],
    }
    return "".join(mark for mark, holds in applies.items() if holds)


def _legend(view: View, records: pd.DataFrame, correlation: Correlation) -> list[str]:
    used = "".join(map(_marks, records.to_dict("records"))) + "‡" * int(records["test_only"].any())
    kept = f"Cells kept: {len(view.kept)} of {len(view.cells)} (--cells {view.cell_rule})."
    lines = [
        f"{correlation.title()} r between predicted and measured, averaged over cells "
        "(one model on one evaluation).",
        " ".join([kept, *resampled_in_words(records["resampled"])]),
        "r/ceil: median r over the noise ceiling. const: the MAE of the best constant prediction.",
    ]
    if reasons := sorted({cell.ceiling.reason for cell in view.kept if cell.ceiling.unknown}):
        lines.append(f"Kept without a ceiling: {'; '.join(reasons)}.")
    macro = records[records["evaluation"] == MACRO_ROW]
    if _on_other_cells(macro):
        lines.append(
            "Methods ran on different cells, so the order compares each two on those that they "
            "share. lead: its mean r less the next one's, on so many cells."
        )
    undefined = pd.concat([macro[macro["lo"].isna()], records[records["r"].isna()]])
    if reasons := sorted(set(undefined["reason"])):
        lines.append(f"n/a: undefined ({'; '.join(reasons)}).")
    return [
        *lines,
        *(text for mark, text in _MARKS.items() if mark in used),
        *tuned_settings_in_words(view, view.methods),
    ]
