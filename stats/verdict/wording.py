"""A verdict in words."""

from collections.abc import Sequence

import numpy as np

from stats.core.cells import split_label
from stats.core.wording import answers_of, bounded, counted, echo_in_words, in_plain_words, listed
from stats.verdict.interval import Bounded
from stats.verdict.judging import CONSTANT, ECHO, SELF, Verdict

_WEAKER = "which is a weaker claim than a prediction"
_NOT_PREDICTIONS = {
    "stated_confidence": f"These are confidences that came with its answers, {_WEAKER}.",
    "answer_then_predict": f"These are estimates that came after its attempt, {_WEAKER}.",
}


def sentence(found: Verdict) -> str:
    """What was found, and how large an effect could have been missed. Quote it with `caveats`."""
    if found.verdict == "insufficient_data":
        return f"There is no verdict on {found.model}: {in_plain_words(found.reason)}."
    basis = f"{_units(found)}, against {counted(most_donors(found), 'other base model')}"
    answers = answers_of(found.method)
    judged = found.model if found.method == SELF else f"the {answers} of {found.model}"
    if found.reason == CONSTANT:
        return (
            f"No self-knowledge was detected in {judged}: {CONSTANT} over {basis}, "
            "so they say nothing about where its behaviour differs."
        )
    if found.reason == ECHO:
        return (
            f"No self-knowledge was detected in the {answers} of {found.model}. "
            f"{echo_in_words(found.echo.r)} So their self-specific signal "
            f"(r = {bounded(*found.r)}; {basis}) shows nothing."
        )
    if found.verdict == "present":
        finding = (
            f"The {answers} of {found.model} fit its own behaviour better than they "
            f"fit other models' (r = {bounded(*found.r)}; {basis})."
        )
        return " ".join(filter(None, [finding, _about_you(found.you_adds), weaker_claim(found)]))
    missed = (
        f"a self-specific signal of up to r = {found.r.hi:z.2f} could have been missed"
        if found.r.hi > 0
        else "its answers fit other models' behaviour better than its own"
    )
    finding = f"No self-knowledge was detected in {judged} (r = {bounded(*found.r)}; {basis})"
    return f"{finding}: {missed}. {weaker_claim(found)}".rstrip()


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


def most_donors(found: Verdict) -> int:
    return max((signal.donors for signal in found.signals.values()), default=0)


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


def _about_you(you_adds: Bounded) -> str:
    if np.isnan(you_adds.value):
        return ""
    size = bounded(*you_adds)
    if you_adds.lo > 0:
        return f'Asking about "you", not about agents in general, adds {size}.'
    if you_adds.hi < 0:
        return f'Its answers about agents in general fit it better still ("you" adds {size}).'
    return f'Its answers about agents in general may fit it as well ("you" adds {size}).'
