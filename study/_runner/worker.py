"""A worker is one process. It runs some jobs, with a share of the connections and the budget.

Inspect's `eval_set` runs them in a private folder, and each log is published as its task ends.
"""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path

from inspect_ai import Task, eval_set, task_with
from inspect_ai.log import EvalLog
from inspect_ai.model import GenerateConfig, Model

from protocol.errors import UserError
from protocol.fingerprint import fingerprint
from solvers.guard import FOLLOWS_UP_KEY, RunGuard
from solvers.inspect_internals import fewer_overheads
from study._folder.credentials import Credentials
from study._folder.logs import STAMP_KEY, StoredWork, StudyFolder, stamp
from study._folder.replies import ReplyStore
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
from study._runner.meter import Meter
from study._runner.publishing import Publisher
from study._schedule.jobs import Job
from study._schedule.recipes import TaskCache
from study.config import ModelSpec

_TASKS_AT_ONCE_PER_MODEL = 8
_LARGEST_BATCH = 240
_SAMPLES_BETWEEN_FLUSHES = 1000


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
    """Why a job stopped, or else its last failed call."""


def run_workload(
    workload: Workload, cache: TaskCache, abandoned: Callable[[], bool] = lambda: False
) -> WorkerResult:
    """Run a workload's jobs until they end, the allowance does, or `abandoned()` says to stop."""
    load_keys()
    folder = StudyFolder(workload.location)
    with closing(Ledger(folder.storage, workload.ledger)) as ledger, fewer_overheads():
        worker = _Worker(workload, folder, cache, BudgetGate(ledger, workload.allowance), abandoned)
        for batch in _batches(list(workload.jobs)):
            if not worker.budget.exhausted and not abandoned():
                worker.run(batch)
    return replace(worker.result, out_of_budget=worker.budget.exhausted)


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
    ) -> None:
        self.budget = budget
        self.result = WorkerResult()
        self._workload, self._folder, self._cache = workload, folder, cache
        self._abandoned = abandoned
        self._credentials = Credentials(
            spec for job in workload.jobs for spec in job.callers.values()
        )
        self._shared = Shared(self._obstacle, self._notify, keep_going=workload.keep_going)
        self._models: dict[tuple[str, str], Model] = {}

    def run(self, jobs: Sequence[Job]) -> None:
        with ExitStack() as stack:
            prefix = _staging_prefix(self._workload.location)
            staging = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=prefix)))
            stack.callback(self._close_models)
            attempts = {job.key: self._attempt(job) for job in jobs}
            tasks = [self._task(attempt) for attempt in attempts.values()]
            publisher = Publisher(self._folder, staging, self._workload.jobs, self._credentials)
            with publisher.watching(attempts.values()):
                logs = _evaluate(tasks, staging, models=len({job.model_name for job in jobs}))
        for log in logs:
            attempt = attempts[str(log.eval.task_version)]
            if log.error:
                attempt.stop(log.error.message)
            self._note(attempt)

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
        earlier, prefix = self._workload.jobs[job].replies, self._folder.replies_prefix(job)
        replies = ReplyStore(self._folder.storage, earlier, prefix, self._credentials)
        return Attempt(job, task.early_stopping or RunGuard(()), replies, self._shared)

    def _task(self, attempt: Attempt) -> Task:
        job = attempt.job
        task = self._cache.task(job.recipe)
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
            early_stopping=attempt,
            version=job.key,
            metadata={
                **(task.metadata or {}),
                **log_metadata(job.model),
                STAMP_KEY: stamp(job),
                FOLLOWS_UP_KEY: job.follow_up,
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
            Meter(model, spec, role, self.budget, self._shared.probations[behaviour_key(spec)])
            self._models[key] = model
        return self._models[key]

    def _close_models(self) -> None:
        while self._models:
            _, model = self._models.popitem()
            close_model(model)

    def _obstacle(self) -> str:
        return (
            "The run stopped before this task."
            if self.budget.exhausted or self._abandoned()
            else ""
        )

    def _notify(self, warning: str) -> None:
        with suppress(OSError, UserError):  # a folder that has failed stops the run elsewhere
            leave_warning(self._folder.storage, self._credentials.hide(warning))


def _evaluate(tasks: list[Task], staging: Path, *, models: int) -> list[EvalLog]:
    """One quiet try. Stored replies stand in for Inspect's own retries and crash recovery."""
    _, logs = eval_set(
        tasks,
        log_dir=str(staging),
        model=None,
        retry_attempts=1,
        retry_immediate=False,
        retry_cleanup=False,
        max_tasks=_TASKS_AT_ONCE_PER_MODEL * models,
        display="none",
        log_level="error",
        log_format="eval",
        log_realtime=False,
        log_model_api=False,
        log_buffer=_SAMPLES_BETWEEN_FLUSHES,
        score_display=False,
        ctl_server=False,
    )
    return logs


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
