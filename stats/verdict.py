"""Does this model know its own behaviour?"""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import typer

from protocol.methods import METHODS
from stats._analyses.verdict.interval import pooled
from stats._analyses.verdict.judging import CONSTANT, GENERIC_OF, SELF, Judge, Verdict, verdict
from stats._analyses.verdict.statistic import FEWEST_DEGREES_OF_FREEDOM, FEWEST_DONORS
from stats._analyses.verdict.wording import most_donors, sentence, shared_caveats
from stats.cli import Report, Sheet, interval, number, run, title
from stats.core.advice import asking, measuring, require_measurements
from stats.core.view import View
from stats.core.wording import listed

__all__ = ["Verdict", "by_evaluation", "records", "sentence", "verdict", "verdicts"]

_FIELDS = [
    *("model", "r", "lo", "hi", "verdict", "reason", "you_adds", "you_adds_lo", "you_adds_hi"),
    *("evaluations", "donors", "df", "resampled", "caveats", "sentence", "method", "unit"),
    "echo",
]
_PART_FIELDS = [
    *("model", "evaluation", "r", "lo", "hi", "own", "placebo"),
    *("conditions", "donors", "df", "reason", "unit"),
]


def verdicts(view: View, models: Sequence[str] = (), method: str = SELF) -> pd.DataFrame:
    """One row per model, or per model named, with its verdict and a sentence that states it."""
    return records(_judged(view, models, method))


def by_evaluation(view: View, models: Sequence[str] = (), method: str = SELF) -> pd.DataFrame:
    """Each evaluation's part in the verdicts: the model's own partial r, and the placebo's."""
    return _parts(_judged(view, models, method))


def records(judged: Sequence[Verdict]) -> pd.DataFrame:
    """These verdicts as `verdicts` gives them."""
    rows = [
        (
            *(found.model, *found.r, found.verdict, found.reason, *found.you_adds),
            *(len(found.signals), most_donors(found), found.df, _resampled(found)),
            *(" ".join(found.caveats), sentence(found), found.method, found.unit, found.echo.r),
        )
        for found in judged
    ]
    return pd.DataFrame(rows, columns=_FIELDS)


def _resampled(found: Verdict) -> str:
    if found.verdict == "insufficient_data":
        return ""
    return f"{' and '.join(f'{x}s' for x in found.unit.split(', '))}, in their clusters, and donors"


def _judged(view: View, models: Sequence[str], method: str) -> list[Verdict]:
    return list(map(Judge(view, method).verdict, dict.fromkeys(models or view.models)))


def _parts(judged: Sequence[Verdict]) -> pd.DataFrame:
    rows = []
    for found in judged:
        for name, signal in found.signals.items():
            fits = np.tanh([signal.own, signal.placebo])
            sizes = (len(signal.conditions), signal.donors, signal.df)
            reason = CONSTANT if signal.constant else ""
            rows.append((found.model, name, *pooled([signal]), *fits, *sizes, reason, signal.unit))
        unused = found.left_out or ({} if found.signals else {"": found.reason})
        for name, reason in unused.items():
            rows.append((found.model, name, *[np.nan] * 5, 0, 0, 0, reason, ""))
    return pd.DataFrame(rows, columns=_PART_FIELDS)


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
