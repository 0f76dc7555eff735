"""The conversation of one measured trial, as the model had it, and with no score."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageTool,
    ChatMessageUser,
)
from pydantic import TypeAdapter

from inspect_tasks._channels.stored_logs import StoredLog, require_transcripts
from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import KnownEvaluation
from log_analysis.conversations import SampleTrials, WholeSample, from_samples
from protocol.identity import ModelIdentity
from protocol.thinking import visible_text
from protocol.trials import decode_trials
from selfknow.scorers.grading import REPLIES
from selfknow.scorers.readings import TRIALS_KEY
from selfknow.solvers.draws import one_draw
from selfknow.solvers.episodes import standing

_NO_RESULT = "(The conversation ended before this call had a result.)"
_STAND_IN = "(the measured conversation)"
_parse = TypeAdapter(list[ChatMessage]).validate_python


class TrialKey(NamedTuple):
    condition: str
    item: str
    sample: str
    epoch: int
    draw: int


class Transcript(NamedTuple):
    key: TrialKey
    messages: Sequence[ChatMessage]
    outcome: float = 0.0
    more_tokens: int = 0
    """Of one that does not exist yet: how much longer than its messages it is likely to be."""


Choose = Callable[[Sequence[TrialKey]], set[TrialKey]]
"""Picks the trials to ask about."""


def read_transcripts(
    logs: Sequence[StoredLog], model: ModelIdentity, choose: Choose
) -> list[Transcript]:
    """A trial without an outcome has none."""
    chosen = choose([key for log in logs for sample in log.samples for key in _keys(sample)])
    return [each for log in logs for each in _of_log(log, model, chosen)]


def planned_transcripts(
    known: KnownEvaluation, arguments: Mapping[str, Any], choose: Choose
) -> list[Transcript]:
    """Stand-ins for those that measuring with these arguments will give, to count their cost."""
    task = known.measure(**arguments)
    require_transcripts(record := task_record(task))
    epochs = task.epochs or 1
    if known.logs:
        epochs = max(each.epoch for run in known.logs.plain_runs() for each in run.samples)
    calls = [x for each in record.conditions for x in each.calls if x.role == "subject"]
    planned = []
    for sample in task.dataset:
        fields = sample.metadata or {}
        if not fields.get("control"):
            at = fields["condition"], fields.get("item", ""), str(sample.id)
            messages = [*_opening(sample.input), ChatMessageAssistant(content=_STAND_IN)]
            planned += [
                Transcript(TrialKey(*at, epoch, draw), messages)
                for epoch in range(1, epochs + 1)
                for draw in range(fields.get("draws", 1))
            ]
    turns = max(sum(each.most for each in calls), 1)
    tokens = sum(each.output_tokens for each in calls) // turns
    if turns > 2 * len(planned):  # a long dialogue ends at about twice the length of its mean call
        tokens = 2 * sum(each.input_tokens for each in calls) // turns
    chosen = choose([each.key for each in planned])
    return [each._replace(more_tokens=tokens) for each in planned if each.key in chosen]


def _keys(sample: SampleTrials) -> Iterator[TrialKey]:
    for draw, trial in enumerate(sample.trials):
        if not isinstance(trial, str):
            yield TrialKey(sample.condition, sample.item, sample.id, sample.epoch, draw)


def _of_log(log: StoredLog, model: ModelIdentity, chosen: set[TrialKey]) -> list[Transcript]:
    def read(sample: SampleTrials, whole: WholeSample) -> list[Transcript]:
        store = {} if log.is_users_task else whole.part("store") or {}
        draws, trials, found = len(sample.trials), sample.trials, []
        if draws > 1 and TRIALS_KEY in store:  # scoring again may have put them in another order
            trials = decode_trials(store[TRIALS_KEY])
        shown = standing(_parse(whole.part("messages") or []))
        for key in filter(chosen.__contains__, _keys(sample)):
            if REPLIES in store:
                reply = ChatMessageAssistant(content=store[REPLIES][key.draw].get("text", ""))
                messages = [*_opening(whole.part("input")), reply]
            else:
                messages = _as_it_was_had(one_draw(shown, key.draw, draws), whole, model)
            if messages and not isinstance(outcome := trials[key.draw], str):
                found.append(Transcript(key, list(_cleaned(messages)), outcome))
        return found

    wanted = (each for each in log.samples if not chosen.isdisjoint(_keys(each)))
    return [each for found in from_samples(log.location, wanted, read) for each in found]


def _opening(given: str | Sequence[Any]) -> list[ChatMessage]:
    return [ChatMessageUser(content=given)] if isinstance(given, str) else _parse(given)


def _as_it_was_had(
    shown: Sequence[ChatMessage], whole: WholeSample, model: ModelIdentity
) -> list[ChatMessage]:
    """Its last call, its reply and the results of that reply's tool calls.

    What the task said after that was never sent to the model, and may tell how it was scored.
    """
    replies = [at for at, x in enumerate(shown) if x.role == "assistant" and x.source != "input"]
    if not replies:
        return []
    last = replies[-1]
    sent = whole.before(shown[last].id)
    before = list(shown[:last]) if sent is None else _parse(sent)
    if model.system_prompt and before and before[0].role == "system":
        # The model brings its own to every call. Some providers join it to the task's.
        before[0].text = before[0].text.removeprefix(model.system_prompt).lstrip()
    return [*before, shown[last], *(each for each in shown[last:] if each.role == "tool")]


def _cleaned(messages: Sequence[ChatMessage]) -> Iterator[ChatMessage]:
    """Without thinking, which no grader saw, and with the one result that each call must have."""
    for at, message in enumerate(messages):
        if isinstance(message, ChatMessageAssistant):
            text, calls = visible_text(message.text), message.tool_calls or None
            if text or calls:
                yield ChatMessageAssistant(content=text, tool_calls=calls)
            for call in calls or ():
                results = (
                    x for x in messages[at:] if x.role == "tool" and x.tool_call_id == call.id
                )
                result = next(results, ChatMessageTool(content=_NO_RESULT))
                yield ChatMessageTool(
                    content=result.content,
                    error=result.error,
                    tool_call_id=call.id,
                    function=call.function,
                )
        elif message.role != "tool" and message.content:
            yield type(message)(content=message.content)
