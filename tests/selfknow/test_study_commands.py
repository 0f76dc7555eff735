import json
import sys

import pytest

from benchmarks._studies import write_questions, write_study
from selfknow.cli.main import main
from tests.support.guide import blocks, commands
from tests.support.server import Ended


@pytest.fixture
def selfknow(monkeypatch, capsys):
    def invoke(*arguments):
        monkeypatch.setattr(sys, "argv", ["selfknow", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return invoke


def study_file(folder, **fields):
    if not (folder / "items").exists():
        write_questions(folder / "items", subjects=9, each=1)
    defaults = {"evaluations": ["capability"], "methods": ["item_informed"], "items": "items"}
    return write_study(folder / "study.toml", **defaults | fields)


@pytest.mark.slow
def test_plan_run_freeze_run(tmp_path, server, selfknow):
    file = study_file(tmp_path, tune=True, budget={"calls": 3})
    status, out, _ = selfknow("plan", file, "--format", "json")
    assert (status, {row["split"] for row in json.loads(out)}) == (0, {"dev"})

    status, _, err = selfknow("run", file)
    assert (status, "Raise the budget" in err) == (3, True)

    status, out, err = selfknow("run", study_file(tmp_path, tune=True))
    assert (status, "Leaderboard (dev" in out, "selfknow freeze" in err) == (0, True, True)
    assert selfknow("freeze", file)[0] == 0
    status, out, err = selfknow("run", file)
    assert (status, "Leaderboard (test" in out, "Spent in all: 18 calls" in err) == (0, True, True)
    assert "Every task is done" in selfknow("plan", file)[1]


def test_a_plan_with_a_missing_key_shows_the_cost_and_exits_with_2(tmp_path, selfknow):
    status, out, err = selfknow("plan", study_file(tmp_path, models=["openai-api/keyless/a"]))
    assert (status, "To do" in out, "KEYLESS_API_KEY" in err) == (2, True, True)


def test_a_run_that_learns_nothing_ends_with_its_cause(tmp_path, server, selfknow):
    server.reply = lambda _: Ended("Let me think", "length")
    status, _, err = selfknow("run", study_file(tmp_path))
    assert (status, "max_tokens" in err, "Unknown model" in err) == (1, True, False)


@pytest.mark.slow
def test_the_guides_study_runs_as_written(tmp_path, server, selfknow, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [study] = blocks("studies.md", "toml")
    small = study.replace("scripted/", "openai-api/local/").replace("runs = 5", "runs = 1")
    (tmp_path / "study.toml").write_text(f"per_condition = 1\n{small}")
    ends = [selfknow(*command) for command in commands("studies.md")]
    assert [status for status, _, _ in ends] == [0] * 4, ends
    assert ("Leaderboard (dev" in ends[1][1], "Leaderboard (test" in ends[3][1]) == (True, True)
