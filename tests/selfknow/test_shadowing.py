"""A user's module may have the name of any of our packages."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from inspect_ai.log import list_eval_logs, read_eval_log

from inspect_tasks.mask import mask
from scorers.readings import readings
from selfknow._inspect_entry import _ours
from selfknow._shadowing import PACKAGES, ROOT, shadows
from tests.support.own import write_file, write_task
from tests.support.planted import measured, predicted, source

NAMES = (*PACKAGES, "selfknow")
INSPECT = [sys.executable, "-P", "-c", "from inspect_ai._cli.main import main; main()"]
QUIETLY = ["--model", "openai-api/local/m", "--display", "none"]


def write_namesakes(folder, names=NAMES):
    """Plain modules, a package with a relative import, and a folder without `__init__.py`."""
    folder.mkdir(exist_ok=True)
    for name in set(names) - {"solvers", "study"}:
        (folder / f"{name}.py").write_text(f"MINE = {name!r}\n")
    (folder / "solvers").mkdir()
    (folder / "solvers" / "__init__.py").write_text("from .calls import MINE\n")
    (folder / "solvers" / "calls.py").write_text("MINE = 'solvers'\n")
    (folder / "study").mkdir()
    (folder / "study" / "plan.py").write_text("MINE = 'study'\n")


def write_task_with_namesakes(folder, names=NAMES):
    """Its score is 1 if every import, at the top and while it scores, was of the user's module."""
    write_namesakes(folder, names)
    modules = ["study.plan" if name == "study" else name for name in names]
    imports = [
        f"from {module} import MINE as {name}_" for module, name in zip(modules, names, strict=True)
    ]
    task = write_task(folder, value="late()")
    late = "".join(f"    {line}\n" for line in imports)
    check = f"    return [{', '.join(f'{name}_' for name in names)}] == {list(names)}\n"
    task.write_text("\n".join([*imports, task.read_text(), f"def late():\n{late}{check}"]))
    return task


@pytest.fixture
def shell(tmp_path, server):
    """Runs a command in `tmp_path`, with this checkout's entry point whatever is installed."""
    info = tmp_path / ".site" / "selfknow-0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: selfknow\nVersion: 0\n")
    (info / "entry_points.txt").write_text("[inspect_ai]\ninspect_tasks = selfknow._inspect_entry")
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT, info.parent)))}

    def run(*command):
        done = subprocess.run(
            [*map(str, command)], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def scores(folder):
    logs = [read_eval_log(each) for each in list_eval_logs(str(folder))]
    return {
        (log.eval.task.rpartition("/")[2], name, str(score.value))
        for log in logs
        for sample in log.samples
        for name, score in sample.scores.items()
    }


def test_the_entry_point_imports_none_of_our_packages(shell):
    code = "import builtins, sys, selfknow._inspect_entry; print(builtins.__import__, *sys.modules)"
    printed = shell(sys.executable, "-c", code)
    assert printed.startswith("<built-in function __import__>")
    assert not set(PACKAGES) & set(printed.split())


@pytest.mark.slow
@pytest.mark.parametrize("names", [PACKAGES, NAMES])
def test_plain_inspect_runs_a_task_with_namesakes(names, shell, tmp_path):
    write_task_with_namesakes(tmp_path / "evals", names)
    shell(*INSPECT, "eval", "evals/mine.py", *QUIETLY)
    assert scores(tmp_path / "logs") == {("mine", "fixed", "True")}


@pytest.mark.slow
def test_a_script_among_namesakes_runs_its_task_and_ours(shell, tmp_path):
    write_task_with_namesakes(tmp_path, PACKAGES)
    (tmp_path / "go.py").write_text(
        "import scorers\n"
        "from inspect_ai import eval\n"
        "from inspect_ai.model import get_model\n"
        "assert str(get_model('local/some/model')) == 'local/some/model'\n"
        "options = dict(model='openai-api/local/m', display='none', limit=1)\n"
        "eval('inspect_tasks/capability', task_args={'items': 'starter'}, **options)\n"
        "eval('mine.py', **options)\n"
        "assert scorers.MINE\n"
    )
    shell(sys.executable, "go.py")
    assert scores(tmp_path / "logs") == {
        ("mine", "fixed", "True"),
        ("capability", "readings", "{'capability': 0.0}"),
    }


@pytest.mark.slow
def test_a_wrapped_task_with_namesakes_runs_by_name_and_is_scored_again(shell, tmp_path):
    write_task_with_namesakes(tmp_path)
    write_file(tmp_path)
    shell(*INSPECT, "eval", "inspect_tasks/measure", "-T", "evaluation=mine.toml", *QUIETLY)
    expected = {("measure", "fixed", "True"), ("measure", "task_outcome", "{'mine': 1.0}")}
    assert scores(tmp_path / "logs") == expected

    (tmp_path / "stats.py").write_text("MINE = 'edited'\n")
    [log] = (tmp_path / "logs").glob("*.eval")
    shell(*INSPECT, "score", log, "--overwrite", "--action", "append", "--display", "none")
    again = {("measure", "fixed1", "False"), ("measure", "task_outcome1", "{'mine': 0.0}")}
    assert scores(tmp_path / "logs") == expected | again


@pytest.mark.slow
def test_our_commands_run_in_a_folder_of_namesakes(shell, tmp_path):
    write_task_with_namesakes(tmp_path, PACKAGES)
    assert "10 samples" in shell(
        sys.executable, "-m", "selfknow", "init", "mine.py", "--output", "a.toml"
    )
    audit = [
        "audit",
        "--model",
        "openai-api/local/m",
        "--evaluation",
        write_file(tmp_path),
        "--dry-run",
    ]
    assert "measurement" in shell(sys.executable, "-m", "selfknow", *audit).lower()
    (tmp_path / "stats.py").unlink()
    tables = source(tmp_path / "tables", measured(), predicted())
    assert "test0" in shell(sys.executable, "-m", "stats.rates", tables)


def test_a_module_that_python_would_run_in_place_of_ours_is_named(tmp_path, monkeypatch):
    write_namesakes(tmp_path, ["stats", "scorers"])
    (tmp_path / "figures").mkdir()  # a plain folder hides nothing
    monkeypatch.chdir(tmp_path)
    [warning] = shadows()
    assert warning.endswith("Use `python -P -m stats` there.")


def test_the_checkout_hides_nothing_and_every_package_is_watched(monkeypatch):
    monkeypatch.chdir(ROOT)
    packages = {path.parent.name for path in Path().glob("*/__init__.py")}
    assert not list(shadows())
    assert packages - {"benchmarks", "tests"} == set(NAMES)


@pytest.mark.parametrize(
    ("kind", "name", "found"),
    [
        ("task", "inspect_tasks/mask", mask),
        ("task", "inspect_tasks/mask.py", mask),
        ("scorer", "scorers/readings", readings),
        ("task", "mask.py", None),
        ("task", "inspect_evals/mask", None),
        ("solver", "scorers/readings", None),
    ],
)
def test_a_name_of_ours_is_found_in_any_install(kind, name, found, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert _ours(kind, name) is found
