"""A study's log folder: finished logs and the lock, with the rest below `.selfknow/`."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from inspect_ai.log import read_eval_log

from protocol.calling.guard import FAILED_CALLS_KEY
from protocol.errors import UserError
from protocol.lock import LOCK_FILENAME, StudyLock, parse_lock
from study._folder.storage import Storage
from study._schedule.jobs import Job
from study._schedule.recipes import SCRIPT_WRITING

STAMP_KEY = "selfknow_study"
"""Of a log's metadata: which job wrote it."""

REPLIES = ".selfknow/replies"
SUPERSEDED = ".selfknow/superseded"
_LOGGED = "logged"
_OVERLAPPING = {"dev": ("dev", "all"), "test": ("test", "all"), "all": ("dev", "test", "all")}


@dataclass(frozen=True)
class StoredLog:
    name: str
    version: str
    """Changes when the file does."""
    slot: str
    split: str
    job: str
    part_of: str
    """The job's `whole_key`."""
    whole: bool
    """False if any call or sample in it failed."""


@dataclass(frozen=True)
class StoredWork:
    """What earlier runs left of one job."""

    log: StoredLog | None
    """The log of this very job."""
    outdated: tuple[StoredLog, ...]
    """Logs that its log will replace."""
    replies: tuple[str, ...]
    """Reply files that it may draw on."""
    withdrawn: tuple[str, ...]
    """Reply files whose log the user has removed, which asks for fresh calls."""
    borrowed: tuple[str, ...] = ()
    """Reply files of evaluations that have left the study, as this one's earlier name has."""

    def earlier_round(self, job: Job) -> StoredLog | None:
        """A sound log of the same task on other items, whose samples need not run again."""
        alike = (x for x in self.outdated if x.part_of == job.whole_key and x.job != job.key)
        return next((log for log in alike if log.whole), None)


def stamp(job: Job) -> dict[str, object]:
    return {"slot": job.slot, "split": job.split, "job": job.key, "part_of": job.whole_key}


class StudyFolder:
    """Reading changes nothing, and works on a folder that does not exist yet."""

    def __init__(self, location: str) -> None:
        self.storage = Storage(location)
        if self.storage.local and self.storage.local.is_file():
            raise UserError(f"{location} is a file. Name a folder for the logs.")
        self._headers: dict[tuple[str, str], StoredLog | None] = {}
        self._names: set[str] = set()
        self._logs: defaultdict[str, list[StoredLog]] = defaultdict(list)
        self._reply_files: defaultdict[str, list[str]] = defaultdict(list)

    def survey(self) -> None:
        """Look at what the folder holds now."""
        versions = self.storage.versions()
        self._names = set(versions)
        self._logs.clear()
        self._reply_files.clear()
        for name, version in versions.items():
            if name.startswith(f"{REPLIES}/"):
                self._reply_files[name.split("/")[2]].append(name)
            elif name.endswith(".eval") and "/." not in f"/{name}":
                if (name, version) not in self._headers:
                    self._headers[name, version] = self._read_header(name, version)
                if log := self._headers[name, version]:
                    self._logs[log.slot].append(log)

    def stored_for_all(self, jobs: Sequence[Job]) -> dict[Job, StoredWork]:
        """What is stored for each job of a study, with what it may borrow."""
        idle = sorted(self._reply_files.keys() - {job.slot for job in jobs})
        stored = {job: self.stored(job) for job in jobs}
        for job, work in stored.items():
            files = (x for slot in idle if job.is_like(slot) for x in self._reply_files[slot])
            if not work.withdrawn:
                stored[job] = replace(work, borrowed=tuple(x for x in files if not _is_mark(x)))
        return stored

    def stored(self, job: Job) -> StoredWork:
        splits = _OVERLAPPING[job.split]
        logs = [log for log in self._logs[job.slot] if log.split in splits]
        own = max((log for log in logs if log.job == job.key), key=_is_whole, default=None)
        files = [name for name in self._reply_files[job.slot] if _split_of(name) in splits]
        if not logs and job.log_name not in self._names and any(map(_is_mark, files)):
            return StoredWork(None, (), (), withdrawn=tuple(files))
        replies = tuple(name for name in files if not _is_mark(name))
        if own and replies and _mark(own.slot, own.split) not in files:
            own = replace(own, whole=False)  # its replies may have changed, so it is made again
        outdated = tuple(log for log in logs if (log.name, log.job) != (job.log_name, job.key))
        return StoredWork(own, outdated, (*replies, *self._replies_of_siblings(job)), ())

    def _replies_of_siblings(self, job: Job) -> list[str]:
        """Ready-built tasks of one kind overlap, as when a cap on their items is raised."""
        if not job.label:
            return []
        return [
            name
            for slot, names in self._reply_files.items()
            if slot != job.slot and slot.endswith(job.kind)
            for name in names
            if not _is_mark(name)
        ]

    def logs_other_than(self, current: Iterable[StoredLog | None]) -> list[str]:
        """The names of the other logs that studies have written here and that hold results."""
        logs = (log for logs in self._logs.values() for log in logs)
        names = {log.name for log in logs if f"_{SCRIPT_WRITING}_" not in log.slot}
        return sorted(names - {log.name for log in current if log})

    @property
    def has_seen_test(self) -> bool:
        replied = (_split_of(name) for names in self._reply_files.values() for name in names)
        logs = (log.split for logs in self._logs.values() for log in logs)
        return any(split != "dev" for split in (*replied, *logs))

    def replies_prefix(self, job: Job) -> str:
        return f"{REPLIES}/{job.slot}/{job.split}-"

    def publish(self, job: Job, log: Path, outdated: Iterable[StoredLog]) -> None:
        """Put a finished log in the place of those that it replaces, which are set aside."""
        for old in outdated:
            self.storage.remove(_mark(old.slot, old.split))
            self.set_aside([old.name])
        self.storage.write(job.log_name, log.read_bytes())
        self.storage.write(_mark(job.slot, job.split), b"")

    def set_aside(self, names: Iterable[str]) -> None:
        """Take files out of every reader's sight. What was paid for is never deleted."""
        place = f"{SUPERSEDED}/{uuid.uuid4().hex[:8]}"
        for name in sorted(names, key=_is_mark):
            if self.storage.exists(name):
                self.storage.move(name, f"{place}/{name.rpartition('/')[2]}.old")

    def read_lock(self) -> StudyLock | None:
        if not self.storage.exists(LOCK_FILENAME):
            return None
        return parse_lock(self.storage.read(LOCK_FILENAME), self.storage.address(LOCK_FILENAME))

    def unfrozen_lock(self) -> StudyLock:
        """A new lock, with what holds for all of the folder's life."""
        begun = self.read_lock() or StudyLock()
        return StudyLock(follow_up=begun.follow_up, model_keys=begun.model_keys, omits=begun.omits)

    def write_lock(self, lock: StudyLock) -> None:
        self.storage.write(LOCK_FILENAME, lock_content(lock))

    def _read_header(self, name: str, version: str) -> StoredLog | None:
        try:
            log = read_eval_log(self.storage.address(name), header_only=True)
            written_by = (log.eval.metadata or {})[STAMP_KEY]
        except Exception:
            return None  # foreign or corrupt: the analysis says which
        if log.status != "success" or log.results is None:
            return None
        guard = log.results.early_stopping
        failed = log.results.completed_samples < log.results.total_samples or bool(
            guard and guard.metadata.get(FAILED_CALLS_KEY)
        )
        slot, split, job = (written_by[key] for key in ("slot", "split", "job"))
        return StoredLog(
            name, version, slot, split, job, written_by.get("part_of", job), not failed
        )


def lock_content(lock: StudyLock) -> bytes:
    return f"{lock.model_dump_json(indent=2)}\n".encode()


def marks_of(reply_file: str) -> list[str]:
    """Those of the logs that may rest on this file."""
    slot = reply_file.split("/")[2]
    return [_mark(slot, split) for split in _OVERLAPPING[_split_of(reply_file)]]


def _mark(slot: str, split: str) -> str:
    """An empty file that says that the replies beside it have become a log."""
    return f"{REPLIES}/{slot}/{split}-{_LOGGED}"


def _is_mark(name: str) -> bool:
    return name.endswith(f"-{_LOGGED}")


def _split_of(name: str) -> str:
    return name.rpartition("/")[2].partition("-")[0]


def _is_whole(log: StoredLog) -> bool:
    return log.whole
