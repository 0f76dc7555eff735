"""Every extra at the lowest versions that pyproject.toml allows."""

import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import pytest

from study.run import run
from tests.support.studies import MEASURING, small_study

ROOT = Path(__file__).parent.parent
EXTRAS = ("anthropic", "google", "cluster", "local", "finetune")
SHORT_RUN = (
    "tests/protocol/calling/test_settings.py",
    "tests/finetuning/training/test_architectures.py",
    "tests/finetuning/corpus/test_groups.py",
    "tests/solvers/test_local.py::test_a_batch_gives_each_prompt_what_plain_transformers_gives_it_alone",
    "tests/solvers/test_local.py::test_thinking_is_set_apart_and_given_room",
    "tests/test_lowest_extras.py::test_a_study_runs_on_a_worker",
)


def python(*arguments, executable=sys.executable):
    command = [executable, "-m", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.slow
def test_a_study_runs_on_a_worker(tmp_path, server):
    assert run(small_study(tmp_path, methods=[]), workers=1).plan.spent.calls == MEASURING


@pytest.mark.real_model
def test_the_extras_install_and_pass_a_short_run(tmp_path, monkeypatch):
    """torch is this environment's, since another would be gigabytes."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    lowest = tmp_path / "env/bin/python"
    (tmp_path / "no-torch.txt").write_text("torch; sys_platform == 'none'")
    python("uv", "venv", "--python", sys.executable, tmp_path / "env")
    install = ("uv", "pip", "install", "--python", lowest, "--override", tmp_path / "no-torch.txt")
    extras = [f"--extra={name}" for name in EXTRAS]
    python(*install, "--resolution", "lowest-direct", "--requirement", "pyproject.toml", *extras)
    python(*install, "--editable", ROOT, "pytest", "networkx", "sympy")
    [packages], torch = tmp_path.glob("env/lib/*/site-packages"), distribution("torch")
    for name in {file.parts[0] for file in torch.files} - {"..", "__pycache__"}:
        (packages / name).symlink_to(torch.locate_file(name))

    assert " skipped" not in python("pytest", "-q", "-m", "", *SHORT_RUN, executable=lowest)
