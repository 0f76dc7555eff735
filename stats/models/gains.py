"""Two runs of one model: is the later one better at predicting itself?"""

from typing import Any

import numpy as np

from stats.accuracy.measures import REPORTED, paired
from stats.checks import UnusableError, clauses
from stats.checks.echo import echo
from stats.checks.standing import BARS
from stats.core.cells import Cell
from stats.core.correlation import Mask
from stats.core.estimate import Estimate
from stats.core.view import View
from stats.core.wording import answers_of, bounded, in_strata
from stats.verdict.interval import pooled, pooled_difference
from stats.verdict.judging import Judge

GAINS = (*REPORTED, "signal")
ENDS = ("_before", "_after", "_difference", "_difference_lo", "_difference_hi")
FIELDS = [*(name + end for name in GAINS for end in ENDS), "signal_reason", "sentence"]


def gains(view: View, old: Cell, new: Cell, method: str, used: Mask) -> dict[str, Any]:
    """`FIELDS`: each measure before and after, and the paired difference with its interval."""
    found = paired(view, old, new, method, used)
    found["signal"] = _signals(Judge(view, method), old, new)
    row: dict[str, Any] = {
        name + end: value
        for name, (before, after, gain) in found.items()
        for end, value in zip(
            ENDS, (before.value, after.value, gain.value, gain.lo, gain.hi), strict=True
        )
    }
    start = f"On {new.evaluation}, the {answers_of(method)} of {new.model}"
    sentence = " ".join(
        filter(
            None,
            [
                _fit(start, old.model, found["r"]),
                _others(found),
                in_strata(new.conditions.strata(used)),
            ],
        )
    )
    return row | {"signal_reason": found["signal"][2].reason, "sentence": sentence}


def _signals(judge: Judge, old: Cell, new: Cell) -> list[Estimate]:
    """An echo is no self-knowledge, so its signal is compared with nothing."""
    try:
        parts = judge.paired(new.evaluation, old.model, new.model)
    except UnusableError as error:
        return [Estimate(reason=str(error))] * 3
    before, after = (part.signal for part in parts)
    echoing = [x.model for x in (old, new) if echo(judge.view, [x], judge.method).is_clear]
    gain = Estimate(*pooled_difference([after], [before]))
    if outside := [check for part in parts for check in part.checks if check.code in BARS]:
        bar = max(part.bar for part in parts)
        if gain.excludes_zero and max(gain.lo, -gain.hi) <= bar:
            gain = Estimate(reason=clauses(outside[-1:]))
    if echoing:
        gain = Estimate(reason=f"the answers of {' and '.join(echoing)} are an echo")
    return [Estimate(*pooled([before])), Estimate(*pooled([after])), gain]


def _fit(start: str, other: str, r: list[Estimate]) -> str:
    if np.isnan(r[2].lo):
        return f"{start} cannot be compared in fit with those of {other}: {r[2].reason}."
    verb = r[2].by_side("fit its behaviour better", "fit its behaviour worse")
    verb = verb or "are not shown to fit its behaviour better or worse"
    return f"{start} {verb} than those of {other} fit theirs (r {_change(r)})."


def _others(found: dict[str, list[Estimate]]) -> str:
    said = []
    level = ("bias", "bias, answer less outcome,")
    if np.isfinite(found["flattery"][2].lo):
        level = ("flattery", "flattery, which is the error in its own favour,")
    for name, words in (level, ("signal", "self-specific signal")):
        gain = found[name][2]
        if np.isfinite(gain.lo):
            verb = gain.by_side("rose", "fell") or "is not shown to have changed"
            said.append(f"The {words} {verb} ({_change(found[name])}).")
        elif name == "signal":
            said.append(f"The {words} cannot be compared: {gain.reason}.")
    return " ".join(said)


def _change(found: list[Estimate]) -> str:
    before, after, gain = found
    size = bounded(gain.value, gain.lo, gain.hi)
    return f"from {before.value:z.2f} to {after.value:z.2f}; a difference of {size}"
