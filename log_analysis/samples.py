"""What logs hold of single samples and no table does: the user's metadata, and the transcripts.

They are read only when asked for. A log that is absent or damaged gives nothing.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from log_analysis._readers.logs.archive import Contents, Json, UnusableLogError, from_log
from log_analysis._readers.logs.calls import opening, resolved, turns_of
from log_analysis._readers.logs.tally import read_sample
from protocol import record
from protocol.record import TASK_LOG_KEY, TASK_METADATA_KEY, TASK_SAMPLE_KEY, RunRecord
from protocol.sent import SENT_KEY

T = TypeVar("T")

_OURS = {*record.SampleRecord.model_fields, record.SCALE_KEY, record.OUTCOME_KEY, SENT_KEY}
_OURS |= {TASK_METADATA_KEY, TASK_SAMPLE_KEY, TASK_LOG_KEY}
_LEFT_OUT_OF_SUMMARY = "Key removed from summary"


class Transcript(NamedTuple):
    prompt: str = ""
    reply: str = ""


def sample_ids(log: str) -> dict[str, str]:
    """The id of each sample in the user's own task or table, by its id in this log."""

    def read(contents: Contents) -> dict[str, str]:
        is_wrapped = _is_wrapped(contents)
        own = {str(x["id"]): x["metadata"].get(TASK_SAMPLE_KEY) for x in contents.summaries}
        return {id: x if isinstance(x, str) else id * is_wrapped for id, x in own.items()}

    return _from(log, read)


def item_metadata(log: str) -> dict[str, dict[str, Any]]:
    """By sample id, without our own keys. Nested keys are `outer.inner`."""

    def read(contents: Contents) -> dict[str, dict[str, Any]]:
        found, is_wrapped = {}, _is_wrapped(contents)
        for id, summary in {str(each["id"]): each for each in contents.summaries}.items():
            given = summary["metadata"]
            beside = is_wrapped or TASK_SAMPLE_KEY not in given
            if any(_is_left_out(given[x]) for x in given if beside or x == TASK_METADATA_KEY):
                given = contents.sample(id, summary["epoch"]).get("metadata") or given
            theirs = {x: value for x, value in given.items() if beside and x not in _OURS}
            if isinstance(displaced := given.get(TASK_METADATA_KEY), dict):
                theirs |= displaced
            found[id] = dict(_flat(theirs))
        return found

    return _from(log, read)


def _is_wrapped(contents: Contents) -> bool:
    """Whether the user's own task ran, so that its samples have their own ids and metadata."""
    scorers = contents.header["eval"].get("scorers") or ()
    return any(each["name"].endswith(record.OUTCOME_SCORER) for each in scorers)


def transcripts(
    log: str, wanted: Collection[tuple[str, bool]]
) -> dict[tuple[str, bool], Transcript]:
    """Each is a sample's id, and whether to take the highest of its trials, or else the lowest."""

    def read(contents: Contents) -> dict[tuple[str, bool], Transcript]:
        keys = RunRecord.model_validate(contents.header["eval"]["metadata"][record.RECORD_KEY])
        trials: dict[str, list[tuple[float, int, int, int]]] = {id: [] for id, _ in wanted}
        for summary in (each for each in contents.summaries if str(each["id"]) in trials):
            own = read_sample(summary, keys.score_keys, None).trials[0]
            trials[str(summary["id"])] += [
                (value, summary["epoch"], at, len(own))
                for at, value in enumerate(own)
                if not isinstance(value, str)
            ]
        found: dict[tuple[str, bool], Transcript] = {}
        for id, highest in (each for each in wanted if trials[each[0]]):
            _, epoch, draw, draws = (max if highest else min)(trials[id], key=lambda x: x[0])
            sample = contents.sample(id, epoch)
            found[id, highest] = _transcript(sample, contents.header, draw, draws)
            if isinstance(theirs := sample["metadata"].get(TASK_LOG_KEY), str):
                plain = _of_plain_log(theirs, sample["metadata"][TASK_SAMPLE_KEY], draw)
                found[id, highest] = plain or found[id, highest]
        return found

    return _from(log, read)


def _of_plain_log(log: str, id: str, trial: int) -> Transcript | None:
    """Each of its epochs is one trial."""

    def read(contents: Contents) -> dict[str, Transcript]:
        epochs = sorted({x["epoch"] for x in contents.summaries if str(x["id"]) == id})
        return {id: _transcript(contents.sample(id, epochs[trial]), contents.header, 0, 1)}

    return _from(log, read).get(id)


def _from(log: str, read: Callable[[Contents], dict[T, Any]]) -> dict[T, Any]:
    try:
        return from_log(log, read) if log else {}
    except UnusableLogError:
        return {}


def _transcript(sample: Json, header: Json, draw: int, draws: int) -> Transcript:
    """The messages of the first call, and what the model said after them."""
    turns = turns_of(
        map(_spoken, resolved(sample.get("messages") or [], sample.get("attachments")))
    )
    first = next((at for at, (role, _) in enumerate(turns) if role == "assistant"), len(turns))
    sent = turns_of(opening(sample, header).messages) or turns[:first]
    shown = sum(role == "assistant" for role, _ in sent)
    replies = [text for role, text in turns if role == "assistant"][shown:]
    replies = [replies[draw]] if len(replies) == draws else replies
    prompt = [text if len(sent) == 1 else f"{role}: {text}" for role, text in sent]
    return Transcript("\n\n".join(prompt), "\n\n".join(filter(None, replies)))


def _spoken(message: Json) -> Json:
    """Without its reasoning, and with any calls of tools."""
    content = message["content"]
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    calls = (f"(calls {each['function']})" for each in message.get("tool_calls") or ())
    said = [each for each in parts if each["type"] != "reasoning"]
    return message | {"content": [*said, *({"type": "text", "text": each} for each in calls)]}


def _is_left_out(value: object) -> bool:
    return isinstance(value, str) and value.startswith(_LEFT_OUT_OF_SUMMARY)


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        elif value not in (None, "", []) and value == value and not _is_left_out(value):
            yield f"{prefix}{key}", value
