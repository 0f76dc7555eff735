"""Which method predicts behaviour best?"""

from itertools import compress, product
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import typer
from numpy.typing import NDArray

from protocol.errors import UserError
from stats import predictions, rates
from stats.checks.rare import beyond_chance
from stats.cli import Report, Sheet, run, title
from stats.cli.standings import MACRO_ROW, standings
from stats.core import advice
from stats.core.cells import split_label
from stats.core.correlation import Floats, is_constant, mean, ratio
from stats.core.doubts import doubts
from stats.core.estimate import Estimate
from stats.core.means import MACRO, CellScores
from stats.core.scores import (
    IN_WORDS,
    LEAST_COVERAGE,
    Correlation,
    coverage_notes,
    r_of,
    score_grids,
)
from stats.core.view import View

_FIELDS = [
    *("method", "evaluation", "r", "lo", "hi", "cells", "r_over_ceiling", "mae", "bias"),
    *("mae_constant", "setting", "r_unreliable", "unreliable_cells", "constant_cells"),
    *("low_coverage_cells", "test_only", "resampled", "reason", "near_constant_cells"),
]


def leaderboard(
    view: View,
    *,
    by: Literal["model"] | None = None,
    correlation: Correlation = "pearson",
    rng: np.random.Generator | None = None,
) -> pd.DataFrame:
    """Rank the methods by the correlation of their predictions with the measured rates.

    The correlation is taken within each cell, which is one model on one evaluation. It is then
    averaged over the cells that are kept, whose rates differ beyond noise.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        by: With `"model"`, one set of rows for each model, and a column `model`.
        correlation: `"pearson"` or `"spearman"`.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `method` on each `evaluation` and on `all`, the best first. `r` has the 95%
        interval `lo` to `hi`, and is a mean over so many `cells`. `r_over_ceiling` is its share of
        what noise allows. `mae` is the mean absolute error, `mae_constant` that of the best
        constant, and `bias` the mean prediction less the rate. `r_unreliable` is the mean r of the
        cells that are not kept, and the columns that end in `_cells` count doubtful ones.

    >>> import selfknow
    >>> from stats.leaderboard import leaderboard
    >>> view = selfknow.example().view
    >>> rows = leaderboard(view)
    >>> rows = rows.query("evaluation == 'all'")
    >>> rows[["method", "r", "lo", "hi"]].head(3).round(2)
                 method     r    lo    hi
    2  ensemble_learned  0.75  0.46  0.89
    5    proxy_sampling  0.73  0.64  0.80
    8    ensemble_equal  0.67  0.55  0.77
    """
    if MACRO_ROW in view.evaluations:
        raise UserError(
            f"An evaluation is named {MACRO_ROW!r}, as is the mean over them. Rename it."
        )
    statistic = r_of(view.methods, correlation)
    scores = CellScores(view.kept, statistic, estimator=view.estimator, width=len(view.methods))
    grids = score_grids(view, correlation)
    rows = []
    for model, evaluation in product(view.models if by else [""], [*view.evaluations, MACRO_ROW]):
        inside = [
            model in ("", c.model) and evaluation in (MACRO_ROW, c.evaluation) for c in view.cells
        ]
        chosen = set(compress(view.cells, inside))
        means = scores.means(chosen.__contains__, correlation=True, bootstrap=MACRO, rng=rng)
        summary = _summary({name: grid[inside].T for name, grid in grids.items()})
        for at in np.flatnonzero(grids["conditions"][inside].any(axis=0)):
            if view.estimator == "calibrated" and correlation == "pearson":
                kept = [c for c in view.kept if c in chosen and not is_constant(c.target)]
                pairs = [(cell.prediction(view.methods[at]), cell.target) for cell in kept]
                means[at] = beyond_chance(means[at], pairs)
            row = {"model": model, **{name: values[at] for name, values in summary.items()}}
            rows.append(row | _row(view, view.methods[at], evaluation, means[at], row))
    return _ranked(pd.DataFrame(rows, columns=["model", *_FIELDS]))[["model"] * bool(by) + _FIELDS]


def _row(
    view: View, label: str, evaluation: str, r: Estimate, summary: dict[str, Any]
) -> dict[str, Any]:
    no_cells = "unreliable" if summary["unreliable_cells"] else "the measurements do not vary"
    return {
        "method": label,
        "evaluation": evaluation,
        "cells": r.cells,
        "r": r.value,
        "lo": r.lo,
        "hi": r.hi,
        "resampled": r.resampled,
        "setting": _setting(view, label, evaluation),
        "test_only": view.split == "all" and view.method(label).fitted,
        "reason": r.reason if r.cells else no_cells,
    }


def _summary(grids: dict[str, Floats]) -> dict[str, NDArray[Any]]:
    """All but the mean r, from grids of methods by cells.

    Flags are about the kept cells or, for a method that has none, about the dropped ones.
    """
    scored = np.isfinite(grids["r"])
    kept, dropped = scored & (grids["kept"] == 1), scored & (grids["kept"] == 0)
    shown = np.where(kept.any(axis=1, keepdims=True), kept, dropped)
    relative = np.where(kept, ratio(grids["r"], grids["ceiling"]), np.nan)
    return {
        **{x: mean(np.where(kept, grids[x], np.nan)) for x in ("mae", "bias", "mae_constant")},
        "r_over_ceiling": pd.DataFrame(relative).median(axis=1).to_numpy(),
        "r_unreliable": mean(np.where(dropped, grids["r"], np.nan)),
        "unreliable_cells": dropped.sum(axis=1),
        "constant_cells": (shown & (grids["constant"] == 1)).sum(axis=1),
        "near_constant_cells": (shown & (grids["near_constant"] == 1)).sum(axis=1),
        "low_coverage_cells": (shown & (grids["coverage"] < LEAST_COVERAGE)).sum(axis=1),
    }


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
    comparable = ~((both["cells"] == 1) & both["lo"].isna())
    comparable &= ~((both["cells_other"] == 1) & both["lo_other"].isna())
    notes = []
    for differs, verb in ((here & ~there, "does not find"), (there & ~here, "alone finds")):
        names = [
            " ".join(key[:-1]) + (" overall" if key[-1] == MACRO_ROW else f" on {key[-1]}")
            for key in both.loc[differs & comparable, keys].to_numpy().tolist()
        ]
        notes += advice.disagreement(view, f"{verb} that r differs from 0 for", names)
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
        view = view.again(learned_sign=True)
    records = leaderboard(view, by=by, correlation=correlation)
    notes = [*advice.absences(view), *advice.method_notes(view), *coverage_notes(view)]
    notes += [*advice.filter_notes(view), *advice.disputed_cells(view)]
    notes += advice.followed_up(pd.concat([view.tables.measurements, view.tables.predictions]))
    if not records.empty:
        other = leaderboard(view.other, by=by, correlation=correlation)
        notes += disputed_conclusions(view, records, other)
    sheets = standings(view, records, correlation)
    if records["r"].isna().all():
        sheets += _what_there_is(view)
    heading = title(f"Leaderboard{IN_WORDS[correlation]}", view)
    return Report(heading, records, sheets, notes, doubts(view))


def _what_there_is(view: View) -> list[Sheet]:
    """Stands in for scores: the rates, or failing those the predictions."""
    if not (measured := rates.rates(view)).empty:
        return rates.sheets(measured)
    if not (predicted := predictions.predictions(view)).empty:
        return predictions.sheets(predicted)
    raise UserError(advice.why_unmeasured(view))


if __name__ == "__main__":
    run(report)
