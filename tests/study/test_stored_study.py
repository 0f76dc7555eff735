"""A study that version 0.1.0 froze must go on without paying again. Never rewrite the fixture.

In `frozen-study`, the dev split is finished. Of the test split, all replies are stored but only one
log is written. `wrapped-study` is of a user's task, with a system prompt from a module beside it.
It has every reply and no log.
"""

import shutil
from pathlib import Path

import pytest

from log_analysis import load
from stats.core.marks import marks
from study._folder.first_keys import with_first_keys
from study._models import behaviour_key
from study.config import ModelSpec, Study, read_study
from study.freeze import freeze
from study.plan import plan
from study.run import run

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1" / "frozen-study"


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


def test_a_users_task_resumes_with_no_call_and_stays_frozen_once_its_unit_is_named(wrapped, server):
    outcome = run(Study(**dict(wrapped) | {"unit": "condition"}))
    assert (outcome.status, server.requests, outcome.plan.spent.calls) == ("finished", [], 20)
    again = plan(wrapped)
    assert (len(again.jobs), again.unfinished, again.changes) == (4, [], [])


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
    study = with_first_keys(Study(evaluations=["mask"], models=[{"id": "openai/a", **fields}]))
    assert behaviour_key(study.models[0]) == key


def test_a_new_folders_keys_are_pinned_too():
    transport = {"model_args": {"api_key": "k"}, "max_connections": 3}
    assert behaviour_key(ModelSpec(id="openai/a", **transport)) == "ea82cf462a391c9f"
