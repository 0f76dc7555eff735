"""A log among others, and each condition's part in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from log_analysis._merge.data_sets import starter_name
from log_analysis._readers.logs.archive import UnusableLogError
from log_analysis._readers.logs.cache import cached_digest
from log_analysis._readers.logs.digest import Digest
from log_analysis._readers.logs.tally import Tally
from protocol.files import is_url
from protocol.record import ConditionRecord, Derivation, EvaluationRecord

PLAIN_MEAN = Derivation()


@dataclass(frozen=True, eq=False)
class Log:
    location: str
    digest: Digest

    @cached_property
    def recency(self) -> tuple[object, ...]:
        """Greater for a newer log. A regraded copy has its original's times, and is newer."""
        digest, name = self.digest, PurePosixPath(self.location)
        scored = name.stem.endswith("-scored")
        return (digest.created, digest.ended, digest.gradings, scored, self._modified, str(name))

    @property
    def _modified(self) -> float:
        try:
            return 0 if is_url(self.location) else Path(self.location).stat().st_mtime
        except OSError:
            return 0

    @property
    def method(self) -> str:
        method = self.digest.record.method
        return method.name if method else ""

    def runs(self) -> Iterator["Run"]:
        record = self.digest.record
        entries = {entry.key: entry for entry in record.conditions}
        for evaluation in record.evaluations:
            tallies = self.digest.tallies[self.method or evaluation.name]
            for entry in record.conditions:
                derivation = entry.derivation or PLAIN_MEAN
                keys = [derivation.answers_of or entry.key, *filter(None, [derivation.less])]
                owed = sum(entries[key].samples for key in keys) * self.digest.epochs
                yield Run(self, evaluation, entry, tuple(tallies[key] for key in keys), owed)


@dataclass(frozen=True, eq=False)
class Run:
    """One log's attempt at one condition of one evaluation."""

    log: Log
    evaluation: EvaluationRecord
    entry: ConditionRecord
    tallies: tuple[Tally, ...]
    """Its answers or outcomes, and then any that are subtracted from them."""
    owed: int
    """Samples, over all epochs."""

    @property
    def evaluation_name(self) -> str:
        name = self.evaluation.name
        return starter_name(name) if self.evaluation.starter else name

    @property
    def samples(self) -> int:
        return sum(tally.samples for tally in self.tallies)

    @property
    def failed(self) -> int:
        return sum(tally.failed for tally in self.tallies)

    @property
    def sound(self) -> int:
        """Trials that the subject's reply decided."""
        undecided = sum(tally.undecided for tally in self.tallies)
        return sum(tally.trials for tally in self.tallies) - undecided

    @property
    def whole(self) -> bool:
        """Every sample is there, whatever became of the log after."""
        return self.samples >= self.owed

    @property
    def complete(self) -> bool:
        """Whole, and not mostly failed calls, failed grading or limits."""
        return self.whole and sum(tally.undecided for tally in self.tallies) <= self.sound


def open_logs(locations: Iterable[str]) -> tuple[list[Log], list[str]]:
    """The usable logs, oldest first, and a note on each of the others."""
    logs, notes = [], []
    for location in locations:
        try:
            logs.append(Log(location, cached_digest(location)))
        except UnusableLogError as error:
            notes.append(f"Passed over {location}, which {error}.")
    return sorted(logs, key=lambda log: log.recency), notes
