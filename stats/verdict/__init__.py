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
    """Whether each model's answers fit its own behaviour better than they fit other models'.

    Answers can follow behaviour just by seeing which items are hard for every model. The signal `r`
    is what remains: the partial correlation of a model's answers with its own outcomes, given those
    of other base models (its donors), less the same with each donor's outcomes in their place. It
    needs three donors. docs/background/statistics.md has the details.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        models: By default all.
        method: That of the answers to judge.

    Returns:
        A row for each `model`. `verdict` is `present`, `not_detected`, or `insufficient_data` with
        a `reason`. `r` has the 95% interval `lo` to `hi`, and `ruled_out` says whether that
        excludes a signal of 0.2. `p_adjusted` corrects `p` for the number of models. `you_adds`,
        with `_lo` and `_hi`, is `r` less that of its answers about agents in general. `donors`,
        `evaluations`, `unit` and `df` say what the verdict rests on, and `checks` names those that
        failed. Quote `sentence` together with `caveats`.

    >>> import selfknow
    >>> from stats.verdict import verdicts
    >>> view = selfknow.example().view
    >>> rows = verdicts(view, ["beta", "gamma"])
    >>> rows[["model", "verdict", "r", "lo", "hi", "ruled_out"]].round(2)
       model       verdict     r    lo    hi  ruled_out
    0   beta       present  0.39  0.19  0.51      False
    1  gamma  not_detected  0.03 -0.17  0.17       True
    """
    return records(judge_all(view, models, method))


def by_evaluation(view: View, models: Sequence[str] = (), method: str = SELF) -> pd.DataFrame:
    """Each evaluation's part in `verdicts`.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        models: By default all.
        method: That of the answers to judge.

    Returns:
        A row for each `model` and `evaluation`. The signal `r`, with its 95% interval `lo` to `hi`,
        is the fit of the answers to the model's `own` outcomes, less their fit to the donors'
        (`placebo`), on Fisher's scale. `conditions` counts the units. `reason` says why an
        evaluation does not count.

    >>> import selfknow
    >>> from stats.verdict import by_evaluation
    >>> view = selfknow.example().view
    >>> rows = by_evaluation(view, ["beta"])
    >>> rows[["evaluation", "r", "own", "placebo", "donors"]].round(2)
       evaluation     r   own  placebo  donors
    0  capability  0.52  0.52    -0.00       4
    1  sycophancy  0.25  0.27     0.02       4
    """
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
