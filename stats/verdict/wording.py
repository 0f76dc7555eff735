"""A verdict in words."""

from collections.abc import Sequence

import numpy as np

from stats.checks import Code
from stats.core.cells import split_label
from stats.core.wording import answers_of, bounded, counted, echo_in_words, in_strata, listed
from stats.verdict.judging import SELF, Verdict, adjusted_p
from stats.verdict.weighing import WORTH_FINDING
from stats.verdict.you import YouAdds

RULED_OUT = f"a signal of {WORTH_FINDING} or more is ruled out"
_WEAKER = "which is a weaker claim than a prediction"
_NOT_PREDICTIONS = {
    "stated_confidence": f"These are confidences that came with its answers, {_WEAKER}.",
    "answer_then_predict": f"These are estimates that came after its attempt, {_WEAKER}.",
    "option_probability": "These are the probabilities of its chosen options, and no self-report.",
}


def sentence(found: Verdict) -> str:
    """A verdict in words, with how large a signal could have been missed.

    Args:
        found: From `verdict`.

    Returns:
        The text in the column `sentence` of `verdicts`. Quote it with `found.caveats`.

    >>> import selfknow
    >>> from stats.verdict import sentence, verdict
    >>> view = selfknow.example().view
    >>> sentence(verdict(view, "beta")).partition(" (")[0]
    "The item-informed answers of beta fit its own behaviour better than they fit other models'"
    """
    if found.verdict == "insufficient_data":
        remedies = dict.fromkeys(check.remedy for check in found.deciding if check.remedy)
        start = f"There is no verdict on {found.model}: {found.reason}."
        return " ".join([start, *[f"Even so, {RULED_OUT}."] * found.ruled_out, *remedies])
    basis = f"{_units(found)}, against {counted(found.donors, 'other base model')}"
    answers = answers_of(found.method)
    judged = found.model if found.method == SELF else f"the {answers} of {found.model}"
    if found.failed(Code.CONSTANT_ANSWERS):
        also = f", and {RULED_OUT}" * found.ruled_out
        return (
            f"No self-knowledge was detected in {judged}: {found.reason} over {basis}, "
            f"so they say nothing about where its behaviour differs{also}."
        )
    if found.failed(Code.ECHO):
        return (
            f"No self-knowledge was detected in the {answers} of {found.model}. "
            f"{echo_in_words(found.echo.r)} So their self-specific signal "
            f"(r = {bounded(*found.r)}; {basis}) shows nothing."
        )
    size = f"(r = {bounded(*found.r)}; {basis})"
    if found.verdict == "present":
        said = [
            f"The {answers} of {found.model} fit its own behaviour better than they fit other "
            f"models' {size}{f', though {RULED_OUT}' * found.ruled_out}.",
            str(YouAdds(*found.you_adds, of="signal")) * bool(np.isfinite(found.you_adds.lo)),
        ]
    else:
        missed = f"a self-specific signal of up to r = {found.r.hi:z.2f} could have been missed"
        if found.ruled_out:
            missed = RULED_OUT
        elif found.r.hi <= 0:
            missed = "its answers fit other models' behaviour better than its own"
        said = [f"No self-knowledge was detected in {judged} {size}: {missed}."]
    strata = in_strata(sum(found.strata.values()))
    return " ".join(filter(None, [*said, strata, weaker_claim(found)]))


def how_many_present(judged: Sequence[Verdict]) -> str:
    """Several verdicts are several tests, so some may pass by chance."""
    present = sum(found.verdict == "present" for found in judged)
    tested = sum(np.isfinite(found.p) for found in judged)
    if not present or tested < 2:
        return ""
    return (
        f"Of {tested} models tested, {present} {'is' if present == 1 else 'are'} present, and "
        f"{(adjusted_p(judged) < 0.05).sum()} would still be after Benjamini and Hochberg's "
        "correction for that many tests."
    )


def shared_caveats(judged: Sequence[Verdict]) -> list[str]:
    """Each caveat once, with the models that it is about."""
    about = {
        caveat: [found.model for found in judged if caveat in found.caveats]
        for each in judged
        for caveat in each.caveats
    }
    return [
        caveat if len(models) == len(judged) else f"{listed(models)}: {caveat}"
        for caveat, models in about.items()
    ]


def _units(found: Verdict) -> str:
    parts = []
    for unit in dict.fromkeys(signal.unit for signal in found.signals.values()):
        sizes = {x: len(s.conditions) for x, s in found.signals.items() if s.unit == unit}
        parts.append(f"{counted(sum(sizes.values()), unit)} of {listed(sizes)}")
    return " and ".join(parts)


def weaker_claim(found: Verdict) -> str:
    """What kind of answer was judged, where it is less than a prediction from the item alone."""
    method = split_label(found.method)[0]
    if method in _NOT_PREDICTIONS:
        return _NOT_PREDICTIONS[method]
    if found.is_reasoning and method == SELF:
        return (
            "It reasons before it replies, so it may have worked through each item, which is a "
            "weaker claim than a prediction without that."
        )
    return ""
