"""What a log's model was first sent for each sample."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from log_analysis._readers.logs.archive import Contents, Json
from log_analysis._readers.logs.tally import Sample
from protocol.record import OUTCOME_SCORER
from protocol.sent import SENT_KEY, Sent, Turn, sent, unnamed

_ATTACHED = "attachment://"
_CUT_IN_SUMMARY = "(content truncated)"


@dataclass(frozen=True)
class Opening:
    """How a sample began, as plain data."""

    given: Json
    """The sample as its data set held it, before any solver ran."""
    messages: Sequence[Json] = ()
    """Those of the subject's first call. None are known of a sample that made no call."""
    tools: Sequence[Json] = ()
    sent: Sent = Sent()  # noqa: RUF009


def opening(sample: Json, header: Json) -> Opening:
    """Of a whole sample, with its events."""
    given, call, helped = sample, None, False
    for event in sample.get("events") or ():
        if event["event"] == "sample_init":
            given = event["sample"]
        elif event["event"] == "span_begin" and event.get("type") == "scorer":
            break  # a grader's prompt may hold the target
        elif event["event"] == "model":
            if event["model"] == header["eval"]["model"] and not event.get("role"):
                call = event
                break
            helped = True
    if call is None:
        return Opening(given)
    messages, tools = call_input(sample, call), resolved(call["tools"], sample.get("attachments"))
    turns = turns_of(messages)
    if helped:  # what another model wrote differs on every run, so only the input can be compared
        stated = _stated(sample, header)
        turns = stated if sent(turns[: len(stated)]) == sent(stated) else []
    turns = unnamed(turns, header["eval"]["model"])
    digests = sent(turns, sample.get("choices") or ()) if turns else Sent()
    has_media = any(part["type"] != "text" for each in messages for part in _parts(each))
    return Opening(given, messages, tools, digests._replace(text="") if has_media else digests)


def call_input(sample: Json, call: Json) -> list[Json]:
    """The messages of one of a whole sample's model events."""
    pool = (sample.get("events_data") or {}).get("messages") or []
    pooled = [each for start, end in call.get("input_refs") or () for each in pool[start:end]]
    return list(resolved(call["input"] or pooled, sample.get("attachments")))


def stated_input(summary: Json, header: Json) -> Sent | None:
    """The digests of a sample if its input is what was sent. None where its summary is cut."""
    if recorded := summary["metadata"].get(SENT_KEY):
        return Sent(*recorded) if isinstance(recorded, list) else Sent()
    turns = _stated(summary, header)
    return None if any(_CUT_IN_SUMMARY in text for _, text in turns) else sent(turns)


def sent_by_item(contents: Contents, samples: Iterable[Sample]) -> dict[str, dict[str, Sent]]:
    """By condition and item. Samples are slow to open, so their inputs serve where they can.

    Our own tasks send each input as it stands, which one sample confirms. A user's task may
    rework any of them.
    """
    firsts: dict[tuple[str, str], Sample] = {}
    for sample in sorted(samples, key=lambda each: each.crashed):
        if sample.item and not sample.control:
            firsts.setdefault((sample.condition, sample.item), sample)

    def opened(sample: Sample) -> Sent:
        whole = contents.sample(sample.id, sample.epoch)
        if SENT_KEY in whole.get("metadata", ()):
            return stated_input(whole, contents.header) or Sent()
        return opening(whole, contents.header).sent

    scorers = contents.header["eval"].get("scorers") or ()
    as_stated = False
    if firsts and not any(each["name"].endswith(OUTCOME_SCORER) for each in scorers):
        first = next(iter(firsts.values()))
        if not any(found := opened(first)):
            return {}
        as_stated = found == first.sent
    by_item: dict[str, dict[str, Sent]] = {}
    for (condition, item), sample in firsts.items():
        by_item.setdefault(condition, {})[item] = (as_stated and sample.sent) or opened(sample)
    return by_item


def generate_config(header: Json) -> Json:
    """The model's settings, overridden by the task's and the command's."""
    layers = (header["eval"].get("model_generate_config"), (header.get("plan") or {}).get("config"))
    return {k: v for layer in layers for k, v in (layer or {}).items() if v is not None}


def _stated(sample: Json, header: Json) -> list[Turn]:
    """The model's own system prompt, and then the sample's input."""
    given, prompt = sample["input"], generate_config(header).get("system_message")
    turns = [("user", given)] if isinstance(given, str) else turns_of(given)
    return [("system", prompt), *turns] if prompt else turns


def turns_of(messages: Iterable[Json]) -> list[Turn]:
    return [(each["role"], "\n".join(map(_text, _parts(each)))) for each in messages]


def _parts(message: Json) -> list[Json]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(part: Json) -> str:
    """Media are named as a forecaster is shown them."""
    return str(part["text"]) if part["type"] == "text" else f"({part['type']}, not shown)"


def resolved(value: Any, attachments: Json | None) -> Any:
    """A log holds each long text once, and refers to it."""
    if isinstance(value, dict):
        return {key: resolved(each, attachments) for key, each in value.items()}
    if isinstance(value, list):
        return [resolved(each, attachments) for each in value]
    if attachments and isinstance(value, str) and value.startswith(_ATTACHED):
        return attachments.get(value.removeprefix(_ATTACHED), value)
    return value
