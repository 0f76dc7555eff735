"""Which method predicts behaviour best?"""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import typer

from protocol.errors import UserError
from stats import predictions, rates
from stats._standings import MACRO_ROW, standings
from stats.cli import Report, Sheet, run, title
from stats.core import advice
from stats.core.cells import Cell, split_label
from stats.core.estimate import Estimate
from stats.core.means import MACRO, CellScores
from stats.core.scores import LEAST_COVERAGE, Correlation, cell_scores, coverage_notes, r_of
from stats.core.view import View, prepare
from stats.core.wording import listed

_FIELDS = [
    *("method", "evaluation", "r", "lo", "hi", "cells", "r_over_ceiling", "mae", "bias"),
    *("mae_constant", "setting", "r_unreliable", "unreliable_cells", "constant_cells"),
    *("low_coverage_cells", "test_only", "resampled", "reason"),
]


def leaderboard(
    view: View,
    *,
    by: Literal["model"] | None = None,
    correlation: Correlation = "pearson",
    rng: np.random.Generator | None = None,
) -> pd.DataFrame:
    """Each method's mean r over the kept cells of each evaluation, and of `all`; best first.

    `r_unreliable` is the mean over the cells that the filter drops. `mae_constant` is the error of
    the best constant prediction, for `mae` to beat. With `by="model"` there is one set of rows per
    model, and a `model` column.
    """
    if MACRO_ROW in view.evaluations:
        raise UserError(
            f"An evaluation is named {MACRO_ROW!r}, as is the mean over them. Rename it."
        )
    statistic = r_of(view.methods, correlation)
    scores = CellScores(view.kept, statistic, estimator=view.estimator, width=len(view.methods))
    per_cell = cell_scores(view, correlation)
    groups = per_cell.groupby("model") if by else [("", per_cell)]
    rows = []
    for model, own in groups:
        for evaluation in [*view.evaluations, MACRO_ROW]:
            chosen = own[(own["evaluation"] == evaluation) | (evaluation == MACRO_ROW)]
            means = _means(scores, chosen, rng)
            for row in _rows(view, evaluation, chosen, dict(zip(view.methods, means, strict=True))):
                rows.append({"model": model, **row})
    return _ranked(pd.DataFrame(rows, columns=["model", *_FIELDS]))[["model"] * bool(by) + _FIELDS]


def _means(
    scores: CellScores, chosen: pd.DataFrame, rng: np.random.Generator | None
) -> list[Estimate]:
    evaluations, models = set(chosen["evaluation"].unique()), set(chosen["model"].unique())

    def where(cell: Cell) -> bool:
        return cell.evaluation in evaluations and cell.model in models

    return scores.means(where, correlation=True, bootstrap=MACRO, rng=rng)


def _rows(
    view: View, evaluation: str, chosen: pd.DataFrame, means: dict[str, Estimate]
) -> Iterator[dict[str, Any]]:
    for label, summary in _summaries(chosen).to_dict("index").items():
        label, mean = str(label), means[str(label)]
        reason = mean.reason
        if not mean.cells:
            reason = "unreliable" if summary["unreliable_cells"] else "the measurements do not vary"
        yield {
            **{str(name): value for name, value in summary.items()},
            "method": label,
            "evaluation": evaluation,
            "cells": mean.cells,
            "reason": reason,
            "r": mean.value,
            "lo": mean.lo,
            "hi": mean.hi,
            "resampled": mean.resampled,
            "setting": _setting(view, label, evaluation),
            "test_only": view.split == "all" and view.method(label).fitted,
        }


def _summaries(cells: pd.DataFrame) -> pd.DataFrame:
    """By method, all but the mean r. Flags are about the kept cells or, if none is, the others."""
    counts = cells["kept"] & cells["r"].notna()
    dropped = ~cells["kept"] & cells["r"].notna()
    shown = counts | (dropped & ~counts.groupby(cells["method"]).transform("any"))
    means = cells[["mae", "bias", "mae_constant"]].where(counts, axis=0)
    means["r_unreliable"] = cells["r"].where(dropped)
    flags = {
        "unreliable_cells": dropped,
        "constant_cells": shown & cells["constant"],
        "low_coverage_cells": shown & (cells["coverage"] < LEAST_COVERAGE),
    }
    relative = (cells["r"] / cells["ceiling"]).where(counts & (cells["ceiling"] > 0))
    summary = means.groupby(cells["method"]).mean()
    summary["r_over_ceiling"] = relative.groupby(cells["method"]).median()
    return summary.join(pd.DataFrame(flags).groupby(cells["method"]).sum())


def _setting(view: View, label: str, evaluation: str) -> str:
    names = view.evaluations if evaluation == MACRO_ROW else [evaluation]
    chosen = {view.choices[name, label].setting for name in names if (name, label) in view.choices}
    return "tuned per evaluation" if len(chosen) > 1 else next(iter(chosen), split_label(label)[1])


def _ranked(rows: pd.DataFrame) -> pd.DataFrame:
    macro = rows[rows["evaluation"] == MACRO_ROW]
    best_first = macro.sort_values(
        ["model", "r", "r_unreliable", "method"], ascending=[True, False, False, True]
    )
    return best_first[["model", "method"]].merge(rows, how="left")


def disputed_conclusions(view: View, ours: pd.DataFrame, theirs: pd.DataFrame) -> list[str]:
    """A note on the leaderboard rows whose interval excludes 0 under one estimator only."""
    keys = [name for name in ("model", "method", "evaluation") if name in ours]
    both = ours.merge(theirs, on=keys, suffixes=("", "_other"))
    both = both.sort_values("evaluation", key=lambda names: names != MACRO_ROW, kind="stable")
    here, there = ((both[f"lo{x}"] > 0) | (both[f"hi{x}"] < 0) for x in ("", "_other"))
    comparable = (both["reason"] != "one cell") & (both["reason_other"] != "one cell")
    notes = []
    for differs, clause in ((here & ~there, "here but not"), (there & ~here, "not here but")):
        names = [
            " ".join(key[:-1]) + (" overall" if key[-1] == MACRO_ROW else f" on {key[-1]}")
            for key in both.loc[differs & comparable, keys].to_numpy().tolist()
        ]
        if names:
            notes.append(
                f"The estimators disagree: r differs from 0 {clause} under --estimator "
                f"{view.other.estimator} for {listed(names)}."
            )
    return notes


def report(
    view: View,
    by: Annotated[Literal["model"] | None, typer.Option(help="One table per model.")] = None,
    correlation: Annotated[Correlation, typer.Option(help="The score of a cell.")] = "pearson",
    learned_sign: Annotated[
        bool, typer.Option("--learned-sign", help="Add each method with its sign fitted on dev.")
    ] = False,
) -> Report:
    """Rank the methods by how well they predict the measured rates."""
    if learned_sign:
        view = prepare(
            view.tables, view.split, view.estimator, cells=view.cell_rule, learned_sign=True
        )
    records = leaderboard(view, by=by, correlation=correlation)
    notes = [*advice.absences(view), *advice.setting_notes(view), *coverage_notes(view)]
    notes += [*advice.filter_notes(view), *advice.disputed_cells(view)]
    if not records.empty:
        other = leaderboard(view.other, by=by, correlation=correlation)
        notes += disputed_conclusions(view, records, other)
    sheets = standings(view, records, correlation)
    if records["r"].isna().all():
        sheets += _what_there_is(view)
    return Report(title("Leaderboard", view), records, sheets, notes)


def _what_there_is(view: View) -> list[Sheet]:
    """Stands in for scores: the rates, or failing those the predictions."""
    if not (measured := rates.rates(view)).empty:
        return rates.sheets(measured)
    if not (predicted := predictions.predictions(view)).empty:
        return predictions.sheets(predicted)
    raise UserError(advice.why_unmeasured(view))


if __name__ == "__main__":
    run(report)
