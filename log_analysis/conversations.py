"""The conversations behind a log's trials, as plain data."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from log_analysis._readers.logs.archive import Contents, Json, UnusableLogError, from_log
from log_analysis._readers.logs.calls import call_input, resolved
from log_analysis._readers.logs.digest import identity_of, read_samples
from log_analysis._readers.logs.runs import open_logs
from log_analysis.loading import log_files
from protocol.errors import UserError
from protocol.identity import ModelIdentity
from protocol.record import OUTCOME_SCORER, RunRecord
from protocol.trials import Trial

T = TypeVar("T")


class SampleTrials(NamedTuple):
    """One epoch of one sample."""

    id: str
    epoch: int
    condition: str
    item: str
    trials: Sequence[Trial]


class Measurement(NamedTuple):
    """A log of ours that measures an evaluation."""

    location: str
    model: ModelIdentity
    record: RunRecord
    is_users_task: bool


@dataclass(frozen=True)
class WholeSample:
    _sample: Json

    def part(self, name: str) -> Any:
        """Its `input`, `messages` or `store`."""
        return resolved(self._sample.get(name), self._sample.get("attachments"))

    def before(self, message_id: str | None) -> list[Json] | None:
        """What a model was sent in the call that gave this message, if the log holds the call."""
        for event in reversed(self._sample.get("events") or ()):
            choices = event["output"].get("choices") if event["event"] == "model" else None
            if message_id and choices and choices[0]["message"].get("id") == message_id:
                return call_input(self._sample, event) or None
        return None


def measurements_of(evaluation: str, sources: Iterable[str | Path]) -> list[Measurement]:
    """Oldest first."""
    found = []
    for log in open_logs(log_files(sources))[0]:
        record = log.digest.record
        if record.method is None and evaluation in record.score_keys:
            header = _read(log.location, lambda contents: contents.header)
            scorers = (each["name"] for each in header["eval"].get("scorers") or ())
            wrapped = any(name.endswith(OUTCOME_SCORER) for name in scorers)
            found.append(Measurement(log.location, identity_of(header), record, wrapped))
    return found


def sample_trials(log: Measurement, evaluation: str) -> list[SampleTrials]:
    """Less any control."""
    at = log.record.score_keys.index(evaluation)
    samples, _ = _read(log.location, lambda contents: read_samples(contents, log.record))
    return [
        SampleTrials(each.id, each.epoch, each.condition, each.item, each.trials[at])
        for each in samples
        if not each.control
    ]


def from_samples(
    location: str, samples: Iterable[SampleTrials], use: Callable[[SampleTrials, WholeSample], T]
) -> list[T]:
    """What `use` makes of each, as only one at a time need be held whole."""
    wanted = list(samples)
    return _read(
        location, lambda log: [use(x, WholeSample(log.sample(x.id, x.epoch))) for x in wanted]
    )


def _read(location: str, use: Callable[[Contents], T]) -> T:
    try:
        return from_log(location, use)
    except UnusableLogError as error:
        raise UserError(f"{location} {error}. Copy it again, or run the task again.") from error
