"""Logs that plain Inspect left of a user's task. Only its evaluation can say what they measure."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from log_analysis._readers.logs.archive import Contents, UnusableLogError, from_log
from log_analysis._readers.logs.calls import Opening, opening
from log_analysis._readers.logs.digest import digest_of
from log_analysis._readers.logs.reading import tables_of
from log_analysis._readers.logs.runs import Log
from log_analysis._readers.logs.tally import Sample as Labelled
from log_analysis.loading import log_files
from log_analysis.tables import Tables
from protocol.errors import UserError
from protocol.files import is_url
from protocol.record import RECORD_KEY, RunRecord
from protocol.sent import Sent

__all__ = ["Labelled", "LabelledLog", "Opening", "Plain", "openings", "plain_logs", "read_labelled"]


class LabelledLog(NamedTuple):
    """A plain log, with all that one of ours would have recorded."""

    path: Path
    record: RunRecord
    samples: Sequence[Labelled]
    """One for each item, with the trials of all epochs."""


class Plain(NamedTuple):
    """What was read of the plain logs among some sources."""

    tables: Sequence[Tables] = ()
    """For each evaluation."""
    paths: Sequence[Path] = ()
    """Of all of them, used or not."""


def plain_logs(sources: Iterable[str | Path]) -> list[Path]:
    """The local logs among these sources that lack selfknow's record, as a damaged one does."""

    def is_plain(location: str) -> bool:
        try:
            header = from_log(location, lambda contents: contents.header)
        except UnusableLogError:
            return True
        return RECORD_KEY not in (header["eval"].get("metadata") or {})

    local = (source for source in sources if not is_url(str(source).removeprefix("file://")))
    return sorted(map(Path, filter(is_plain, log_files(local))))


def openings(path: Path, *, whole: bool = False) -> dict[str, Opening]:
    """By sample id, from its first epoch that made a call. Only `whole` ones hold the messages."""

    def read(contents: Contents) -> dict[str, Opening]:
        found: dict[str, Opening] = {}
        for epoch, id in sorted((each["epoch"], str(each["id"])) for each in contents.summaries):
            if id not in found or not any(found[id].sent):
                first = opening(contents.sample(id, epoch), contents.header)
                found[id] = first if whole else Opening(first.given, sent=first.sent)
        return found

    try:
        return from_log(str(path), read)
    except UnusableLogError as error:
        raise UserError(f"{path} {error}. Copy it again, or run the task again.") from error


def read_labelled(logs: Iterable[LabelledLog]) -> Tables:
    """As `log_analysis.loading.gather` reads logs of ours."""
    return tables_of(sorted(map(_as_ours, logs), key=lambda log: log.recency))


def _as_ours(log: LabelledLog) -> Log:
    sent: dict[str, dict[str, Sent]] = {}
    for each in log.samples:
        sent.setdefault(each.condition, {})[each.item] = each.sent or Sent()
    header = from_log(str(log.path), lambda contents: contents.header)
    digest = digest_of(header, log.record, log.samples, sent)
    return Log(str(log.path), digest.model_copy(update={"epochs": 1}))
