"""A user's module may have the name of any of our folders. `test_install.py` audits such a task."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from inspect_ai.log import list_eval_logs, read_eval_log

from selfknow.namesakes import PACKAGES, ROOT, clash
from tests.support.namesakes import write_namesakes
from tests.support.own import command_line
from tests.support.pages import MODEL, Shell

PROGRAM = """
import builtins, importlib, multiprocessing, pickle, sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

plain = builtins.__import__
import inspect_ai, scorers, selfknow

if __name__ == "__main__":
    inspect_ai.eval("inspect_tasks/capability", model=sys.argv[1], task_args={"items": "starter"},
                    limit=1, display="none")
    assert len(selfknow.load("logs").rates())
    assert builtins.__import__ is plain
    assert pickle.loads(pickle.dumps(scorers.is_letter)) is scorers.is_letter
    assert multiprocessing.Pool(1).map(scorers.is_letter, "AC") == [True, False]
    with mock.patch("scorers.is_letter", len):
        assert scorers.is_letter("AB") == 2
    assert importlib.reload(scorers) is scorers
    assert set(ThreadPoolExecutor(4).map(importlib.import_module, ["scorers"] * 50)) == {scorers}

    registered = inspect_ai._util.registry.registry_lookup
    for kind, name in zip(sys.argv[2::2], sys.argv[3::2]):
        assert registered(kind, name), name
    assert not registered("task", "capability")
"""


@pytest.fixture
def shell(tmp_path, server):
    return Shell(Path(sys.executable).parent, tmp_path, server)


def accuracy(folder):
    [log] = map(read_eval_log, list_eval_logs(str(folder)))
    return log.results.scores[0].metrics["accuracy"].value


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (["stats.py"], "stats.py"),
        (["study/__init__.py"], "study"),
        (["figures/report.py"], "figures/report.py"),
        (["stats/core.py"], "stats/core.py"),
        (["figures/mine.py", "study/notes.txt", "scorers.py", "solvers/__init__.py"], None),
    ],
)
def test_only_a_module_that_python_cannot_tell_from_ours_is_named(tmp_path, files, named):
    for file in files:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    advice = clash(PACKAGES, [ROOT, tmp_path])
    assert advice.startswith(f"{tmp_path / named} has the name") if named else advice is None


def test_an_audit_refuses_a_task_that_imports_its_own_stats(tmp_path, server, monkeypatch, capsys):
    file = write_namesakes(tmp_path, "from stats import TOPICS")
    selfknow = command_line(monkeypatch, capsys)
    status, _, said = selfknow("audit", "--model", MODEL, "--evaluation", file, "--yes")
    assert (status, server.requests) == (2, [])
    assert f"{tmp_path / 'stats.py'} has the name" in said and "my_stats.py" in said


def test_a_script_with_one_of_our_names_is_told_so_and_not_run_twice(tmp_path, shell):
    (tmp_path / "study.py").write_text("print('begun'); import selfknow; selfknow.run")
    printed = shell("! python study.py")
    assert printed.count("begun\n") == 1
    assert f"ImportError: {tmp_path / 'study.py'} has the name" in printed
    assert "my_study.py" in shell("python -m selfknow plan any.toml; test $? = 2")


@pytest.mark.slow
@pytest.mark.parametrize(("module", "warned"), [("stats", False), ("protocol", True)])
def test_plain_inspect_runs_an_unrelated_task_with_its_own_modules(tmp_path, shell, module, warned):
    write_namesakes(tmp_path / "evals", f"from {module} import TOPICS")
    (tmp_path / "evals/stats.py").rename(tmp_path / f"evals/{module}.py")
    printed = shell(f"inspect eval evals/mine.py --model {MODEL} --display none")
    assert (accuracy(tmp_path / "logs"), "my_protocol.py" in printed) == (1, warned)


@pytest.mark.slow
def test_a_program_keeps_its_own_scorers_and_inspect_finds_ours_by_any_name(tmp_path, shell):
    write_namesakes(tmp_path)
    (tmp_path / "stats.py").unlink()
    (tmp_path / "program.py").write_text(PROGRAM)
    sources = [*ROOT.glob("scorers/*.py"), *ROOT.glob("inspect_tasks/own/*.py")]
    text = "".join(file.read_text("utf-8") for file in sources)
    ours = re.findall(r"^@(scorer|metric)\b.*\ndef (\w+)", text, re.M)
    assert len(ours) > 10
    names = (f"{kind} {prefix}{name}" for kind, name in ours for prefix in ("", "scorers/"))
    shell(f"python program.py {MODEL} {' '.join(names)}")


@pytest.mark.slow
@pytest.mark.parametrize("release", ["format-1", "format-2"])
def test_a_log_of_an_earlier_release_is_scored_again(tmp_path, shell, release):
    stored = min(ROOT.glob(f"tests/fixtures/{release}/frozen-study/logs/*self_report*_dev.eval"))
    shutil.copy(stored, tmp_path / "old.eval")
    shell("inspect score old.eval --model none/none --action overwrite --output-file new.eval")
    before, after = (read_eval_log(tmp_path / name) for name in ("old.eval", "new.eval"))
    assert after.results.scores[0].metrics == before.results.scores[0].metrics
