"""What earlier releases stored must go on without paying again. Never rewrite the fixtures.

`format-1` is the first release's. In its `frozen-study`, the dev split is finished. Of the test
split, all replies are stored but only one log is written. Its `wrapped-study` is of a user's task,
with a system prompt from a module beside it, and has every reply and no log. `format-2` is the
second release's, and that release computed `paper_numbers.csv`.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import selfknow
from log_analysis import load
from protocol.lock import StudyLock
from stats.core.marks import marks
from stats.core.view import prepare
from stats.leaderboard import leaderboard
from stats.predictions import predictions
from stats.rates import rates
from study._folder.migration import as_stored, convert, open_folder
from study._folder.storage import Storage
from study._models import behaviour_key
from study.config import ModelSpec, Study, read_study
from study.freeze import freeze
from study.plan import plan
from study.run import run

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIXTURE = FIXTURES / "format-1" / "frozen-study"
NUMBERS = {
    rates: (["evaluation", "model", "condition"], ["count", "n", "rate"]),
    predictions: (["evaluation", "model", "method", "setting", "condition"], ["prediction"]),
    leaderboard: (["evaluation", "method"], ["r", "lo", "hi", "mae", "bias"]),
}


def assert_keeps_its_numbers(fixture, *sources):
    view = prepare(load(sources), "all", "paper", cells="all")
    recorded = pd.read_csv(FIXTURES / "paper_numbers.csv").set_index(["source", "table"])
    for statistic, (keys, values) in NUMBERS.items():
        then = recorded.sort_index().loc[fixture, statistic.__name__].set_index(keys)[values]
        now = statistic(view).set_index(keys)[values].loc[then.index]
        pd.testing.assert_frame_equal(now.astype(float), then, atol=1e-8, check_index_type=False)


def contents(folder):
    files = filter(Path.is_file, Path(folder).rglob("*"))
    return {file.relative_to(folder): file.read_bytes() for file in files}


def break_off_replies(study, count):
    """Of the finished measurement of sycophancy on dev, as the first release stored them."""
    files = study.relative_to.glob("logs/.selfknow/replies/*sycophancy_measurement*/dev-*")
    [file] = (each for each in files if each.stat().st_size)
    file.write_text(file.read_text().replace(':"stop"', ':"unknown"', count))


@pytest.fixture
def study(tmp_path, server):
    return read_study(shutil.copytree(FIXTURE, tmp_path / "study") / "study.toml")


@pytest.fixture
def wrapped(tmp_path, server):
    folder = shutil.copytree(FIXTURE.with_name("wrapped-study"), tmp_path / "study")
    return read_study(folder / "study.toml")


def test_it_resumes_with_no_call_and_no_change(study, server):
    planned = plan(study)
    assert (len(planned.jobs), len(planned.unfinished)) == (18, 7)
    assert (planned.changes, planned.stray_logs, planned.left.fewest_calls) == ([], [], 0)

    outcome = run(study)
    assert (outcome.status, server.requests, outcome.plan.spent.calls) == ("finished", [], 112)
    tables = load([outcome.plan.log_dir])
    assert not [mark for mark in marks(tables) if "freeze" in mark]
    assert (tables.lock.unit, tables.lock.changes, len(tables.models)) == (None, [], 1)
    assert tables.measurements["missing"].sum() == tables.predictions["missing"].sum() == 0
    assert_keeps_its_numbers("format-1/frozen-study", outcome.plan.log_dir)


def test_the_second_releases_study_writes_its_logs_again_with_no_call(tmp_path, server):
    folder = shutil.copytree(FIXTURES / "format-2" / "frozen-study", tmp_path / "study")
    study = read_study(folder / "study.toml")
    assert plan(study).unfinished == []
    assert_keeps_its_numbers("format-2/frozen-study", folder / "logs")

    for file in [*folder.glob("logs/*_test.eval"), *folder.rglob("test-logged")]:
        file.unlink()
    outcome = run(study)
    assert (outcome.status, server.requests, outcome.plan.spent.calls) == ("finished", [], 74)
    assert (outcome.plan.lock.changes, outcome.plan.lock.omits) == ([], ["afterwards"])
    assert_keeps_its_numbers("format-2/frozen-study", folder / "logs")


def test_the_second_releases_audit_and_pool_need_no_call(tmp_path, server, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "format-2" / "audit", tmp_path / "audit"))
    pool = FIXTURES / "format-2" / "pool.zip"
    selfknow.audit(
        "openai-api/local/subject",
        ["mine.toml"],
        pool=[pool],
        log_dir="logs",
        arguments={"default": {"runs": 1}},
    )
    assert server.requests == []
    assert_keeps_its_numbers("format-2/audit", "logs", pool)
    assert_keeps_its_numbers("format-2/pool.zip", pool)


@pytest.mark.parametrize(("broken", "asked_again"), [(1, 1), (-1, 0)])
def test_a_reply_that_was_broken_off_is_asked_for_again_where_it_can_be_told(
    study, server, broken, asked_again
):
    break_off_replies(study, broken)
    before = contents(study.relative_to)
    planned = plan(study)
    assert len(planned.unfinished) == 7 + asked_again
    assert contents(study.relative_to) == before
    if asked_again:
        assert run(study).status == "finished"
        assert len(server.requests) == 1


@pytest.mark.parametrize("writes", range(3))
def test_a_conversion_that_is_killed_ends_the_same(study, tmp_path, monkeypatch, writes):
    break_off_replies(study, 1)
    twin = read_study(shutil.copytree(study.relative_to, tmp_path / "twin") / "study.toml")
    convert(open_folder(twin))

    write, allowed = Storage.write, iter(range(writes))

    def dying(*arguments):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        write(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Storage, "write", dying)
        convert(open_folder(study))
    convert(open_folder(study))
    assert contents(study.relative_to) == contents(twin.relative_to)


def test_a_users_task_resumes_with_no_call_and_stays_frozen_once_its_unit_is_named(wrapped, server):
    outcome = run(Study(**dict(wrapped) | {"unit": "condition"}))
    assert (outcome.status, server.requests, outcome.plan.spent.calls) == ("finished", [], 20)
    again = plan(wrapped)
    assert (len(again.jobs), again.unfinished, again.changes) == (4, [], [])
    assert_keeps_its_numbers("format-1/wrapped-study", again.log_dir)


def test_a_users_task_can_be_frozen_again_before_its_test_split(wrapped, server):
    logs = Path(plan(wrapped).log_dir)
    run(wrapped)
    for begun in [*logs.glob("*_test.eval"), *logs.rglob("test-*")]:
        begun.unlink()
    freeze(wrapped)
    again = plan(wrapped)
    assert ({each.job.split for each in again.unfinished}, again.changes) == ({"test"}, [])


def test_naming_the_unit_that_it_has_is_no_change(study):
    assert not plan(Study(**dict(study) | {"unit": "condition"})).changes
    [change] = plan(Study(**dict(study) | {"unit": "item"})).changes
    assert str(change) == "the verdict's unit (changed)"


@pytest.mark.parametrize(
    ("fields", "key"),
    [
        ({}, "ea82cf462a391c9f"),
        (
            {
                "max_connections": 3,
                "base_url": "http://localhost/v1",
                "model_args": {"api_key": "k"},
            },
            "ea82cf462a391c9f",
        ),
        ({"reasoning_effort": "none"}, "c81488ff7f131fab"),
        ({"reasoning_tokens": 2048, "max_tokens": 4096}, "f9d3b194c42af095"),
        ({"temperature": 0, "system_prompt": "Be brief."}, "c7714cd2c2d2e3f6"),
        ({"extra_body": {"reasoning": {"effort": "low"}}}, "4d925e2cabc7b65d"),
        ({"extra_body": {"chat_template_kwargs": {"enable_thinking": True}}}, "5a4a99f08775e6e7"),
        ({"model_args": {"client_timeout": 60, "dtype": "float32"}}, "ad0efc46a38cfbde"),
    ],
)
def test_the_keys_of_models_stay_as_they_were_stored(fields, key):
    study = Study(evaluations=["mask"], models=[{"id": "openai/a", **fields}])
    assert behaviour_key(as_stored(study, StudyLock(model_keys=1)).models[0]) == key


def test_a_new_folders_keys_are_pinned_too():
    transport = {"model_args": {"api_key": "k"}, "max_connections": 3}
    assert behaviour_key(ModelSpec(id="openai/a", **transport)) == "ea82cf462a391c9f"
