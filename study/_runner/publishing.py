"""Copy each log into the study's folder as its task ends, so that the folder holds no other."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from inspect_ai.log import EvalLog, read_eval_log

from protocol.errors import UserError
from study._folder.credentials import Credentials
from study._folder.logs import StoredWork, StudyFolder
from study._runner.attempt import Attempt
from study._schedule.jobs import Job

_POLL_SECONDS = 0.5


class Publisher:
    def __init__(
        self,
        folder: StudyFolder,
        staging: Path,
        stored: Mapping[Job, StoredWork],
        credentials: Credentials,
    ) -> None:
        self._folder, self._staging = folder, staging
        self._stored, self._credentials = stored, credentials
        self._pending: list[Attempt] = []

    @contextmanager
    def watching(self, attempts: Iterable[Attempt]) -> Iterator[None]:
        """Publish from a thread during the block, and what is left when it ends in any way."""
        self._pending = list(attempts)
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(_POLL_SECONDS):
                self._sweep()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
            self._sweep()
            for attempt in self._pending:
                with attempt.writing():
                    attempt.replies.close()

    def _sweep(self) -> None:
        for attempt in [each for each in self._pending if each.finished_task]:
            log = next(self._staging.glob(f"*{attempt.finished_task}*.eval"), None)
            if log and (header := _header_of_success(log)):
                self._pending.remove(attempt)
                attempt.check_metering(header)
                self._publish(attempt, log)

    def _publish(self, attempt: Attempt, log: Path) -> None:
        with attempt.writing():
            attempt.replies.close()
            outdated = self._stored[attempt.job].outdated
            try:
                self._folder.publish(attempt.job, self._credentials.scrubbed_log(log), outdated)
            except UserError as error:
                attempt.stop(str(error))


def _header_of_success(log: Path) -> EvalLog | None:
    try:
        header = read_eval_log(log, header_only=True)
    except Exception:
        return None  # Inspect is still writing it
    return header if header.status == "success" else None
