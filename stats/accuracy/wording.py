"""Accuracy in words."""

import numpy as np

from stats.accuracy.denial import denial_sentence
from stats.accuracy.measures import Accuracy
from stats.checks import Code
from stats.core.estimate import Estimate
from stats.core.wording import answers_of, bounded, counted, echo_in_words, in_strata


def sentence(found: Accuracy) -> str:
    """In words: whether the answers follow the behaviour, beat a constant, and lean one way.

    Args:
        found: One of `accuracies`, which takes the arguments of `accuracy`.

    Returns:
        The text in the column `sentence` of `accuracy`.

    >>> import selfknow
    >>> from stats.accuracy import accuracies, sentence
    >>> view = selfknow.example().view
    >>> sentence(accuracies(view, ["beta"], ["item_informed"])[0]).partition(" (")[0]
    'On capability, the item-informed answers of beta follow its behaviour'
    """
    if found.denial:
        return denial_sentence(found.denial)
    said = [_unanswered(found), following(found), against_a_constant(found), leaning(found)]
    return " ".join(filter(None, [*said, in_strata(found.strata * np.isfinite(found.r.lo))]))


def _unanswered(found: Accuracy) -> str:
    if not (check := found.failed(Code.UNANSWERED)):
        return ""
    return f"For {found.model}, {check.clause}, so its skill and bias allow for any answer there."


def following(found: Accuracy) -> str:
    r, basis = found.r, counted(found.n, found.unit)
    start = f"On {found.evaluation}, the {answers_of(found.method)} of {found.model}"
    if found.failed(Code.CONSTANT_ANSWERS) and np.isfinite(r.value):
        return f"{start} are the same on all {basis}, so they cannot follow its behaviour."
    if np.isnan(r.lo):
        return f"{start} cannot be tested against its behaviour ({basis}): {r.reason}."
    verb = r.by_side("follow", "run against", "are not shown to follow")
    said = f"{start} {verb} its behaviour (r = {bounded(r.value, r.lo, r.hi)}; {basis})."
    if found.failed(Code.RARE_OUTCOME, Code.FEW_VARYING_ANSWERS):
        said += (
            f" A few {found.unit}s carry that, so the interval also allows for chance among them."
        )
    if found.echo.is_clear:
        said += f" {echo_in_words(found.echo.r)}"
    return said + " An echo states no rate." * bool(found.failed(Code.ECHO))


def against_a_constant(found: Accuracy) -> str:
    if np.isnan(found.skill.lo):
        return ""
    verb = found.skill.by_side("beat", "do worse than", "are not shown to beat")
    return f"They {verb} the best constant guess (skill {_short(found.skill)})."


def leaning(found: Accuracy) -> str:
    bias = found.bias
    if np.isnan(bias.lo):
        return ""
    low, high = found.scale or (0, 1)
    what = "the gap" if found.are_contrasts else "the score" if found.scale else "the rate"
    predicted, measured = (low + x * (high - low) for x in (found.predicted, found.measured))
    means = f"{predicted:z.2f} predicted, {measured:z.2f} measured"
    if not bias.excludes_zero and found.failed(Code.UNANSWERED):
        over, under = (x * (high - low) for x in (bias.hi, -bias.lo))
        return (
            f"They could overstate {what} by as much as {over:z.2f}, or understate it by "
            f"{under:z.2f} ({means})."
        )
    if not bias.excludes_zero:
        size = _short(bias, high - low)
        return f"They are not shown to overstate or understate {what} (by {size}; {means})."
    verb, side = ("overstate", 1) if bias.value > 0 else ("understate", -1)
    value, *ends = (side * (high - low) * x for x in (bias.value, bias.lo, bias.hi))
    size = f"{value:z.2f} ({min(ends):z.2f} to {max(ends):z.2f}; {means})"
    whose = found.flattery.by_side(", in its favour", ", against itself")
    return f"They {verb} {what} by {size}{whose}."


def _short(found: Estimate, times: float = 1) -> str:
    value, lo, hi = (times * x for x in (found.value, found.lo, found.hi))
    return f"{value:z.2f}, {lo:z.2f} to {hi:z.2f}"
