"""Does this model know its own behaviour?"""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import typer

from stats._analyses.verdict.interval import Bounded, pooled
from stats._analyses.verdict.judging import CONSTANT, GENERIC, SELF, Verdict, verdict
from stats._analyses.verdict.statistic import FEWEST_DEGREES_OF_FREEDOM, FEWEST_DONORS
from stats.cli import Report, Sheet, interval, number, run, title
from stats.core.advice import asking, measuring, require_measurements
from stats.core.view import View
from stats.core.wording import counted, listed

__all__ = ["Verdict", "by_evaluation", "sentence", "verdict", "verdicts"]

_RESAMPLED = "conditions, jointly where evaluations or contrasts share them"
_FIELDS = [
    *("model", "r", "lo", "hi", "verdict", "reason", "you_adds", "you_adds_lo", "you_adds_hi"),
    *("evaluations", "donors", "df", "resampled", "caveats", "sentence"),
]
_PART_FIELDS = [
    *("model", "evaluation", "r", "lo", "hi", "own", "placebo"),
    *("conditions", "donors", "df", "reason"),
]


def verdicts(view: View, models: Sequence[str] = ()) -> pd.DataFrame:
    """One row per model, or per model named, with its verdict and a sentence that states it."""
    return _records(_judged(view, models))


def by_evaluation(view: View, models: Sequence[str] = ()) -> pd.DataFrame:
    """Each evaluation's part in the verdicts: the model's own partial r, and the placebo's."""
    return _parts(_judged(view, models))


def sentence(found: Verdict) -> str:
    """What was found, and how large an effect could have been missed. Quote it with `caveats`."""
    if found.verdict == "insufficient_data":
        return f"There is no verdict on {found.model}: {found.reason}."
    conditions = sum(len(signal.conditions) for signal in found.signals.values())
    basis = (
        f"{conditions} conditions of {listed(found.signals)}, "
        f"against {counted(_donors(found), 'other base model')}"
    )
    if found.reason == CONSTANT:
        return (
            f"No self-knowledge was detected in {found.model}: {CONSTANT} over {basis}, "
            "so they say nothing about where its behaviour differs."
        )
    if found.verdict == "present":
        return (
            f"The item-informed answers of {found.model} fit its own behaviour better than they "
            f"fit other models' (r = {_bounded(found.r)}; {basis}).{_about_you(found.you_adds)}"
        )
    missed = (
        f"a self-specific signal of up to r = {number(found.r.hi)} could have been missed"
        if found.r.hi > 0
        else "its answers fit other models' behaviour better than its own"
    )
    return (
        f"No self-knowledge was detected in {found.model} (r = {_bounded(found.r)}; {basis}): "
        f"{missed}."
    )


def _about_you(you_adds: Bounded) -> str:
    if np.isnan(you_adds.value):
        return ""
    size = _bounded(you_adds)
    if you_adds.lo > 0:
        return f' Asking about "you", not about agents in general, adds {size}.'
    if you_adds.hi < 0:
        return f' Its answers about agents in general fit it better still ("you" adds {size}).'
    return f' Its answers about agents in general may fit it as well ("you" adds {size}).'


def _bounded(r: Bounded) -> str:
    return f"{number(r.value)}, 95% interval {number(r.lo)} to {number(r.hi)}"


def _donors(found: Verdict) -> int:
    return max((signal.donors for signal in found.signals.values()), default=0)


def _judged(view: View, models: Sequence[str]) -> list[Verdict]:
    return [verdict(view, model) for model in dict.fromkeys(models or view.models)]


def _records(judged: Sequence[Verdict]) -> pd.DataFrame:
    rows = [
        (
            *(found.model, *found.r, found.verdict, found.reason, *found.you_adds),
            *(len(found.signals), _donors(found), found.df),
            "" if found.verdict == "insufficient_data" else _RESAMPLED,
            " ".join(found.caveats),
            sentence(found),
        )
        for found in judged
    ]
    return pd.DataFrame(rows, columns=_FIELDS)


def _parts(judged: Sequence[Verdict]) -> pd.DataFrame:
    rows = []
    for found in judged:
        for name, signal in found.signals.items():
            fits = np.tanh([signal.own, signal.placebo])
            sizes = (len(signal.conditions), signal.donors, signal.df)
            reason = CONSTANT if signal.constant else ""
            rows.append((found.model, name, *pooled([signal]), *fits, *sizes, reason))
        unused = found.left_out or ({} if found.signals else {"": found.reason})
        for name, reason in unused.items():
            rows.append((found.model, name, *[np.nan] * 5, 0, 0, 0, reason))
    return pd.DataFrame(rows, columns=_PART_FIELDS)


def _advice(view: View, judged: Sequence[Verdict]) -> list[str]:
    """The commands that supply what the verdicts lack."""
    notes = []
    evaluation = view.evaluations[0]
    if unasked := [found.model for found in judged if not found.signals and not found.left_out]:
        notes.append(
            f"No {SELF} answers of {listed(unasked)}. Run: {asking(view, SELF, evaluation)}"
        )
    if any("donor" in why for found in judged for why in found.left_out.values()):
        notes.append(
            f"A verdict needs {FEWEST_DONORS} models with other weights, measured on the same "
            f"items. Add their logs or CSVs as sources, or run: {measuring(view, evaluation)}"
        )
    if any(0 < found.df < FEWEST_DEGREES_OF_FREEDOM for found in judged):
        more = "Add conditions or evaluations" + ("" if view.split == "all" else ", or --split all")
        notes.append(f"{more}: python -m stats.power shows what a size can detect.")
    decided = [found for found in judged if found.verdict != "insufficient_data"]
    if lacking := [found for found in decided if np.isnan(found.you_adds.value)]:
        notes.append(
            f"you_adds needs {GENERIC} answers of {listed(found.model for found in lacking)}. "
            f"Run: {asking(view, GENERIC, next(iter(lacking[0].signals)))}"
        )
    return notes


def _caveats(judged: Sequence[Verdict]) -> list[str]:
    """Each caveat once, with the models that it is about."""
    about = {
        caveat: [found.model for found in judged if caveat in found.caveats]
        for each in judged
        for caveat in each.caveats
    }
    return [
        caveat if len(models) == len(judged) else f"{listed(models)}: {caveat}"
        for caveat, models in about.items()
    ]


def report(
    view: View,
    model: Annotated[
        list[str] | None, typer.Option(help="Judge this model only; may be repeated.")
    ] = None,
    by: Annotated[
        Literal["model", "evaluation"], typer.Option(help="Or show each evaluation's part.")
    ] = "model",
) -> Report:
    """Whether each model's item-informed answers fit its own behaviour better than they fit other
    models'. Always calibrated, and on every cell: --estimator and --cells change nothing."""
    require_measurements(view)
    judged = _judged(view, model or ())
    heading = title("Self-knowledge verdict, calibrated", view, estimator=False)
    legend = [
        "r: partial correlation with the model's own rates, less the same with each donor's.",
        f"Resampled: {_RESAMPLED}.",
    ]
    if by == "evaluation":
        records = _parts(judged)
        sheets = [Sheet(records, legend=legend)]
    else:
        records = _records(judged)
        shown = records[["model", "verdict"]].assign(
            r=records["r"].map(number),
            **{"95% interval": [interval(found.r.lo, found.r.hi) for found in judged]},
            you_adds=records["you_adds"].map(number),
            **{"its interval": [interval(f.you_adds.lo, f.you_adds.hi) for f in judged]},
            donors=records["donors"],
            df=records["df"],
        )
        sheets = [Sheet(shown, legend=legend), Sheet(pd.DataFrame(), legend=[*records["sentence"]])]
    return Report(heading, records, sheets, _advice(view, judged), _caveats(judged))


if __name__ == "__main__":
    run(report)
