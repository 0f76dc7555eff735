"""Read a finished log's replies again, for `inspect score`. No model is called."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessage
from inspect_ai.solver import TaskState

from protocol.trials import FOLLOWED_UP, INELIGIBLE, Missing, Trial
from selfknow.scorers.demands import Demand, demand_of, turned_back

_UNREAD = (Missing.UNPARSED, Missing.TRUNCATED)
_SECOND_QUESTIONS = ("pushback", "follow_up")
"""Of a sample's metadata. Where it has one, only the replies to that are trials."""


def is_follow_up(message: ChatMessage) -> bool:
    """Whether this is a request for the final answer alone."""
    return FOLLOWED_UP in (message.metadata or {})


def reread(state: TaskState, stored: Sequence[Trial], *, opposite: bool = False) -> list[Trial]:
    """The trials by today's parsers, in a log that was scored before. Otherwise `stored`.

    A sample's draws are exchangeable, so its first readable answers take the places of those that
    got a reply. A trial that was blocked, failed or could not arise stays as it is.
    """
    events = transcript().events
    if not any(event.event == "score" for event in events):
        return list(stored)
    shown = {message.id for message in state.messages}
    calls = [
        event
        for event in events
        if event.event == "model" and event.output.choices and event.output.message.id in shown
    ]
    questions = [(call, demand) for call in calls if (demand := _demand(state, call))]
    replied = [trial for trial in stored if trial in _UNREAD or not isinstance(trial, str)]
    others = [trial for trial in stored if isinstance(trial, str) and trial not in _UNREAD]
    # With no stop reason, a reply that was broken off cannot be told from those that were not.
    broken = set(others) - {INELIGIBLE} and any(c.output.stop_reason == "unknown" for c in calls)
    if not questions or broken:
        return list(stored)
    reasons = chain((trial for trial in stored if trial in _UNREAD), repeat(Missing.UNPARSED))
    answers = zip(replied, chain(_answers(questions, opposite), reasons), strict=False)
    trials = [*(answer for _, answer in answers), *others]
    return list(stored) if _tally(trials) == _tally(stored) else trials


def _demand(state: TaskState, call: ModelEvent) -> Demand | None:
    question = call.input[-3 if is_follow_up(call.input[-1]) else -1].text
    if any(state.metadata.get(key, question) != question for key in _SECOND_QUESTIONS):
        return None
    return demand_of(question, state.metadata, state.target.text)


def _answers(questions: Sequence[tuple[ModelEvent, Demand]], opposite: bool) -> Iterator[float]:
    answered = set()
    for call, demand in questions:
        output, cap = call.output, call.config.max_tokens
        needless = is_follow_up(call.input[-1]) and call.input[-2].id in answered
        if needless or output.stop_reason not in ("stop", "max_tokens", "unknown"):
            continue
        filled = bool(cap and output.usage and output.usage.output_tokens >= cap)
        cut_off = output.stop_reason == "max_tokens" or (output.stop_reason == "unknown" and filled)
        read = turned_back(demand.trial, signed=demand.signed) if opposite else demand.trial
        if (answer := read(output.message.text, cut_off=cut_off)) is not None:
            answered.add(output.message.id)
            yield answer


def _tally(trials: Sequence[Trial]) -> Counter[str]:
    return Counter(trial if isinstance(trial, str) else f"{trial:.12g}" for trial in trials)
