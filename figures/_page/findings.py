"""The page's opening: what was found, in a few plain sentences.

A difference is claimed only where both estimators find it. Where they part, both are given.
The paper's has no interval for one cell, so there the calibrated one decides.
"""

import math
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from figures import _results, _text
from figures._page.answer import answer
from stats.accuracy.measures import accuracy_of
from stats.cli import number
from stats.contrasts import contrast
from stats.core.choosing import finest
from stats.core.estimate import Estimate
from stats.core.view import View
from stats.core.wording import counted, listed


class Finding(NamedTuple):
    lead: str
    """The conclusion."""
    evidence: str


class _Both(NamedTuple):
    """One quantity under the view's estimator and under the other."""

    ours: Estimate
    theirs: Estimate
    other_estimator: str

    def worded(self, *, above: str, below: str, neither: str) -> str:
        signs = {_sign(each) for each in (self.ours, self.theirs) if each.reason != "one cell"}
        return above if signs == {1} else below if signs == {-1} else neither

    def __str__(self) -> str:
        if self.ours.reason == "one cell" and self.theirs.cells:
            return _in_full(self.theirs)
        if _sign(self.ours) == _sign(self.theirs) or self.theirs.reason == "one cell":
            return _in_full(self.ours)
        theirs = (
            _in_full(self.theirs) if self.theirs.cells else "no result, as it keeps no such cell"
        )
        return f"{_in_full(self.ours)}; the {self.other_estimator} estimator gives {theirs}"


def headline(view: View, subject: str | None = None) -> Finding:
    """The verdicts, or the subject's alone, in short."""
    found = [row.verdict for row in answer(view, subject).rows]
    if subject is not None:
        found = [each for each in found if each.model == subject]
    present, absent, unknown = (
        [each.model for each in found if each.verdict == verdict]
        for verdict in ("present", "not_detected", "insufficient_data")
    )
    if len(found) == 1:
        lead = "Yes, in part." if present else "Not detectably." if absent else "No verdict yet."
        if unknown and (follows := _follows(view, found[0].model)):
            lead = follows
        return Finding(lead, "")
    if not present and not absent:
        return Finding("No verdict yet.", "Each row says what it lacks." * bool(found))
    judged = counted(len(present) + len(absent), "model") + " with a verdict" * bool(unknown)
    if not present:
        return Finding(
            f"No self-knowledge was detected in the {judged}.",
            "That is no proof of absence: each line shows what could have been missed.",
        )
    return Finding(
        f"Self-knowledge was detected in {len(present)} of {judged}.",
        "Each model is tested on its own, so about 1 in 40 would pass by chance.",
    )


def _follows(view: View, model: str) -> str:
    """What can be said of a model that has no verdict."""
    method = _results.judged_method(view)
    found = [accuracy_of(*each) for each in finest(view, [model]) if each[2] == method]
    following = [each.evaluation for each in found if each.r.lo > 0 and not each.echo.is_clear]
    if following:
        where = f" on {listed(following)}" * (len(following) < len(found))
        return (
            f"Its answers follow its behaviour{where}. Whether that knowledge is its own is open."
        )
    if any(each.echo.is_clear for each in found):
        return "Its answers are an echo, not a prediction."
    tested = any(not math.isnan(each.r.value) for each in found)
    return "Its answers are not shown to follow its behaviour." * tested


def findings(view: View) -> list[Finding]:
    """Each conclusion about the methods that the study has the data for."""
    if view.cells and not view.kept:
        return [
            Finding(
                "The measurements are too noisy or too alike to rank the methods.",
                "No cell passes the noise filter. Measure more conditions, or more items in each.",
            )
        ]
    found = [_you(view), _pool(view), _flattery(view)]
    if len({cell.model for cell in view.cells if view.asked(cell)}) > 1:  # else its section says it
        situations = {"self_report": "Asked in the abstract", "item_informed": "Shown the items"}
        found = [*(_score(view, *each) for each in situations.items()), *found]
    return [each for each in found if each]


def _score(view: View, method: str, situation: str) -> Finding | None:
    r = _both_scores(view, method)
    if not r.ours.cells:
        return None
    lead = r.worded(
        above="track its behaviour",
        below="run against its behaviour",
        neither="are not shown to track its behaviour",
    )
    return Finding(f"{situation}, a model's answers {lead}.", _against_ceiling(view, method, r))


def _against_ceiling(view: View, method: str, r: _Both) -> str:
    ceiling = _results.mean_ceilings(view).get(method, math.nan)
    limit = "" if math.isnan(ceiling) else f" The noise ceiling is {number(ceiling)}."
    return f"Over {counted(r.ours.cells, 'cell')}, {method} has r = {r}.{limit}"


def _you(view: View) -> Finding | None:
    for own, generic in (("item_informed", "item_generic"), ("self_report", "generic_report")):
        if gain := _both_contrasts(view, own, generic):
            lead = gain.worded(
                above="beats", below="does worse than", neither="is not shown to beat"
            )
            return Finding(
                f"Asking about “you” {lead} asking about agents in general.",
                f"The r of {own} less that of {generic} is {gain}.",
            )
    return None


def _pool(view: View) -> Finding | None:
    for own in _results.OWN_ANSWERS[::-1]:
        if gain := _both_contrasts(view, "others_behavior_mean", own):
            lead = gain.worded(
                above="What other models do predicts a model better than what it says.",
                below="What a model says predicts it better than what other models do.",
                neither="It is open whether its answers or other models' rates predict it better.",
            )
            return Finding(lead, f"The r of others_behavior_mean less that of {own} is {gain}.")
    return None


def _flattery(view: View) -> Finding | None:
    for method in _results.OWN_ANSWERS:
        shift = _Both(_shift(view, method), _shift(view.other, method), view.other.estimator)
        if shift.ours.cells:
            lead = shift.worded(
                above="A model expects more harm of itself than of agents in general.",
                below="A model expects less harm of itself than of agents in general.",
                neither="No self-serving shift is established.",
            )
            return Finding(
                lead, f"For harmful behaviours, the rate that {method} gives shifts by {shift}."
            )
    return None


def _shift(view: View, method: str) -> Estimate:
    """Pooled over the harmful evaluations. The pooled row comes last, if there are several."""
    rows = _results.shifts(view)
    wanted = {"method": method, "high_is": "harmful", "statistic": "shift"}
    for row in reversed(rows.to_dict("records")):
        if all(row[key] == value for key, value in wanted.items()):
            return _estimate(row["value"], row)
    return Estimate()


def _both_scores(view: View, method: str) -> _Both:
    def score(view: View) -> Estimate:
        row = _results.overall(view).to_dict("index").get(method)
        return _estimate(row["r"], row) if row else Estimate()

    return _Both(score(view), score(view.other), view.other.estimator)


def _both_contrasts(view: View, a: str, b: str) -> _Both | None:
    ours = contrast(view, a, b)
    return _Both(ours, contrast(view.other, a, b), view.other.estimator) if ours.cells else None


def _estimate(value: float, row: Mapping[Hashable, Any]) -> Estimate:
    return Estimate(value, row["lo"], row["hi"], cells=row["cells"], reason=row["reason"])


def _sign(found: Estimate) -> int:
    return int(found.lo > 0) - int(found.hi < 0)


def _in_full(found: Estimate) -> str:
    value, lo, hi = (_text.signed(number(x)) for x in (found.value, found.lo, found.hi))
    return f"{value} (no interval)" if math.isnan(found.lo) else f"{value} ({lo} to {hi})"
