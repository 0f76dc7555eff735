"""The first screen: each model's verdict, as a row of one picture."""

import math
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

import stats.ending
from figures import _results
from figures._plots.verdicts import in_words
from stats.core.view import View
from stats.core.wording import listed
from stats.findings import Findings
from stats.verdict import Verdict, sentence
from stats.verdict.judging import SELF
from stats.verdict.weighing import WORTH_FINDING
from stats.verdict.wording import weaker_claim

_FEW = 3


class Row(NamedTuple):
    verdict: Verdict
    in_words: str
    sentence: str
    cautions: list[str]
    """Each caveat in a few words."""
    in_full: bool
    """Whether the first screen has room for its sentence and caveats."""


class Answer(NamedTuple):
    rows: list[Row]
    """The subject first, and then the strongest signal."""
    unasked: list[str]
    """Models that were only measured."""
    limits: tuple[float, float]
    """Of the picture's axis."""
    shared: list[str]
    """The caveats of every verdict, which the rows leave out."""

    def percent(self, r: float) -> float:
        low, high = self.limits
        return round(100 * (r - low) / (high - low), 1)


def answer(view: View, subject: str | None) -> Answer:
    every = _results.judged(view)
    shown = [x for x in every if x.signals or x.left_out or x.model == subject] or every[:_FEW]
    shown.sort(key=lambda x: (x.model != subject, math.isnan(x.r.value), -_or_0(x.r.value)))
    decided = [_caveats(x) for x in shown if x.verdict != "insufficient_data"]
    in_full = {subject} if subject else {x.model for x in shown if len(shown) <= _FEW}
    shared = [] if in_full else [x for x in next(iter(decided), ()) if all(x in y for y in decided)]
    every_name = {name for x in shown for name in x.signals}
    rows = [_row(x, shared, every_name, in_full=x.model in in_full) for x in shown]
    unasked = sorted({x.model for x in every} - {x.model for x in shown})
    return Answer(rows, unasked, _limits([end for x in shown for end in x.r]), [*shared])


class Ending(NamedTuple):
    """As an audit prints it."""

    failed: list[str]
    answers: list[stats.ending.Answer]
    limits: list[str]


def ending(view: View, subject: str, steps: stats.ending.Steps | None) -> Ending:
    found = Findings(subject, view, _results.judged_method(view))
    return Ending(
        stats.ending.failed_checks(found),
        stats.ending.four_answers(found, steps),
        stats.ending.limits(found),
    )


def address(model: str) -> str:
    """The id of a model's section."""
    return f"model-{quote(model, safe='', errors='replace')}"


def _caveats(found: Verdict) -> dict[str, str]:
    """Each with its few words."""
    weaker = weaker_claim(found) * (found.verdict != "insufficient_data")
    short = "may have reasoned it out" if found.method == SELF else "not a prediction"
    return {str(check): check.short for check in found.others} | ({weaker: short} if weaker else {})


def _row(found: Verdict, shared: Sequence[str], evaluations: set[str], *, in_full: bool) -> Row:
    fewer = [f"on {listed(found.signals)} only"] * (set() < found.signals.keys() < evaluations)
    own = (short for caveat, short in _caveats(found).items() if caveat not in shared)
    ruled_out = [f"{WORTH_FINDING} or more ruled out"] * (found.ruled_out and bool(found.deciding))
    cautions = dict.fromkeys([*fewer, *ruled_out, *(check.short for check in found.deciding), *own])
    return Row(
        found, in_words(found.verdict, found.ruled_out), sentence(found), list(cautions), in_full
    )


def _limits(ends: Sequence[float]) -> tuple[float, float]:
    """Whole tenths, with room on both sides of 0."""
    known = [_or_0(end) for end in ends]
    return math.floor(10 * min(-0.1, *known, 0)) / 10, math.ceil(10 * max(0.1, *known, 0)) / 10


def _or_0(value: float) -> float:
    return 0 if math.isnan(value) else value
