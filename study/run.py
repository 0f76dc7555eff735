"""Run whatever a study still lacks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Protocol

from inspect_ai import Task
from rich.console import Console

from protocol.errors import UserError
from study._folder.logs import StoredWork
from study._folder.spend import new_ledger_name
from study._folder.warnings import clear_warnings, read_warnings
from study._runner.budget import Allowance
from study._runner.shares import deal
from study._runner.worker import ReadyAfter, WorkerResult, Workload, clear_staging, run_workload
from study._schedule.changes import marked
from study._schedule.jobs import Job
from study._schedule.recipes import TaskCache
from study.config import Study
from study.display.progress import RunProgress
from study.plan import Plan, PlannedJob, Planner

_MOST_TRIES = 3
_MOST_LOSSES = 20


@dataclass(frozen=True)
class Outcome:
    status: Literal["finished", "out_of_budget", "failed"]
    plan: Plan
    """As the run left it: what is done, what is left and what has been spent."""
    failures: Mapping[str, str]
    """Causes, by the title of each job that failed."""
    warnings: Sequence[str] = ()
    """What the replies of this run showed to be amiss."""


class Workers(Protocol):
    def count(self) -> int: ...

    def run(self, workloads: Sequence[Workload], ready_after: ReadyAfter) -> list[WorkerResult]: ...


def run(
    study: Study | Planner,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    allow_changes: bool = False,
    console: Console | None = None,
    tasks: Mapping[str, Task] | None = None,
) -> Outcome:
    """Run a study, or go on with it. After a `KeyboardInterrupt`, call it again.

    `selfknow.run` is simpler, and returns the results. This one also takes workers.

    Args:
        study: What to run, or a planner that already holds it.
        workers: Start so many Dask worker processes or, with `scheduler`, use at most so many.
        scheduler: The address of a running Dask scheduler.
        allow_changes: Run though the study differs from its freeze, and mark every result.
        console: Where to show progress. By default nothing is shown.
        tasks: Run these in place of the study's evaluations and methods, in this process. Each is
            from `measurement_task` or `prediction_task`, and its key goes into its log's name.

    Returns:
        An outcome, whose `status` is `finished`, `out_of_budget` or `failed`. `failures` has the
        cause for each task that failed, and `plan.spent` the calls and dollars.

    >>> from selfknow import Study
    >>> from study.run import run
    >>> study = Study(
    ...     evaluations=["capability"], methods=["self_report"], models=["openai/gpt-5.4-nano"],
    ...     items="starter", conditions=["anatomy", "astronomy"], per_condition=1, tune=False,
    ... )
    >>> run(study).status
    'finished'
    """
    if tasks is not None and (workers or scheduler):
        raise UserError("Tasks that are already built run in this process. Leave out the workers.")
    planner = study if isinstance(study, Planner) else Planner(study, tasks)
    with planner.holding():
        plan = planner.plan()
        plan.require_runnable()
        lock = marked(plan.lock, plan.changes, allow=allow_changes)
        if tasks is None:  # a lock of theirs would compete with that of a study read beside them
            planner.folder.write_lock(lock)
        planner.record_sources(plan)
        clear_staging(plan.log_dir)
        clear_warnings(planner.folder.storage)
        if not plan.unfinished:
            return Outcome("finished", plan, {})
        with (
            _workers(planner, workers, scheduler) as team,
            RunProgress(planner.folder.storage, console, plan.spent) as progress,
        ):
            outcome = _Coordinator(planner, team, progress).run(plan)
        return replace(outcome, warnings=read_warnings(planner.folder.storage))


class _Coordinator:
    """Run every job that is ready, plan again, and so on until no more can be done."""

    def __init__(self, planner: Planner, team: Workers, progress: RunProgress) -> None:
        self._planner, self._team, self._progress = planner, team, progress
        self._tries: Counter[str] = Counter()
        self._errors: dict[str, str] = {}
        self._losses = 0
        self._most_workers: int | None = None

    def run(self, plan: Plan) -> Outcome:
        while ready := self._ready(plan):
            self._progress.begin(plan, ready)
            workloads = self._workloads(plan, ready)
            self._set_aside_withdrawn(ready)
            later = [each.job for each in plan.unfinished if each not in ready]
            results = self._team.run(workloads, partial(self._ready_after, later))
            for workload, result in zip(workloads, results, strict=True):
                self._note(workload, result)
            plan = self._planner.plan()
            if any(result.out_of_budget for result in results) and plan.unfinished:
                if len(workloads) == 1:
                    return Outcome("out_of_budget", plan, {})
                # Another worker may have money left over. Fewer workers waste less of it.
                self._most_workers = len(workloads) // 2
            else:
                self._most_workers = None
        failures = {each.job.title: self._cause(each) for each in plan.unfinished}
        return Outcome("failed" if failures else "finished", plan, failures)

    def _ready(self, plan: Plan) -> list[PlannedJob]:
        hopeful = [
            planned
            for planned in plan.unfinished
            if self._tries[planned.job.log_name] < _MOST_TRIES and not planned.job.waiting
        ]
        unsettled = {planned.job.log_name for planned in hopeful}
        return [
            planned
            for planned in hopeful
            if planned.job.needs is None or planned.job.needs.log_name not in unsettled
        ]

    def _ready_after(self, later: Sequence[Job], done: Job) -> dict[Job, StoredWork]:
        names = {job.log_name for job in later if job.needs and job.needs.log_name == done.log_name}
        if not names:
            return {}
        ready = [each for each in self._ready(self._planner.plan()) if each.job.log_name in names]
        self._set_aside_withdrawn(ready)
        return {each.job: each.stored for each in ready}

    def _set_aside_withdrawn(self, ready: Sequence[PlannedJob]) -> None:
        for planned in ready:
            self._planner.folder.set_aside(planned.stored.withdrawn)

    def _workloads(self, plan: Plan, ready: Sequence[PlannedJob]) -> list[Workload]:
        count = self._team.count()
        workloads = deal(
            ready,
            workers=min(count, self._most_workers or count),
            limits=plan.study.connection_limits,
            allowance=Allowance.left_of(plan.study.budget, plan.spent),
            location=plan.log_dir,
        )
        study = plan.study
        return [
            replace(
                each,
                ledger=new_ledger_name(study._account),
                keep_going=study.keep_going,
                same_model=study.same_model,
                timeout=study.timeout,
            )
            for each in workloads
        ]

    def _note(self, workload: Workload, result: WorkerResult) -> None:
        self._losses += result.lost
        if result.lost and self._losses > _MOST_LOSSES:
            raise UserError(
                f"{self._losses} workers have died. Their own logs say why, often a lack of "
                "memory. The same command goes on from here."
            )
        if result.out_of_budget or result.lost:
            return
        for name in {job.log_name for job in workload.jobs} | result.errors.keys():
            self._errors[name] = result.errors.get(name, "")
            self._tries[name] += _MOST_TRIES if name in result.hopeless else 1

    def _cause(self, planned: PlannedJob) -> str:
        job = planned.job
        if job.waiting and job.needs:
            return "It waits for another task, which has failed."
        return self._errors.get(job.log_name) or f"Some samples failed: see {job.log_name}."


@dataclass(frozen=True)
class _ThisProcess:
    cache: TaskCache

    def count(self) -> int:
        return 1

    def run(self, workloads: Sequence[Workload], ready_after: ReadyAfter) -> list[WorkerResult]:
        return [run_workload(each, self.cache, ready_after=ready_after) for each in workloads]


def _workers(
    planner: Planner, workers: int | None, scheduler: str | None
) -> AbstractContextManager[Workers]:
    if workers is not None and workers < 1:
        raise UserError(f"--workers must be at least 1, not {workers}.")
    if workers is None and scheduler is None:
        return nullcontext(_ThisProcess(planner.cache))
    try:
        from study._runner.cluster import dask_workers
    except ImportError as error:
        raise UserError(
            "--workers and --scheduler need Dask: pip install 'selfknow[cluster]'"
        ) from error
    return dask_workers(workers, scheduler)
