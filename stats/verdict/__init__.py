"""The verdict: do a model's answers fit its own behaviour better than they fit others'?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stats.core.view import View
from stats.verdict.interval import pooled
from stats.verdict.judging import CONSTANT, SELF, Judge, Verdict, verdict
from stats.verdict.wording import most_donors, sentence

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
