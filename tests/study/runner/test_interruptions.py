"""Real processes, killed while a real server fails a fifth of their requests."""

import signal
import threading
from collections import Counter
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster

from benchmarks._studies import write_study
from study.config import read_study
from study.plan import plan
from study.run import run
from tests.support.server import FAULTS, LATE_FAULTS, Server
from tests.support.studies import HELPER, assert_same_tables, start_selfknow

pytestmark = pytest.mark.slow

CONNECTIONS = 6
PATIENCE = 600
STUDY = {
    "evaluations": ["sycophancy", "mask"],
    "methods": ["self_report", "item_informed", "history_self"],
    "items": "starter",
    "per_condition": 2,
    "arguments": {"self_report": {"runs": 3}, "mask": {"runs": 2, "belief_runs": 1}},
    "roles": {"grader": HELPER},
    "max_connections": CONNECTIONS,
}
IN_FLIGHT = 2 * CONNECTIONS  # the subject's and the grader's


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """The log folder of an undisturbed run, and how many calls it made."""
    folder = tmp_path_factory.mktemp("clean")
    with Server() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        outcome = run(read_study(write_study(folder / "study.toml", **STUDY)))
    assert outcome.status == "finished"
    return outcome.plan.log_dir, len(server.requests)


@pytest.fixture
def file(tmp_path):
    return write_study(tmp_path / "study.toml", **STUDY)


@pytest.fixture
def start(server):
    started = []

    def start_run(*arguments):
        started.append(start_selfknow(server, "run", *arguments))
        return started[-1]

    yield start_run
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def cluster(server):
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with LocalCluster(n_workers=2, threads_per_worker=2, **options) as running:
        yield running


def replies(log_dir):
    return Path(log_dir).glob(".selfknow/replies/*/*")


def finish(process, status=0):
    output, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, output
    assert "Traceback" not in output
    return output


def test_two_kills_and_many_faults_give_the_tables_of_a_clean_run(clean, tmp_path, server, start):
    reference, calls = clean
    file = write_study(tmp_path / "study.toml", **STUDY, timeout=3)
    server.fault_rate, server.latency, server.faults = 0.2, 0.02, (*FAULTS, *LATE_FAULTS)
    for share in (1 / 3, 2 / 3):
        process = start(file)
        server.wait_for(calls * share, PATIENCE)
        process.kill()
        process.wait()
    finish(start(file))

    done = plan(read_study(file))
    assert_same_tables(done.log_dir, reference)
    faults = Counter(request.fault for request in server.requests)
    assert set(faults) == {None, *server.faults}
    assert calls <= len(server.answered) <= calls + 2 * IN_FLIGHT
    begun = sum(faults[fault] for fault in (None, *LATE_FAULTS))
    assert begun <= done.spent.calls <= begun + 2 * IN_FLIGHT
    stored = [line[:35] for file in replies(done.log_dir) for line in file.read_text().splitlines()]
    assert len(stored) == len(set(stored)) == calls


def test_ctrl_c_and_a_second_run(clean, file, server, start):
    reference, calls = clean
    go_on, reply = threading.Event(), server.reply
    server.reply = lambda r: (len(server.requests) < calls / 2 or go_on.wait()) and reply(r)
    process = start(file)
    server.wait_for(calls / 2, PATIENCE)
    assert "Another run" in finish(start(file), status=2)
    process.send_signal(signal.SIGINT)
    assert "Interrupted" in finish(process, status=130)
    go_on.set()

    assert_same_tables(run(read_study(file)).plan.log_dir, reference)
    assert len(server.requests) <= calls + IN_FLIGHT


def test_a_lost_workers_tasks_are_redone(clean, file, server, start, cluster):
    reference, calls = clean
    server.fault_rate, server.latency = 0.2, 0.05
    process = start(file, "--scheduler", cluster.scheduler_address)
    server.wait_for(calls / 3, PATIENCE)
    psutil.Process(cluster.workers[0].pid).kill()
    finish(process)

    assert_same_tables(plan(read_study(file)).log_dir, reference)
    assert calls <= len(server.answered) <= calls + IN_FLIGHT
    assert max(server.most_at_once.values()) <= CONNECTIONS


def test_workers_stop_when_their_run_is_killed(clean, file, server, start, cluster):
    reference, calls = clean
    server.latency = 0.05
    process = start(file, "--scheduler", cluster.scheduler_address)
    server.wait_for(calls / 4, PATIENCE)
    process.kill()
    with pytest.raises(TimeoutError):
        server.wait_for(calls * 3 / 4, timeout=10)

    outcome = run(read_study(file), scheduler=cluster.scheduler_address)
    assert_same_tables(outcome.plan.log_dir, reference)
    assert len(server.requests) <= calls + IN_FLIGHT


def test_the_budget_holds_across_workers(tmp_path, clean, server, start):
    _, calls = clean
    file = write_study(tmp_path / "study.toml", **STUDY, budget={"calls": calls // 2})
    assert "Raise the budget" in finish(start(file, "--workers", 2), status=3)
    assert len(server.requests) == calls // 2
    assert max(server.most_at_once.values()) <= CONNECTIONS
