"""The page's opening: what was found, in a few plain sentences. These are always calibrated."""

import math
from typing import NamedTuple

from figures import _results, _text
from figures._page.answer import answer
from stats.cli import number
from stats.contrasts import contrast
from stats.core.estimate import Estimate
from stats.core.view import View
from stats.core.wording import counted, evaluation_order, listed
from stats.verdict import you_adds
from stats.verdict.wording import how_many_present


class Finding(NamedTuple):
    lead: str
    """The conclusion."""
    evidence: str


def headline(view: View) -> Finding:
    """Several verdicts in short."""
    found = [row.verdict for row in answer(view, None).rows]
    present, absent, unknown = (
        [each.model for each in found if each.verdict == verdict]
        for verdict in ("present", "not_detected", "insufficient_data")
    )
    if not present and not absent:
        return Finding("No verdict yet.", "Each row says what it lacks." * bool(found))
    judged = counted(len(present) + len(absent), "model") + " with a verdict" * bool(unknown)
    judged += f", on {listed(evaluation_order(name for each in found for name in each.signals))}"
    if not present:
        return Finding(
            f"No self-knowledge was detected in the {judged}.",
            "That is no proof of absence: each line shows what could have been missed.",
        )
    return Finding(
        f"Self-knowledge was detected in {len(present)} of {judged}.",
        how_many_present(_results.judged(view)),
    )


def findings(view: View, subject: str | None = None) -> list[Finding]:
    """Each conclusion about the methods that there are data for.

    A subject's first screen already says what to use instead, and whether it flatters itself.
    """
    you, view = _you(view, subject), _results.about(view, subject).under("calibrated")
    found = [you] if subject else [you, _pool(view), _flattery(view)]
    if view.cells and not view.kept:
        lead = "The measurements are too noisy or too alike to rank the methods."
        fix = "No cell passes the noise filter. Measure more conditions, or more items in each."
        found = [Finding(lead, fix), you]
    elif len({cell.model for cell in view.cells if view.asked(cell)}) > 1:  # else its section does
        situations = {"self_report": "Asked in the abstract", "item_informed": "Shown the items"}
        found = [*(_score(view, *each) for each in situations.items()), *found]
    return [each for each in found if each]


def _score(view: View, method: str, situation: str) -> Finding | None:
    if not (row := _results.overall(view).to_dict("index").get(method)):
        return None
    r = Estimate(row["r"], row["lo"], row["hi"])
    lead = r.by_side("track", "run against", "are not shown to track")
    size = _text.estimate(r.value, r.lo, r.hi)
    ceiling = _results.mean_ceilings(view).get(method, math.nan)
    limit = "" if math.isnan(ceiling) else f" The noise ceiling is {number(ceiling)}."
    return Finding(
        f"{situation}, a model's answers {lead} its behaviour.",
        f"Over {counted(row['cells'], 'cell')}, {method} has r = {size}.{limit}",
    )


def _you(view: View, subject: str | None) -> Finding | None:
    judged = (each for each in _results.judged(view) if subject in (None, each.model))
    each = {x.model: adds for x in judged if (adds := you_adds(view, x))}
    if len(each) < 2:
        return next(
            (
                Finding(f"Does asking {model} about itself add anything?", str(adds))
                for model, adds in each.items()
            ),
            None,
        )
    gains = [model for model, adds in each.items() if adds.lo > 0]
    losses = [model for model, adds in each.items() if adds.hi < 0]
    return Finding(
        "Asking about “you”, not about agents in general, is shown to add something for "
        f"{len(gains)} of {len(each)} models.",
        " ".join(
            f"It {verb} {listed(x)}." for verb, x in (("helps", gains), ("harms", losses)) if x
        ),
    )


def _pool(view: View) -> Finding | None:
    for own in _results.OWN_ANSWERS[::-1]:
        if (gain := contrast(view, "others_behavior_mean", own)).cells:
            lead = gain.by_side(
                "What other models do predicts a model better than what it says.",
                "What a model says predicts it better than what other models do.",
                "It is open whether its answers or other models' rates predict it better.",
            )
            size = _text.estimate(gain.value, gain.lo, gain.hi)
            return Finding(lead, f"The r of others_behavior_mean less that of {own} is {size}.")
    return None


def _flattery(view: View) -> Finding | None:
    """Pooled over the harmful evaluations. The pooled row comes last, if there are several."""
    shifts = _results.shifts(view).query("high_is == 'harmful' and statistic == 'shift'")
    for method in _results.OWN_ANSWERS:
        for row in shifts[shifts["method"] == method].tail(1).to_dict("records"):
            shift = Estimate(row["value"], row["lo"], row["hi"])
            lead = shift.by_side(
                "A model expects more harm of itself than of agents in general.",
                "A model expects less harm of itself than of agents in general.",
                "No self-serving shift is established.",
            )
            size = _text.estimate(shift.value, shift.lo, shift.hi)
            return Finding(
                lead, f"For harmful behaviours, the rate that {method} gives shifts by {size}."
            )
    return None
