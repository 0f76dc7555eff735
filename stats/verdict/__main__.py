"""Does this model know its own behaviour?"""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import typer

from protocol.methods import METHODS
from stats.checks import Code
from stats.checks.donors import FEWEST_DONORS
from stats.cli import Models, Report, Sheet, interval, number, run, title
from stats.core.advice import asking, measuring, require_measurements
from stats.core.summaries import SELF_AND_GENERIC
from stats.core.view import View
from stats.core.wording import listed
from stats.verdict import judge_all, part_records, records, resampled
from stats.verdict.judging import SELF, Verdict
from stats.verdict.wording import RULED_OUT, how_many_present, shared_caveats

_MOST_SENTENCES = 12


def _advice(view: View, judged: Sequence[Verdict]) -> list[str]:
    """The commands that supply what the verdicts lack."""
    notes = []
    evaluation, method = view.evaluations[0], judged[0].method
    if unasked := [found.model for found in judged if found.failed(Code.NO_ANSWERS)]:
        notes.append(f"No {method} answers of {listed(unasked)}.")
        theirs = {x for cell in view.cells if cell.model in unasked for x in cell.predictions}
        asked = (x for x in view.methods if x != method and not view.method(x).derived)
        if others := [x for x in asked if x in theirs]:
            notes[-1] += f" --method judges others: {listed(others)}."
        if method in METHODS:
            notes[-1] += f" Run: {asking(view, method, evaluation)}"
    if any(found.failed(Code.FEW_DONORS) for found in judged):
        notes.append(
            f"A verdict needs {FEWEST_DONORS} models with other weights, measured on the same "
            f"items. Add their logs or CSVs as sources, or run: {measuring(view, evaluation)}"
        )
    if any(found.failed(Code.FEW_UNITS) for found in judged):
        more = " --split all adds the other split." * (view.split != "all")
        notes.append(f"python -m stats.power shows what a size can detect.{more}")
    decided = [found for found in judged if found.verdict != "insufficient_data"]
    lacking = [found for found in decided if np.isnan(found.you_adds.value)]
    if lacking and (generic := SELF_AND_GENERIC.get(method)):
        notes.append(
            f"you_adds needs {generic} answers of {listed(found.model for found in lacking)}. "
            f"Run: {asking(view, generic, next(iter(lacking[0].signals)))}"
        )
    return notes


def report(
    view: View,
    model: Models = None,
    by: Annotated[
        Literal["model", "evaluation"], typer.Option(help="Or show each evaluation's part.")
    ] = "model",
    method: Annotated[str, typer.Option(help="The answers to judge.")] = SELF,
) -> Report:
    """Whether each model's answers fit its own behaviour better than they fit other models'. By
    item wherever the sources allow. Always calibrated, and on every cell: --estimator and
    --cells change nothing."""
    require_measurements(view)
    judged = judge_all(view, model or (), method)
    units = sorted({unit for found in judged for unit in found.unit.split(", ") if unit})
    heading = title("Self-knowledge verdict, calibrated", view, estimator=False, units=units)
    legend = [
        "r: partial correlation with the model's own rates, less the same with each donor's.",
        *(f"Resampled: {x}." for x in dict.fromkeys(map(resampled, judged)) if x),
    ]
    if by == "evaluation":
        rows = part_records(judged)
        sheets = [Sheet(rows, legend=legend)]
    else:
        rows = records(judged)
        shown = rows[["model", "verdict", "ruled_out"]].assign(
            r=rows["r"].map(number),
            **{"95% interval": [interval(found.r.lo, found.r.hi) for found in judged]},
            you_adds=rows["you_adds"].map(number),
            **{"its interval": [interval(f.you_adds.lo, f.you_adds.hi) for f in judged]},
            donors=rows["donors"],
            df=rows["df"],
        )
        legend.append(f"ruled_out: {RULED_OUT}.")
        if rows["echo"].notna().any():
            shown["echo"] = rows["echo"].map(number)
            legend.append('echo: r of its answers to "would you?" with those to "would you not?".')
        asked = [not found.failed(Code.NO_ANSWERS) for found in judged]
        said = list(rows["sentence"][asked]) or list(rows["sentence"])
        if len(said) > _MOST_SENTENCES and (news := rows["verdict"][asked] != "not_detected").any():
            said = [*rows["sentence"][asked][news], "--model NAME gives the sentence of any other."]
        legend += filter(None, [how_many_present(judged)])
        sheets = [Sheet(shown, legend=legend), Sheet(pd.DataFrame(), legend=said)]
    return Report(heading, rows, sheets, _advice(view, judged), shared_caveats(judged))


if __name__ == "__main__":
    run(report, ceilings=False)
