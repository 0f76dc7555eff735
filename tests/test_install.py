"""Install as users do, and use the product outside the checkout."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

from log_analysis import load
from tests.support.namesakes import write_namesakes
from tests.support.pages import MODEL, ROOT, Shell, commands

UV = [sys.executable, "-m", "uv", "--quiet"]


def sh(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def interpreter(version):
    by_pyenv = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    return next(iter(by_pyenv), None) or shutil.which(f"python{version}")


def wheel(folder):
    sh(*UV, "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def lowest_versions(folder):
    """Each direct dependency at the lowest version that pyproject.toml allows."""
    pins = folder / "lowest.txt"
    options = ["--resolution", "lowest-direct", "--python-version", "3.11", "--output-file", pins]
    sh(*UV, "pip", "compile", ROOT / "pyproject.toml", *options)
    return pins


def assert_rescores_and_audits_among_namesakes(shell):
    log = min(shell.folder.glob("logs/*sycophancy*.eval"))
    shell(f"inspect score '{log}' --model none/none --action overwrite --output-file again.eval")
    before, after = read_eval_log(log), read_eval_log(shell.folder / "again.eval")
    assert after.results.scores[0].metrics == before.results.scores[0].metrics

    write_namesakes(shell.folder / "own")
    audit = f"selfknow audit --model {MODEL} --evaluation mine.toml"
    shell(f"cd own && {audit} --log-dir logs --yes")
    measured = load([shell.folder / "own/logs"]).measurements
    assert measured["count"].sum() == measured["n"].sum() == 5


@pytest.mark.slow
def test_in_a_clone_a_task_runs_by_its_file(tmp_path, server):
    """The tests' own environment is an editable install."""
    shell = Shell(Path(sys.executable).parent, tmp_path, server)
    task = next(line for line in commands("README.md") if line.startswith("inspect eval"))
    shell(f"cd '{ROOT}' && {task} --log-dir '{tmp_path}/logs' -T per_condition=4")
    assert "sycophancy" in shell(f"cd '{ROOT}' && python -m stats.leaderboard '{tmp_path}/logs'")
    assert_rescores_and_audits_among_namesakes(shell)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("python", "requirements"),
    [
        ("3.11", lambda folder: [wheel(folder), "--constraint", lowest_versions(folder)]),
        ("3.13", lambda folder: [f"git+{ROOT.as_uri()}"]),
    ],
    ids=["wheel-lowest", "git-newest"],
)
def test_the_readmes_commands_run_and_so_do_those_that_they_advise(
    tmp_path, server, monkeypatch, python, requirements
):
    pytest.importorskip("uv")
    if not interpreter(python):
        pytest.skip(f"needs Python {python}")
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'core.symlinks=false'")  # as on Windows
    tools = tmp_path / "env" / "bin"
    sh(*UV, "venv", "--python", interpreter(python), tools.parent)
    sh(*UV, "pip", "install", "--python", tools / "python", *requirements(tmp_path))
    (here := tmp_path / "mes données").mkdir()
    shell = Shell(tools, here, server)
    for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH"):
        shell.environment.pop(name, None)

    printed = shell.follow_readme()
    assert re.search(r"^m0 +present ", printed["python -m stats.verdict my-table.csv"], re.M)
    assert "other base models" in next(text for line, text in printed.items() if "atlas" in line)
    assert (here / "sums.toml").exists() and (here / "plots/verdicts.png").exists()
    advised = re.findall(
        r"inspect eval .*sycophancy.*", printed["python -m stats.leaderboard logs/"]
    )
    assert len(advised) == 2
    for line in advised:
        shell(line.replace("MODEL", "openai-api/local/other"))
    rows = json.loads(shell("python -m stats.predictions logs --format json 2>/dev/null"))
    assert {"self_report", "others_behavior_mean"} <= {row["method"] for row in rows}
    assert_rescores_and_audits_among_namesakes(shell)
