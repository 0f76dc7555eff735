"""Follow one job through Inspect: which sample is calling, and whether the job must stop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import anyio
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec
from inspect_ai.scorer import SampleScore
from inspect_ai.util import EarlyStop, EarlyStopping
from pydantic import JsonValue

from study._folder.replies import ReplyStore
from study._schedule.jobs import Job

_DRAIN_POLL_SECONDS = 0.05

_sample: ContextVar[tuple["Attempt", str, int]] = ContextVar("sample")


class StoppedError(RuntimeError):
    """A call was not sent. Its task's log is thrown away, so that it never counts as missing."""


def current_sample() -> tuple["Attempt", str, int]:
    """The attempt, the sample's id and the epoch that the calling code works for."""
    return _sample.get()


class Attempt:
    """One try at a job, as the early-stopping hooks of its task.

    Args:
        job: What is tried.
        guard: The task's own hooks.
        replies: Its stored replies, which are read only once the task starts.
        obstacle: Gives the reason, if there is one, not to start at all.
    """

    def __init__(
        self, job: Job, guard: EarlyStopping, replies: ReplyStore, obstacle: Callable[[Job], str]
    ) -> None:
        self.job, self.replies = job, replies
        self.stopped = ""
        """Why the job was left unfinished, if it was."""
        self.last_error = ""
        self.finished_task = ""
        """Inspect's id of the task, once its last sample is done."""
        self._guard, self._obstacle = guard, obstacle
        self._task_id = ""
        self._in_flight = 0
        self._conditions: dict[str, str] = {}
        self._fingerprints = {each.key: each.fingerprint for each in job.record.conditions}

    def stop(self, reason: str) -> str:
        """Send no more calls. Returns the first reason that was given."""
        self.stopped = self.stopped or reason
        return self.stopped

    def condition_of(self, sample: str) -> tuple[str, str]:
        """A sample's condition, and that condition's fingerprint."""
        condition = self._conditions.get(sample, "")
        return condition, self._fingerprints.get(condition, "")

    @contextmanager
    def calling(self) -> Iterator[None]:
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Stop rather than pay for replies that cannot be kept."""
        try:
            yield
        except OSError as error:
            self.stop(f"Cannot write to the log folder: {error.strerror or error}.")

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        if reason := self._obstacle(self.job):
            raise StoppedError(self.stop(reason))
        self._task_id = task.task_id
        self._conditions = {str(s.id): (s.metadata or {}).get("condition", "") for s in samples}
        await anyio.to_thread.run_sync(self.replies.load)
        _sample.set((self, "", 0))
        return await self._guard.start_task(task, samples, epochs)

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        _sample.set((self, str(id), epoch))
        try:
            if self.stopped:
                raise StoppedError(self.stopped)
            return await self._guard.schedule_sample(id, epoch)
        except Exception as error:
            self.stop(str(error))
            # The error will cancel the task's other samples, whose calls are already paid for.
            while self._in_flight:
                await anyio.sleep(_DRAIN_POLL_SECONDS)
            raise

    async def complete_sample(
        self, id: str | int, epoch: int, scores: dict[str, SampleScore]
    ) -> None:
        await self._guard.complete_sample(id, epoch, scores)

    async def complete_task(self) -> dict[str, JsonValue]:
        if self.stopped:
            raise StoppedError(self.stopped)
        try:
            summary = await self._guard.complete_task()
        except Exception as error:
            self.stop(str(error))
            raise
        self.finished_task = self._task_id
        return summary
