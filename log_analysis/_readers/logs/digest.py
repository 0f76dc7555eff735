"""All that the analysis needs of one log, small enough to cache. It holds no prompt or key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import BaseModel

from log_analysis._readers.logs.archive import Contents, Json, UnusableLogError
from log_analysis._readers.logs.calls import generate_config, sent_by_item, stated_input
from log_analysis._readers.logs.tally import Sample, Tally, read_sample, tally
from protocol.identity import LABEL_KEY, TIER_KEY, WEIGHTS_KEY, ModelIdentity, reasoning_setting
from protocol.providers import sends_temperature
from protocol.record import FORMAT_VERSION, NO_TOOL_CALL, RECORD_KEY, RunRecord
from protocol.sent import Sent
from protocol.served import SAME_MODEL_KEY, SERVED_KEY, Served

_INPUT_TOKENS = ("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write")


@dataclass
class Usage:
    """What one model's calls took."""

    input_tokens: int = 0
    """With those read from, or written to, the provider's cache."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    """In dollars, where Inspect knew a price."""


class LoggedModel(BaseModel):
    key: str
    name: str
    provider_string: str
    weights: str
    """As the user stated them, or ""."""
    tier: str
    is_reasoning: bool
    no_temperature: bool = False
    served: list[tuple[Served, int]] = []
    """With the number of replies of each."""
    vouched: bool = False
    """A label, a study or the user says that it is one model, whatever served it."""


class Digest(BaseModel):
    record: RunRecord
    subject: LoggedModel
    status: str
    created: str
    ended: str
    """When the last sample did, which orders logs that were created within one second."""
    gradings: int
    epochs: int
    limited: bool
    """Whether `--limit` or `--sample-id` left samples out."""
    samples: int
    unscored: int
    helpers: dict[str, list[str]]
    version: str
    packages: dict[str, str]
    usage: dict[str, Usage]
    tallies: dict[str, dict[str, Tally]]
    sent: dict[str, dict[str, Sent]]
    """Of a measurement, by condition and item."""


def digest(contents: Contents) -> Digest:
    """Of a log of ours."""
    record = _record(contents.header)
    samples, sample_usage = read_samples(contents, record)
    if record.needs_tool_calls:
        _require_tool_calls(samples)
    sent = {} if record.method else sent_by_item(contents, samples)
    return digest_of(contents.header, record, samples, sent, sample_usage)


def digest_of(
    header: Json,
    record: RunRecord,
    samples: Sequence[Sample],
    sent: dict[str, dict[str, Sent]],
    sample_usage: Sequence[Json] = (),
) -> Digest:
    spec = header["eval"]
    config = spec.get("config") or {}
    return Digest(
        record=record,
        subject=_subject(header),
        status=header.get("status", "started"),
        created=_utc(spec["created"], "seconds"),
        ended=_utc(max((sample.ended for sample in samples), default=""), "microseconds"),
        gradings=max((sample.gradings for sample in samples), default=0),
        epochs=config.get("epochs") or 1,
        limited=config.get("limit") is not None or config.get("sample_id") is not None,
        samples=len(samples),
        unscored=sum(sample.unscored for sample in samples),
        helpers=_helpers(spec, record, samples),
        version=str(spec.get("task_version", "")),
        packages=spec.get("packages") or {},
        usage=_total([_header_usage(header)] if _header_usage(header) else sample_usage),
        tallies=tally(samples, record),
        sent=sent,
    )


def _record(header: Json) -> RunRecord:
    stored = (header["eval"].get("metadata") or {}).get(RECORD_KEY)
    if not isinstance(stored, dict):
        raise UnusableLogError(f"is of a task that is not selfknow's ({header['eval']['task']})")
    if (version := stored.get("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
        raise UnusableLogError(
            f"has a newer format ({version}) than this selfknow reads ({FORMAT_VERSION}). "
            "Upgrade selfknow"
        )
    if header.get("invalidated"):
        raise UnusableLogError("has invalidated samples. Replace them with `inspect eval-retry`")
    return RunRecord.model_validate(stored)


def read_samples(contents: Contents, record: RunRecord) -> tuple[list[Sample], list[Json]]:
    """In an order that does not depend on which finished first."""
    keys, latest, usage = record.score_keys, {}, []
    needs_usage = not _header_usage(contents.header)
    for summary in contents.summaries:
        sent = None if record.method else stated_input(summary, contents.header)
        latest[str(summary["id"]), summary["epoch"]] = read_sample(summary, keys, sent)
        if needs_usage:
            usage.append(summary.get("model_usage") or {})
    return [latest[key] for key in sorted(latest)], usage


def _require_tool_calls(samples: Sequence[Sample]) -> None:
    counted = [s for s in samples if any(isinstance(trial, float) for trial in s.trials[0])]
    if counted and all(NO_TOOL_CALL in sample.flags for sample in counted):
        raise UnusableLogError(
            "has no tool call in any episode, so its rates mean nothing. Check that the model "
            "and its provider support tools"
        )


def identity_of(header: Json) -> ModelIdentity:
    spec, config = header["eval"], generate_config(header)
    return ModelIdentity(
        provider_string=spec["model"],
        reasoning=reasoning_setting(config),
        model_args=spec.get("model_args") or {},
        system_prompt=config.get("system_message", ""),
        label=_stated(header, LABEL_KEY),
    )


def _stated(header: Json, key: str) -> str:
    value = _metadata(header).get(key)
    return "" if value is None else str(value).strip()


def _metadata(header: Json) -> Json:
    """`edit_eval_log` leaves its changes in the outer metadata."""
    return header.get("metadata") or header["eval"].get("metadata") or {}


def _subject(header: Json) -> LoggedModel:
    spec, config, identity = header["eval"], generate_config(header), identity_of(header)
    guard = (header.get("results") or {}).get("early_stopping") or {}
    served = ((guard.get("metadata") or {}).get(SERVED_KEY) or {}).get(spec["model"], ())
    return LoggedModel(
        served=[(Served(*who), replies) for *who, replies in served],
        vouched=bool(identity.label or _metadata(header).get(SAME_MODEL_KEY)),
        key=identity.key,
        name=identity.name,
        provider_string=identity.provider_string,
        weights=_stated(header, WEIGHTS_KEY),
        tier=_stated(header, TIER_KEY),
        no_temperature=not sends_temperature(spec["model"], config),
        is_reasoning=identity.reasoning not in ("", "off")
        or bool(_header_usage(header).get(spec["model"], {}).get("reasoning_tokens")),
    )


def _helpers(spec: Json, record: RunRecord, samples: Sequence[Sample]) -> dict[str, list[str]]:
    helpers: dict[str, list[str]] = {}
    for role, given in (spec.get("model_roles") or {}).items():
        if role in record.roles:
            helpers[role] = [
                each["model"] for each in (given if isinstance(given, list) else [given])
            ]
    if graders := sorted({sample.grader for sample in samples} - {""}):
        helpers["grader"] = graders
    return helpers


def _header_usage(header: Json) -> Json:
    """Empty until the run ends."""
    return (header.get("stats") or {}).get("model_usage") or {}


def _total(parts: Sequence[Mapping[str, Json]]) -> dict[str, Usage]:
    totals: dict[str, Usage] = {}
    for model, used in (pair for part in parts for pair in part.items()):
        total = totals.setdefault(model, Usage())
        total.input_tokens += sum(used.get(name) or 0 for name in _INPUT_TOKENS)
        total.output_tokens += used.get("output_tokens") or 0
        total.cache_read_tokens += used.get("input_tokens_cache_read") or 0
        total.cache_write_tokens += used.get("input_tokens_cache_write") or 0
        if used.get("total_cost") is not None:
            total.cost = (total.cost or 0) + used["total_cost"]
    return totals


def _utc(time: str, precision: str) -> str:
    """A time in a form that sorts as text."""
    return time and datetime.fromisoformat(time).astimezone(UTC).isoformat(timespec=precision)
