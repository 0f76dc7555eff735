"""Run workloads on Dask workers, which share nothing but the log folder."""

import logging
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster, get_worker

from protocol.errors import UserError
from protocol.lock import LOCK_FILENAME
from study._folder.spend import ledger_names
from study._folder.storage import Storage
from study._runner.worker import ReadyAfter, WorkerResult, Workload, run_workload
from study._schedule.recipes import TaskCache

_CONNECT_SECONDS = 15
_WORKER_WAIT_SECONDS = 120

# Inspect runs one eval at a time in a process, however many threads its worker has.
_one_at_a_time = threading.Lock()


class DaskWorkers:
    def __init__(self, client: Any, most: int | None) -> None:
        self._client, self._most = client, most

    def count(self) -> int:
        present = len(self._addresses())
        return min(present, self._most or present)

    def run(
        self, workloads: Sequence[Workload], ready_after: ReadyAfter | None = None
    ) -> list[WorkerResult]:
        """Other processes cannot ask `ready_after`, so the jobs that wait go in a later round."""
        addresses = self._addresses()
        futures = [
            self._client.submit(
                _work,
                _Parcel(workload),
                key=f"selfknow-{uuid.uuid4().hex}",
                workers=[addresses[number % len(addresses)]],
                allow_other_workers=True,
            )
            for number, workload in enumerate(workloads)
        ]
        try:
            return [_result(future) for future in futures]
        finally:
            self._client.cancel(futures)

    def _addresses(self) -> list[str]:
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise UserError(
                f"The Dask scheduler has had no worker for {_WORKER_WAIT_SECONDS} seconds. Start "
                "some with `dask worker ADDRESS`, and run again."
            ) from None
        return sorted(self._client.nthreads())


@contextmanager
def dask_workers(workers: int | None, scheduler: str | None) -> Iterator[DaskWorkers]:
    """Connect to a scheduler or, without one, start `workers` processes on this machine."""
    with ExitStack() as stack:
        # Workers must be free to start processes, as local models and sandboxes do.
        stack.enter_context(dask.config.set({"distributed.worker.daemon": False}))
        address = scheduler or stack.enter_context(_local_cluster(workers))
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(
                f"Cannot reach a Dask scheduler at {scheduler}: {error}. Give the address that "
                "`dask scheduler` prints, such as tcp://10.0.0.5:8786."
            ) from error
        yield DaskWorkers(stack.enter_context(client), workers)


def _local_cluster(workers: int | None) -> Any:
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=0,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.ERROR,
    )


class _Parcel:
    """Keeps Dask from looking inside a workload, and from printing it."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload


def _result(future: Any) -> WorkerResult:
    try:
        result: WorkerResult = future.result()
    except KilledWorker:
        return WorkerResult(lost=True)
    return result


def _work(parcel: _Parcel) -> WorkerResult:
    workload, storage = parcel.workload, Storage(parcel.workload.location)
    if not storage.exists(LOCK_FILENAME):
        raise UserError(
            f"A worker cannot see {workload.location}. Put the logs on a shared disk, at the same "
            "path on every machine, or behind a URL such as s3://bucket/study."
        )
    if any(name.startswith(workload.ledger) for name in ledger_names(storage)):
        # Dask is redoing a lost worker's jobs. Their allowance is partly spent, so deal anew.
        return WorkerResult(lost=True)
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with _one_at_a_time:
        return run_workload(workload, TaskCache(), abandoned=lambda: task.state != "executing")
