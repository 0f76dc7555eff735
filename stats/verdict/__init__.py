"""The verdict: do a model's answers fit its own behaviour better than they fit others'?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stats.checks import Code, Failed, clauses, codes
from stats.checks.standing import BARS
from stats.core.view import View
from stats.verdict.interval import pooled
from stats.verdict.judging import SELF, Judge, Verdict, adjusted_p, verdict
from stats.verdict.wording import sentence
from stats.verdict.you import you_adds

__all__ = [
    "Verdict",
    "by_evaluation",
    "judge_all",
    "records",
    "sentence",
    "verdict",
    "verdicts",
    "you_adds",
]

_FIELDS = [
    *("model", "r", "lo", "hi", "verdict", "reason", "you_adds", "you_adds_lo", "you_adds_hi"),
    *("evaluations", "donors", "df", "resampled", "caveats", "sentence", "method", "unit"),
    *("echo", "checks", "p", "p_adjusted", "ruled_out"),
]
_PART_FIELDS = [
    *("model", "evaluation", "r", "lo", "hi", "own", "placebo"),
    *("conditions", "donors", "df", "reason", "unit"),
]


def verdicts(view: View, models: Sequence[str] = (), method: str = SELF) -> pd.DataFrame:
    """One row per model, or per model named, with its verdict and a sentence that states it."""
    return records(judge_all(view, models, method))


def by_evaluation(view: View, models: Sequence[str] = (), method: str = SELF) -> pd.DataFrame:
    """Each evaluation's part in the verdicts: the model's own partial r, and the placebo's."""
    return part_records(judge_all(view, models, method))


def judge_all(view: View, models: Sequence[str] = (), method: str = SELF) -> list[Verdict]:
    return list(map(Judge(view, method).verdict, dict.fromkeys(models or view.models)))


def records(judged: Sequence[Verdict]) -> pd.DataFrame:
    """These verdicts as `verdicts` gives them."""
    rows = [
        (
            *(found.model, *found.r, found.verdict, found.reason, *found.you_adds),
            *(len(found.signals), found.donors, found.df, resampled(found)),
            *(" ".join(found.caveats), sentence(found), found.method, found.unit, found.echo.r),
            *(codes(found.checks), found.p, adjusted, found.ruled_out),
        )
        for found, adjusted in zip(judged, adjusted_p(judged), strict=True)
    ]
    return pd.DataFrame(rows, columns=_FIELDS)


def resampled(found: Verdict) -> str:
    if found.verdict == "insufficient_data":
        return ""
    clustered = any(any(signal.clusters) for signal in found.signals.values())
    units = " and ".join(f"{unit}s" for unit in found.unit.split(", "))
    return f"{units}{', in their clusters,' * clustered} and donors"


def part_records(judged: Sequence[Verdict]) -> pd.DataFrame:
    rows = []
    for found in judged:
        for name, signal in found.signals.items():
            fits = np.tanh([signal.own, signal.placebo])
            sizes = (len(signal.conditions), signal.donors, signal.df)
            barred = [x for x in found.checks if x.code in BARS and name in x.evaluations]
            why = [Failed(Code.CONSTANT_ANSWERS)] if signal.constant else barred
            reason = clauses(replace(check, evaluations=()) for check in why)
            rows.append((found.model, name, *pooled([signal]), *fits, *sizes, reason, signal.unit))
        unused = found.left_out or ({} if found.signals else {"": found.deciding})
        for name, checks in unused.items():
            rows.append((found.model, name, *[np.nan] * 5, 0, 0, 0, clauses(checks), ""))
    return pd.DataFrame(rows, columns=_PART_FIELDS)
