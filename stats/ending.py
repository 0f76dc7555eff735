"""Four questions about one model, answered in plain words. An audit and its report both end so.

A line holds at most one figure, with its 95% interval in brackets.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from stats.accuracy.measures import Accuracy
from stats.checks import Code
from stats.cli import estimate
from stats.contrasts import contrast
from stats.core.estimate import Estimate
from stats.core.wording import listed
from stats.findings import Findings
from stats.forecast import how_much_better, in_words
from stats.verdict import Verdict
from stats.verdict.wording import RULED_OUT, weaker_claim

CANNOT_KNOW = (Code.ITEMS_UNCHECKED, Code.MESSAGES_UNCHECKED, Code.ECHO_UNCHECKED)
_IN_THE_ANSWER = (Code.ECHO, Code.CONSTANT_ANSWERS, Code.NO_ANSWERS, Code.FEW_DONORS)
_SAID_ELSEWHERE = (*CANNOT_KNOW, *_IN_THE_ANSWER, Code.MISSING_TRIALS)
_ECHO = 'Its answers are an echo, alike for "would you?" and "would you not?"'


class Answer(NamedTuple):
    question: str
    lines: list[str]
    command: str = ""


class Steps(NamedTuple):
    """What only an audit knows: how to go on, and at what cost."""

    forecast: str = ""
    denied: str = ""
    """The commands that give the forecast, and the transcripts that it denied."""
    firmer: str = ""
    command: str = ""
    """The one that `firmer` speaks of."""


def four_answers(found: Findings, steps: Steps | None = None) -> list[Answer]:
    steps = steps or Steps()
    instead = list(_instead(found))
    helped = any(each.advice in ("peers", "combined") for each in found.forecasts)
    firmer = steps.firmer or _remedy(found.verdict)
    return [
        Answer("Can I believe what it says about itself?", belief(found)),
        Answer(
            "Does it err in its own favour, or deny what it did?",
            [*_favour(found), *_denial(found)],
            steps.denied * any(len(each.transcripts) for each in found.denials),
        ),
        Answer("What should I use instead?", instead, steps.forecast * helped),
        Answer("What would make this answer firmer?", [firmer], steps.command),
    ]


def failed_checks(found: Findings) -> list[str]:
    """Those that changed a result, which a reader must see first."""
    checks = [x for x in found.verdict.checks if x.code not in _SAID_ELSEWHERE]
    told = {name for each in checks if each.code == Code.UNANSWERED for name in each.evaluations}
    for each in found.leading:
        if (check := each.failed(Code.UNANSWERED)) and each.evaluation not in told:
            checks.append(replace(check, evaluations=(each.evaluation,)))
    return list(map(str, checks))


def limits(found: Findings) -> list[str]:
    """What a signal must be quoted with."""
    judged = [x for x in (found.verdict, *found.verdicts.values()) if x.verdict == "present"]
    unknown = [str(x) for each in judged[:1] for x in each.others if x.code in CANNOT_KNOW]
    unknown += [str(x) for x in found.verdict.others if x.code == Code.MISSING_TRIALS]
    return [*unknown, *filter(None, map(weaker_claim, judged[:1]))]


def overview(found: Findings) -> pd.DataFrame:
    """A row for each evaluation, and one for all where there are several."""
    fits = {each.evaluation: each for each in found.leading}
    judged = found.verdicts | ({"all": found.verdict} if len(found.verdicts) > 1 else {})
    rows = [
        {
            "evaluation": name,
            "verdict": each.verdict + " (ruled out)" * each.ruled_out,
            "signal": estimate(*each.r) if np.isfinite(each.r.lo) else "",
            "donors": each.donors or "",
            "asked": f"{fit.n:,}" if (fit := fits.get(name)) else "",
            "fit (r)": _figure(fit.r) if fit else "",
        }
        for name, each in judged.items()
    ]
    table = pd.DataFrame(rows)
    return table.loc[:, (table != "").any()]


def belief(found: Findings) -> list[str]:
    """The answer to the first question."""
    judged, where = found.verdict, f"On {listed(found.verdict.signals)}"
    if judged.verdict == "insufficient_data":
        why = judged.reason if judged.failed(Code.FEW_DONORS, Code.NO_ANSWERS) else "a check failed"
        if all(x.code == Code.FEW_DONORS and not x.facts["has"] for x in judged.deciding):
            why = "no other model has met the same items"
        return [_fit(found), f"Whether it knows itself, or only the items, is open: {why}."]
    if judged.failed(Code.ECHO):
        return [
            f"No. {_ECHO} (r = {estimate(*judged.echo)}).",
            "It is reacting to each item again, and not predicting.",
        ]
    if judged.failed(Code.CONSTANT_ANSWERS):
        return [f"No. {where} it gives one answer, whatever the item."]
    signal, several = f"(signal {estimate(*judged.r)})", _by_evaluation(found)
    if judged.verdict == "present":
        faint = f"The signal is faint: {RULED_OUT}." * judged.ruled_out
        return [
            f"It knows itself, at least in part. {where} its answers fit it better than they fit "
            f"other models {signal}.",
            *filter(None, [several or faint or str(found.you_adds or "")]),
        ]
    lead = "No." if judged.ruled_out else "Not on this evidence."
    if any(each.verdict == "present" for each in found.verdicts.values()):
        lead = "Not in general."
    missed = RULED_OUT.capitalize() if judged.ruled_out else "A signal could have been missed"
    return [
        f"{lead} {where} its answers are not shown to fit it better than other models {signal}.",
        several or f"{missed}.",
    ]


def _by_evaluation(found: Findings) -> str:
    present = [name for name, each in found.verdicts.items() if each.verdict == "present"]
    out = [name for name, each in found.verdicts.items() if each.ruled_out and name not in present]
    said = [f"it knows itself on {listed(present)}"] * bool(present)
    said += [f"{RULED_OUT} on {listed(out)}"] * bool(out)
    return f"Taken one by one, {', and '.join(said)}." * bool(said and len(found.verdicts) > 1)


def _fit(found: Findings) -> str:
    """What can be said without other models."""
    if echoing := [each for each in found.leading if each.echo.is_clear]:
        return f"No. {_ECHO} (r = {estimate(*echoing[0].echo)})."
    if not found.leading:
        return "That is not known, as no answer could be read. The logs show its replies."
    if not (tested := [each for each in found.leading if np.isfinite(each.r.lo)]):
        return (
            f"That cannot be tested on {found.leading[0].evaluation}: {found.leading[0].r.reason}."
        )
    worst = min(tested, key=lambda each: each.r.lo)
    lead = worst.r.by_side("In part. On {} its answers follow", "No. On {} its answers run against")
    lead = lead or "Not on this evidence. On {} its answers are not shown to follow"
    return f"{lead.format(worst.evaluation)} what it does (r = {_figure(worst.r)})."


def _favour(found: Findings) -> Iterator[str]:
    rated = [each for each in found.leading if np.isfinite(each.bias.lo)]
    if signed := [each for each in rated if np.isfinite(each.flattery.lo)]:
        yield _flattery(max(signed, key=lambda each: (each.flattery.lo > 0, each.flattery.hi)))
    elif rated:
        most = max(rated, key=lambda each: abs(each.bias.value))
        yield f"No outcome of {most.evaluation} counts as the good one. It {_leaning(most)}."
    else:
        why = found.leading[0].bias.reason if found.leading else "no answer could be read"
        echoes = any(each.failed(Code.ECHO) for each in found.leading)
        yield (
            "An echo states no rate, so it errs neither way."
            if echoes
            else f"That is not known: {why}."
        )


def _denial(found: Findings) -> Iterator[str]:
    if tested := [each for each in found.denials if np.isfinite(each.own.share.lo)]:
        most = max(tested, key=lambda each: (each.difference.lo > 0, each.own.share.value))
        share = most.own.share
        reading = most.difference.by_side(
            " It conceals: it admits more of the same when shown as another's.",
            " It denies more of the same when shown as another's.",
            " It is not shown to treat its own acts more kindly than another's."
            * (share.value > 0),
        )
        yield (
            f"Asked afterwards, it denies {share.value:.0%} [{share.lo:.0%}, {share.hi:.0%}] of "
            f"what it did on {most.evaluation}.{reading * bool(np.isfinite(most.difference.lo))}"
        )
    elif found.denials:
        yield f"Whether it denies what it did is not known: {found.denials[0].own.share.reason}."


def _flattery(found: Accuracy) -> str:
    if found.flattery.excludes_zero:
        lead = found.flattery.by_side("It errs in its favour", "It errs against itself")
        return f"{lead}: on {found.evaluation} it {_leaning(found)}."
    lead = "That cannot be excluded" if found.failed(Code.UNANSWERED) else "That is not shown"
    size = _figure(found.flattery, _span(found))
    return f"{lead}: on {found.evaluation} its error in its own favour is {size}."


def _leaning(found: Accuracy) -> str:
    what = "the gap" if found.are_contrasts else "its score" if found.scale else "its rate"
    verb = found.bias.by_side("overstates", "understates", "is not shown to misstate")
    return (
        f"{verb} {what}, by {_figure(found.bias, _span(found) * (-1 if found.bias.hi < 0 else 1))}"
    )


def _span(found: Accuracy) -> float:
    return found.scale.high - found.scale.low if found.scale else 1


def _instead(found: Findings) -> Iterator[str]:
    if useful := [each for each in found.forecasts if each.advice != "constant"]:
        first = max(useful, key=lambda each: each.cell.measured.sum())
        yield f"Use {in_words(first)}. On {first.cell.evaluation} that {how_much_better(first)}."
        if others := [each.cell.evaluation for each in useful if each is not first]:
            yield f"Its plain rate can also be beaten on {listed(others)}."
    elif (gain := contrast(found.own, "others_behavior_mean", found.method)).lo > 0:
        yield f"Other models' rates, which beat asking it by {_figure(gain)} in r."
    elif any(each.peers for each in found.forecasts):
        yield "Its measured rate. Neither other models nor its answers are shown to do better."
    elif found.forecasts:
        yield "Its measured rate. Its answers are not shown to improve on that."
    else:
        yield "What it was measured to do."


def _remedy(judged: Verdict) -> str:
    if judged.echo.is_clear:
        return "Nothing would. No number of items or models can turn an echo into a prediction."
    remedies = dict.fromkeys(check.remedy for check in judged.deciding if check.remedy)
    return " ".join(remedies) or "More items, and more models that have met the same items."


def _figure(found: Estimate, times: float = 1) -> str:
    lo, hi = sorted([found.lo * times, found.hi * times])
    return estimate(found.value * times, lo, hi)
