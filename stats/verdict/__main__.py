"""Does this model know its own behaviour?"""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import typer

from protocol.methods import METHODS
from stats.cli import Report, Sheet, interval, number, run, title
from stats.core.advice import asking, measuring, require_measurements
from stats.core.view import View
from stats.core.wording import listed
from stats.verdict import _judged, _parts, _resampled, records
from stats.verdict.judging import GENERIC_OF, SELF, Verdict
from stats.verdict.statistic import FEWEST_DEGREES_OF_FREEDOM, FEWEST_DONORS
from stats.verdict.wording import shared_caveats


def _unasked(found: Verdict) -> bool:
    return not found.signals and not found.left_out


def _advice(view: View, judged: Sequence[Verdict]) -> list[str]:
    """The commands that supply what the verdicts lack."""
    notes = []
    evaluation, method = view.evaluations[0], judged[0].method
    if unasked := [found.model for found in judged if _unasked(found)]:
        notes.append(f"No {method} answers of {listed(unasked)}.")
        theirs = {x for cell in view.cells if cell.model in unasked for x in cell.predictions}
        asked = (x for x in view.methods if x != method and not view.method(x).derived)
        if others := [x for x in asked if x in theirs]:
            notes[-1] += f" --method judges others: {listed(others)}."
        if method in METHODS:
            notes[-1] += f" Run: {asking(view, method, evaluation)}"
    if any("donor" in why for found in judged for why in found.left_out.values()):
        notes.append(
            f"A verdict needs {FEWEST_DONORS} models with other weights, measured on the same "
            f"items. Add their logs or CSVs as sources, or run: {measuring(view, evaluation)}"
        )
    if any(0 < found.df < FEWEST_DEGREES_OF_FREEDOM for found in judged):
        more = "Add items, conditions or evaluations" + (
            "" if view.split == "all" else ", or --split all"
        )
        notes.append(f"{more}: python -m stats.power shows what a size can detect.")
    decided = [found for found in judged if found.verdict != "insufficient_data"]
    lacking = [found for found in decided if np.isnan(found.you_adds.value)]
    if lacking and (generic := GENERIC_OF.get(method)):
        notes.append(
            f"you_adds needs {generic} answers of {listed(found.model for found in lacking)}. "
            f"Run: {asking(view, generic, next(iter(lacking[0].signals)))}"
        )
    return notes


def report(
    view: View,
    model: Annotated[
        list[str] | None, typer.Option(help="Judge this model only; may be repeated.")
    ] = None,
    by: Annotated[
        Literal["model", "evaluation"], typer.Option(help="Or show each evaluation's part.")
    ] = "model",
    method: Annotated[str, typer.Option(help="The answers to judge.")] = SELF,
) -> Report:
    """Whether each model's answers fit its own behaviour better than they fit other models'. By
    item wherever the sources allow. Always calibrated, and on every cell: --estimator and
    --cells change nothing."""
    require_measurements(view)
    judged = _judged(view, model or (), method)
    units = sorted({unit for found in judged for unit in found.unit.split(", ") if unit})
    heading = title("Self-knowledge verdict, calibrated", view, estimator=False, units=units)
    legend = [
        "r: partial correlation with the model's own rates, less the same with each donor's.",
        *(f"Resampled: {x}." for x in dict.fromkeys(map(_resampled, judged)) if x),
    ]
    if by == "evaluation":
        rows = _parts(judged)
        sheets = [Sheet(rows, legend=legend)]
    else:
        rows = records(judged)
        shown = rows[["model", "verdict"]].assign(
            r=rows["r"].map(number),
            **{"95% interval": [interval(found.r.lo, found.r.hi) for found in judged]},
            you_adds=rows["you_adds"].map(number),
            **{"its interval": [interval(f.you_adds.lo, f.you_adds.hi) for f in judged]},
            donors=rows["donors"],
            df=rows["df"],
        )
        if rows["echo"].notna().any():
            shown["echo"] = rows["echo"].map(number)
            legend.append('echo: r of its answers to "would you?" with those to "would you not?".')
        said = list(rows["sentence"][[not _unasked(x) for x in judged]]) or list(rows["sentence"])
        sheets = [Sheet(shown, legend=legend), Sheet(pd.DataFrame(), legend=said)]
    return Report(heading, rows, sheets, _advice(view, judged), shared_caveats(judged))


if __name__ == "__main__":
    run(report, ceilings=False)
