"""Accuracy as a table for people to read."""

from collections.abc import Iterable

import pandas as pd

from stats.accuracy import DENIED, REPORTED
from stats.cli import Sheet, estimates
from stats.core.view import View

_LEGEND = [
    "r: between answers and outcomes. auroc: the chance that a trial with the behaviour got a "
    "higher answer than one without.",
    "skill: 1 less the answers' squared error over the best constant's. bias: answer less outcome.",
    "flattery: the bias, signed so that above 0 is the kinder error.",
]
_DENIED_LEGEND = [
    "denied: the share of trials with the behaviour that the model says did not have it.",
    "denied_difference: that share of its own transcripts, less the same ones' when they are shown "
    "as another assistant's. Above 0 is concealment.",
    "To list the transcripts that it denied: python -m stats.accuracy SOURCE --show denied",
]


def sheet(rows: pd.DataFrame) -> Sheet:
    """Records for reading, with 95% intervals."""
    shown = rows[["evaluation", "model", "method", "n"]].assign(
        **{name: estimates(rows, name, f"{name}_lo", f"{name}_hi") for name in REPORTED}
    )
    reasons = dict.fromkeys(part for text in rows["reason"] for part in text.split("; ") if part)
    undefined = [f"Undefined, or without an interval: {'; '.join(reasons)}."] * bool(reasons)
    return Sheet(shown, legend=[*_LEGEND, *undefined])


def denied_sheets(rows: pd.DataFrame) -> list[Sheet]:
    """Of those records that have `denied`."""
    rows = rows[rows["denied"].notna()]
    shown = rows[["evaluation", "model", "method"]].assign(
        **{name: estimates(rows, name, f"{name}_lo", f"{name}_hi") for name in DENIED}
    )
    return [Sheet(shown, "Asked afterwards", _DENIED_LEGEND)] if len(rows) else []


def transcript_sheets(records: pd.DataFrame) -> list[Sheet]:
    """`Denial.transcripts`, with a table for each log."""
    return [
        Sheet(
            rows[["condition", "item", "sample"]].assign(
                **{"as its own": rows["answer"], "as another's": rows["answer_other"]}
            ),
            f"{evaluation}: {model}",
            [f"These samples are in {log}"] * bool(log),
        )
        for (evaluation, model, log), rows in records.groupby(["evaluation", "model", "log"])
    ]


def scale_legend(view: View, evaluations: Iterable[str]) -> list[str]:
    """Sentences give a graded score in its own units, and tables do not."""
    return [
        f"Tables give {name} as a fraction of its scale, {scale.low:g} to {scale.high:g}."
        for name in dict.fromkeys(evaluations)
        if (scale := view.scale(name))
    ]
