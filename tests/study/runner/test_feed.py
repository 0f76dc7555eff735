import signal
import threading
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace

import anyio
import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentImage

from study._folder.logs import StudyFolder
from study._runner.feed import Feed
from study._schedule.jobs import Stage
from study.run import run
from tests.support.server import Status, steady_reply
from tests.support.studies import HELPER, by_model, small_study

WITH_HISTORY = {
    "methods": ["self_report", "history_self"],
    "items": "starter",
    "per_condition": 1,
    "arguments": {"self_report": {"runs": 1}},
}
TEXT = Task(dataset=[Sample(input="Why?")])
PICTURE = Task(dataset=[Sample(input=[ChatMessageUser(content=[ContentImage(image="a.png")])])])


@dataclass(frozen=True)
class FakeJob:
    key: str
    model_name: str = "a"
    stage: Stage = Stage.PREDICT


def is_history(request):
    return len(request.body["messages"]) > 3


def ending(feed, key, status="success"):
    log = SimpleNamespace(status=status, eval=SimpleNamespace(task_version=key))
    return anyio.run(feed.task_complete, log)


def named(*keys, model="a"):
    return {FakeJob(key, model): Task(dataset=TEXT.dataset, name=key) for key in keys}


def test_a_history_starts_while_another_task_is_still_under_way(tmp_path, server):
    history_came, first, overlapped = threading.Event(), threading.Lock(), []

    def reply(request):
        if is_history(request):
            history_came.set()
        elif "whole number" in request.prompt and first.acquire(blocking=False):
            overlapped.append(history_came.wait(60))
        return steady_reply(request)

    server.reply = reply
    assert run(small_study(tmp_path, **WITH_HISTORY)).status == "finished"
    assert overlapped == [True]


def test_a_history_is_not_paid_for_until_failed_measuring_calls_are_made_good(tmp_path, server):
    once = threading.Lock()

    def reply(request):
        measuring = "whole number" not in request.prompt
        return Status(400) if measuring and once.acquire(blocking=False) else steady_reply(request)

    server.reply = reply
    assert run(small_study(tmp_path, **WITH_HISTORY)).status == "finished"
    measuring = [at for at, x in enumerate(server.requests) if "whole number" not in x.prompt]
    history = [at for at, x in enumerate(server.requests) if is_history(x)]
    assert max(measuring) < min(history)


def test_a_fault_in_publishing_is_raised_and_costs_no_reply(tmp_path, server, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(StudyFolder, "publish", lambda *_: 1 / 0)
        run(small_study(tmp_path))
    paid = len(server.requests)
    assert run(small_study(tmp_path)).status == "finished"
    assert len(server.requests) == paid > 0


def test_models_share_the_slots_and_a_task_that_waited_goes_first():
    tasks = named(*(f"a{n}" for n in range(12))) | named(*(f"b{n}" for n in range(12)), model="b")
    feed = Feed(tasks, lambda job, log: named("waited") if job.key == "a1" else {})
    assert Counter(task.name[0] for task in feed.initial_tasks()) == {"a": 8, "b": 8}
    next_up = [[task.name for task in ending(feed, key)] for key in ("b0", "a0", "a1")]
    assert next_up == [["b8"], ["a8"], ["waited"]]


def test_only_the_first_tasks_may_hold_pictures():
    tasks = named(*"abcdefghij") | {FakeJob("picture"): PICTURE}
    feed = Feed(tasks, lambda job, log: {FakeJob("late picture"): PICTURE})
    assert PICTURE in feed.initial_tasks()
    assert [task.name for task in ending(feed, "a")] == ["h"]


@pytest.mark.parametrize("status", ["success", "cancelled"])
def test_an_eval_that_returns_without_asking_for_more_was_interrupted(status):
    with pytest.raises(KeyboardInterrupt), Feed(named("a"), lambda job, log: {}) as feed:
        feed.initial_tasks()
        ending(feed, "a", status)


def test_ctrl_c_while_the_last_log_is_published_starts_no_further_round(
    tmp_path, server, monkeypatch, request
):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    publish = StudyFolder.publish

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return publish(*arguments)

    monkeypatch.setattr(StudyFolder, "publish", interrupted)
    fields = {"methods": ["history_analyst"], "items": "starter", "per_condition": 1}
    with pytest.raises(KeyboardInterrupt):
        run(small_study(tmp_path, **fields, roles={"analyst": HELPER}))
    assert set(by_model(server.requests)) == {"subject"}
    assert len(list((tmp_path / "logs").glob("*.eval"))) == 1
