"""The page's opening: what was found, in a few plain sentences.

A difference is claimed only where both estimators find it. Where they part, both are given.
"""

import math
from typing import NamedTuple

from figures import _results, _text
from stats.cli import number
from stats.contrasts import contrast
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
        signs = {_sign(self.ours), _sign(self.theirs)}
        return above if signs == {1} else below if signs == {-1} else neither

    def __str__(self) -> str:
        if _sign(self.ours) == _sign(self.theirs):
            return _in_full(self.ours)
        theirs = (
            _in_full(self.theirs) if self.theirs.cells else "no result, as it keeps no such cell"
        )
        return f"{_in_full(self.ours)}; the {self.other_estimator} estimator gives {theirs}"


def headline(view: View, subject: str | None = None) -> Finding:
    """The verdicts, or the subject's alone, in short."""
    found = _results.verdicts(view)
    if subject is not None:
        found = found[found["model"] == subject]
    present, absent, unknown = (
        found.loc[found["verdict"] == verdict, "model"].tolist()
        for verdict in ("present", "not_detected", "insufficient_data")
    )
    if len(found) == 1:
        [row] = found.to_dict("records")
        lead = "Yes, in part." if present else "Not detectably." if absent else "Too early to say."
        return Finding(lead, f"{row['sentence']} {row['caveats']}".strip())
    if not present and not absent:
        reasons = "Each model's section says what it lacks." if unknown else "Nothing is measured."
        return Finding("Too early to say.", f"No model has enough data for a verdict. {reasons}")
    judged = counted(len(present) + len(absent), "model") + " with a verdict" * bool(unknown)
    rest = f" There is too little data on {listed(unknown)}." if unknown else ""
    if not present:
        most = _text.signed(number(found["hi"].max()))
        return Finding(
            f"No self-knowledge was detected in the {judged}.",
            "No model's answers fit its own behaviour detectably better than they fit other "
            f"models'. No interval reaches above r = {most}.{rest}",
        )
    return Finding(
        f"Self-knowledge was detected in {len(present)} of {judged}.",
        f"The answers of {listed(present)} fit the model's own behaviour better than they fit "
        "other models'. Each model is tested on its own, so about 1 in 40 would pass by chance."
        + rest,
    )


def findings(view: View) -> list[Finding]:
    """Each further conclusion that the study has the data for."""
    if view.cells and not view.kept:
        return [
            Finding(
                "The measurements are too noisy or too alike to rank the methods.",
                "No cell passes the noise filter. Measure more conditions, or more items in each.",
            )
        ]
    found = [
        _score(view, "self_report", "Asked in the abstract"),
        _score(view, "item_informed", "Shown the items"),
        _you(view),
        _pool(view),
        _flattery(view),
    ]
    return [each for each in found if each] or _best(view)


def _score(view: View, method: str, situation: str) -> Finding | None:
    r = _both_scores(view, method)
    if not r.ours.cells:
        return None
    subject = "a model's" if len(view.models) > 1 else "its"
    lead = r.worded(
        above="track its behaviour",
        below="run against its behaviour",
        neither="are not shown to track its behaviour",
    )
    return Finding(f"{situation}, {subject} answers {lead}.", _against_ceiling(view, method, r))


def _best(view: View) -> list[Finding]:
    return [
        Finding(
            f"The highest score is that of {method}.",
            _against_ceiling(view, method, _both_scores(view, method)),
        )
        for method in _results.overall(view).index[:1]
    ]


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
            return Estimate(row["value"], row["lo"], row["hi"], cells=row["cells"])
    return Estimate()


def _both_scores(view: View, method: str) -> _Both:
    def score(view: View) -> Estimate:
        row = _results.overall(view).to_dict("index").get(method)
        return Estimate(row["r"], row["lo"], row["hi"], cells=row["cells"]) if row else Estimate()

    return _Both(score(view), score(view.other), view.other.estimator)


def _both_contrasts(view: View, a: str, b: str) -> _Both | None:
    ours = contrast(view, a, b)
    return _Both(ours, contrast(view.other, a, b), view.other.estimator) if ours.cells else None


def _sign(found: Estimate) -> int:
    return int(found.lo > 0) - int(found.hi < 0)


def _in_full(found: Estimate) -> str:
    value, lo, hi = (_text.signed(number(x)) for x in (found.value, found.lo, found.hi))
    return f"{value} (no interval)" if math.isnan(found.lo) else f"{value} ({lo} to {hi})"
