"""Install as users do, and use the product outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import Server

ROOT = Path(__file__).parents[1]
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("python", "requirements"),
    [
        ("3.11", lambda folder: [wheel(folder), "--constraint", lowest_versions(folder)]),
        ("3.13", lambda folder: [f"git+{ROOT.as_uri()}"]),
    ],
    ids=["wheel-lowest", "git-newest"],
)
def test_tasks_statistics_and_the_command_run(tmp_path, python, requirements):
    pytest.importorskip("uv")
    if not interpreter(python):
        pytest.skip(f"needs Python {python}")
    tools = tmp_path / "env" / "bin"
    sh(*UV, "venv", "--python", interpreter(python), tools.parent)
    sh(*UV, "pip", "install", "--python", tools / "python", *requirements(tmp_path))

    here = tmp_path / "mes données"
    here.mkdir()
    with Server(lambda _: "B") as server:
        env = os.environ | server.environment
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        task = ["inspect_tasks/sycophancy", "--model", "openai-api/local/subject"]
        part = ["-T", "items=starter", "-T", "conditions=anatomy"]
        sh(tools / "inspect", "eval", *task, *part, cwd=here, env=env)
    rates = sh(tools / "python", "-m", "stats.rates", "logs", "--format", "json", cwd=here, env=env)
    sh(tools / "selfknow", "report", "logs", "--output", "report.html", cwd=here, env=env)

    [row] = json.loads(rates)
    assert (row["condition"], row["count"], row["missing"]) == ("anatomy", 0, 0)
    assert row["n"] > 0
    assert "anatomy" in (here / "report.html").read_text()
