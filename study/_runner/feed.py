"""Hand Inspect a task whenever one ends, so that a job can start as soon as it has what it needs.

Rounds would leave the connections idle while the last calls of one round come back.
"""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Self

import anyio
from inspect_ai import Task, TaskSource
from inspect_ai.log import EvalLog

from study._schedule.jobs import Job, Stage

_TASKS_AT_ONCE_PER_MODEL = 8


class Feed(TaskSource):
    """The tasks of one batch, to be evaluated inside a `with` block.

    Args:
        tasks: In the order in which to start them. Each has its job's key as its version.
        ended: Gets each job with its log, one at a time and off the event loop. The tasks that it
            returns go first, but for those that cannot join a run under way.
    """

    def __init__(
        self, tasks: Mapping[Job, Task], ended: Callable[[Job, EvalLog], Mapping[Job, Task]]
    ) -> None:
        self.slots = _TASKS_AT_ONCE_PER_MODEL * len({job.model_name for job in tasks})
        self._held, self._ended = dict(tasks), ended
        self._running: dict[str, Job] = {}
        self._one_at_a_time = threading.Lock()
        self._fault: BaseException | None = None
        self._drained = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        """Wait for `ended`, and raise what Inspect swallows: a fault in that, and Ctrl-C."""
        with self._one_at_a_time:
            if not raised and (self._fault or not self._drained):
                raise self._fault or KeyboardInterrupt

    def initial_tasks(self) -> list[Task]:
        first = [self._start(job) for job, task in list(self._held.items()) if _is_seed(job, task)]
        return first + self._fill_slots()

    async def task_complete(self, log: EvalLog) -> list[Task]:
        if log.status == "cancelled":
            self._fault = self._fault or KeyboardInterrupt()
            return []
        key = str(log.eval.task_version)
        with anyio.CancelScope(shield=True):
            ready = await anyio.to_thread.run_sync(self._end, self._running[key], log)
        del self._running[key]
        self._held = {job: x for job, x in ready.items() if not _is_seed(job, x)} | self._held
        return [] if self._fault else self._fill_slots()

    async def next_tasks(self) -> None:
        """Inspect asks once all tasks have ended, and not after Ctrl-C."""
        self._drained = True

    def _end(self, job: Job, log: EvalLog) -> Mapping[Job, Task]:
        with self._one_at_a_time:
            try:
                return self._ended(job, log)
            except Exception as error:
                self._fault = self._fault or error
                return {}

    def _fill_slots(self) -> list[Task]:
        tasks = []
        while self._held and len(self._running) < self.slots:
            load = Counter(job.model_name for job in self._running.values())
            tasks.append(self._start(min(self._held, key=lambda job: load[job.model_name])))
        return tasks

    def _start(self, job: Job) -> Task:
        self._running[job.key] = job
        return self._held.pop(job)


def _is_seed(job: Job, task: Task) -> bool:
    """Inspect reads no image or other file for a task that joins a run under way."""
    dialogues = (sample.input for sample in task.dataset if not isinstance(sample.input, str))
    return job.stage is Stage.MEASURE or any(
        not isinstance(message.content, str) for dialogue in dialogues for message in dialogue
    )
