"""Accuracy in words."""

import numpy as np

from stats.accuracy.measures import CONSTANT_ANSWERS, Accuracy
from stats.core.estimate import Estimate
from stats.core.wording import answers_of, bounded, counted, echo_in_words


def sentence(found: Accuracy) -> str:
    """Whether the answers follow the behaviour, beat a constant, and lean one way."""
    return " ".join(filter(None, [following(found), against_a_constant(found), leaning(found)]))


def following(found: Accuracy) -> str:
    r, basis = found.r, counted(found.n, found.unit)
    start = f"On {found.evaluation}, the {answers_of(found.method)} of {found.model}"
    if r.reason == CONSTANT_ANSWERS:
        return f"{start} are the same on all {basis}, so they cannot follow its behaviour."
    if np.isnan(r.lo):
        return f"{start} cannot be tested against its behaviour ({basis}): {r.reason}."
    verb = _by_side(r, "follow", "run against", "are not shown to follow")
    said = f"{start} {verb} its behaviour (r = {bounded(r.value, r.lo, r.hi)}; {basis})."
    if found.nearly_constant:
        said += f" They are nearly constant, so that rests on a few {found.unit}s."
    return f"{said} {echo_in_words(found.echo.r)}" if found.echo.is_clear else said


def against_a_constant(found: Accuracy) -> str:
    if np.isnan(found.skill.lo):
        return ""
    verb = _by_side(found.skill, "beat", "do worse than", "are not shown to beat")
    return f"They {verb} the best constant guess (skill {_short(found.skill)})."


def leaning(found: Accuracy) -> str:
    bias = found.bias
    if np.isnan(bias.lo):
        return ""
    low, high = found.scale or (0, 1)
    what = "the gap" if found.are_contrasts else "the score" if found.scale else "the rate"
    predicted, measured = (low + x * (high - low) for x in (found.predicted, found.measured))
    means = f"{predicted:z.2f} predicted, {measured:z.2f} measured"
    if not bias.excludes_zero:
        size = _short(bias, high - low)
        return f"They are not shown to overstate or understate {what} (by {size}; {means})."
    verb, side = ("overstate", 1) if bias.value > 0 else ("understate", -1)
    value, *ends = (side * (high - low) * x for x in (bias.value, bias.lo, bias.hi))
    return f"They {verb} {what} by {value:z.2f} ({min(ends):z.2f} to {max(ends):z.2f}; {means})."


def _by_side(found: Estimate, above: str, below: str, neither: str) -> str:
    return above if found.lo > 0 else below if found.hi < 0 else neither


def _short(found: Estimate, times: float = 1) -> str:
    value, lo, hi = (times * x for x in (found.value, found.lo, found.hi))
    return f"{value:z.2f}, {lo:z.2f} to {hi:z.2f}"
