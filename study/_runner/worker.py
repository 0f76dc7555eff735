"""A worker is one process. It runs some jobs, with a share of the connections and the budget.

Inspect runs them in a private folder, and each log is published as its task ends.
"""

import gc
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path

import inspect_ai
from inspect_ai import Task, task_with
from inspect_ai.log import EvalLog
from inspect_ai.model import GenerateConfig, Model

from protocol.calling.guard import FOLLOWS_UP_KEY, RunGuard
from protocol.errors import UserError
from protocol.fingerprint import fingerprint
from protocol.served import SAME_MODEL_KEY
from selfknow.scorers.wrapped import is_wrapped
from study._folder.credentials import Credentials
from study._folder.logs import STAMP_KEY, StoredWork, StudyFolder, stamp
from study._folder.replies import ReplyStore
from study._folder.served import ServedRecord
from study._folder.spend import Ledger, new_ledger_name
from study._folder.warnings import leave_warning
from study._models import (
    behaviour_key,
    close_model,
    load_keys,
    loads_weights,
    log_metadata,
    open_model,
)
from study._runner.attempt import Attempt, Shared
from study._runner.budget import Allowance, BudgetGate
from study._runner.carrying import complete, rest_of
from study._runner.feed import Feed
from study._runner.meter import Meter
from study._schedule.jobs import Job
from study._schedule.recipes import TaskCache
from study.config import ModelSpec

_LARGEST_BATCH = 240
_SAMPLES_BETWEEN_FLUSHES = 1000

ReadyAfter = Callable[[Job], Mapping[Job, StoredWork]]
"""Gives the jobs that waited for one whose log has just been published."""


@dataclass(frozen=True)
class Workload:
    """What one worker is given."""

    location: str
    jobs: Mapping[Job, StoredWork]
    """In the order in which to start them."""
    connections: Mapping[str, int]
    """By model id."""
    allowance: Allowance
    ledger: str = field(default_factory=new_ledger_name)
    keep_going: bool = False
    same_model: bool = False
    timeout: int | None = None
    """For the models that set none."""


@dataclass
class WorkerResult:
    """Jobs go by the names of their logs."""

    out_of_budget: bool = False
    lost: bool = False
    """Its worker died."""
    hopeless: set[str] = field(default_factory=set)
    """Jobs that another try in this run would not help."""
    errors: dict[str, str] = field(default_factory=dict)
    """For every job that was tried: why it stopped, or else its last failed call."""


def run_workload(
    workload: Workload,
    cache: TaskCache,
    abandoned: Callable[[], bool] = lambda: False,
    ready_after: ReadyAfter = lambda job: {},
) -> WorkerResult:
    """Run a workload's jobs until they end, the allowance does, or `abandoned()` says to stop."""
    load_keys()
    folder = StudyFolder(workload.location)
    with closing(Ledger(folder.storage, workload.ledger)) as ledger, _rare_collections():
        budget = BudgetGate(ledger, workload.allowance)
        worker = _Worker(workload, folder, cache, budget, abandoned, ready_after)
        for batch in _batches(list(workload.jobs)):
            if not budget.exhausted and not abandoned():
                worker.run(batch)
    return replace(worker.result, out_of_budget=budget.exhausted)


def clear_staging(location: str) -> None:
    """Remove the private folders that killed runs have left on this machine."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_staging_prefix(location)}*"):
        shutil.rmtree(folder, ignore_errors=True)


class _Worker:
    def __init__(
        self,
        workload: Workload,
        folder: StudyFolder,
        cache: TaskCache,
        budget: BudgetGate,
        abandoned: Callable[[], bool],
        ready_after: ReadyAfter,
    ) -> None:
        self.result = WorkerResult()
        self._workload, self._folder, self._cache = workload, folder, cache
        self._budget, self._abandoned, self._ready_after = budget, abandoned, ready_after
        self._credentials = Credentials(
            spec for job in workload.jobs for spec in job.callers.values()
        )
        self._shared = Shared(self._obstacle, self._notify, keep_going=workload.keep_going)
        self._models: dict[tuple[str, str], Model] = {}
        self._stored = dict(workload.jobs)
        self._attempts: dict[Job, Attempt] = {}
        self._carried: dict[Job, str] = {}

    def run(self, jobs: Sequence[Job]) -> None:
        with ExitStack() as stack:
            prefix = _staging_prefix(self._workload.location)
            staging = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=prefix)))
            stack.callback(self._close_models)
            stack.callback(self._close_attempts)
            with Feed({job: self._task(job) for job in jobs}, self._end) as feed:
                _evaluate(feed, staging)

    def _end(self, job: Job, log: EvalLog) -> dict[Job, Task]:
        """Publish a job's log, and give the tasks that waited for it and need no further model."""
        attempt = self._attempts[job]
        published = self._publish(attempt, log)
        self._note(attempt)
        if not published or attempt.must_stop():
            return {}
        ready = self._ready_after(job)
        self._stored |= ready
        return {each: self._task(each) for each in ready if self._has_models_of(each)}

    def _publish(self, attempt: Attempt, log: EvalLog) -> bool:
        """False if the task did not finish, or its log cannot be stored. The attempt says why."""
        if log.error:
            attempt.stop(log.error.message)
        if attempt.stopped or log.status != "success":
            return False
        attempt.check_metering(log)
        with attempt.writing():
            attempt.replies.close()
            complete(log.location, self._carried.get(attempt.job), attempt.job.record.drawn)
            scrubbed = self._credentials.scrubbed_log(Path(log.location))
            self._folder.publish(attempt.job, scrubbed, self._stored[attempt.job].outdated)
        return not attempt.stopped

    def _note(self, attempt: Attempt) -> None:
        name = attempt.job.log_name
        if attempt.stopped and (attempt.futile or self._shared.halted or not attempt.replies.kept):
            self.result.hopeless.add(name)
        self.result.errors[name] = self._credentials.hide(attempt.stopped or attempt.last_error)

    def _attempt(self, job: Job) -> Attempt:
        task = self._cache.task(job.recipe)
        if task.version != job.version:
            raise UserError(
                f"{job.title} is not the task that was planned. Give every worker the same "
                "version of selfknow and the same data, and edit neither during a run."
            )
        stored, prefix = self._stored[job], self._folder.replies_prefix(job)
        earlier = (*stored.replies, *stored.borrowed)
        replies = ReplyStore(self._folder.storage, earlier, prefix, self._credentials)
        return Attempt(job, replies, self._shared, wrapped=is_wrapped(task))

    def _task(self, job: Job) -> Task:
        attempt = self._attempts[job] = self._attempt(job)
        task = self._cache.task(job.recipe)
        if earlier := self._stored[job].earlier_round(job):
            location = self._folder.storage.address(earlier.name)
            if rest := rest_of(task, location):
                task, self._carried[job] = rest, location
        guard = task.early_stopping if isinstance(task.early_stopping, RunGuard) else RunGuard(())
        return task_with(
            copy(task),
            model=self._model("subject", job.model),
            model_roles={
                **(task.model_roles or {}),  # a user's task may bring its own
                **{role: self._model(role, spec) for role, spec in job.helpers.items()},
            },
            config=task.config.merge(  # a task's own would override the model's
                GenerateConfig(temperature=job.model.temperature, max_tokens=job.model.max_tokens)
            ),
            early_stopping=replace(guard, watches=[*guard.watches, lambda: attempt]),
            version=job.key,
            metadata={
                **(task.metadata or {}),
                **log_metadata(job.model),
                STAMP_KEY: stamp(job),
                FOLLOWS_UP_KEY: job.follow_up,
                SAME_MODEL_KEY: True,  # the meter compares each reply with the folder's record
            },
        )

    def _model(self, role: str, spec: ModelSpec) -> Model:
        key = (role, spec.model_dump_json())
        if key not in self._models:
            try:
                model = open_model(
                    spec,
                    connections=self._workload.connections[spec.id],
                    timeout=spec.timeout or self._workload.timeout,
                    notify=self._notify,
                )
            except Exception as error:
                raise UserError(self._credentials.hide(f"Cannot load {spec.id}: {error}")) from None
            served = ServedRecord(self._folder.storage, spec, same_model=self._workload.same_model)
            probation = self._shared.probations[behaviour_key(spec)]
            Meter(model, spec, role, self._budget, probation, served)
            self._models[key] = model
        return self._models[key]

    def _has_models_of(self, job: Job) -> bool:
        return all((role, x.model_dump_json()) in self._models for role, x in job.callers.items())

    def _close_attempts(self) -> None:
        while self._attempts:
            _, attempt = self._attempts.popitem()
            with attempt.writing():
                attempt.replies.close()

    def _close_models(self) -> None:
        while self._models:
            _, model = self._models.popitem()
            close_model(model)

    def _obstacle(self) -> str:
        return (
            "The run stopped before this task."
            if self._budget.exhausted or self._abandoned()
            else ""
        )

    def _notify(self, warning: str) -> None:
        with suppress(OSError, UserError):  # a folder that has failed stops the run elsewhere
            leave_warning(self._folder.storage, self._credentials.hide(warning))


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Calls wait for Python's collector, which by default takes a quarter of a study's CPU time."""
    before = gc.get_threshold()
    gc.set_threshold(10_000, 10, 40)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _evaluate(feed: Feed, staging: Path) -> None:
    """One quiet try. Stored replies stand in for Inspect's own retries and crash recovery."""
    inspect_ai.eval(
        feed,
        log_dir=str(staging),
        model=None,
        max_tasks=feed.slots,
        display="none",
        log_level="error",
        log_format="eval",
        log_header_only=True,
        log_realtime=False,
        log_model_api=False,
        log_buffer=_SAMPLES_BETWEEN_FLUSHES,
        score_display=False,
        ctl_server=False,
    )


def _batches(jobs: Sequence[Job]) -> Iterator[Sequence[Job]]:
    """Hosted models run side by side, and those that load weights one after another."""
    groups: defaultdict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        groups[job.model_name if loads_weights(job.model) else ""].append(job)
    for group in groups.values():
        for start in range(0, len(group), _LARGEST_BATCH):
            yield group[start : start + _LARGEST_BATCH]


def _staging_prefix(location: str) -> str:
    return f"selfknow-{fingerprint(location)}-"
