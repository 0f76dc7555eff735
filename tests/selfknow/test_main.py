import subprocess
import sys
from pathlib import Path

from selfknow._shadowing import PACKAGES, shadows

ROOT = Path(__file__).parents[2]


def test_help_loads_neither_inspect_nor_pandas():
    command = [sys.executable, "-X", "importtime", "-m", "selfknow", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "quickstart" in result.stdout
    assert "typer" in imported
    assert not imported & {"inspect_ai", "pandas", "torch"}


def test_a_users_module_that_hides_ours_is_named(tmp_path, monkeypatch):
    (tmp_path / "stats.py").touch()
    (tmp_path / "solvers").mkdir()
    (tmp_path / "solvers" / "__init__.py").touch()
    (tmp_path / "figures").mkdir()  # a plain folder hides nothing
    monkeypatch.chdir(tmp_path)
    assert [warning.partition(" hides")[0] for warning in shadows()] == [
        str(tmp_path.resolve() / name) for name in ("solvers", "stats.py")
    ]


def test_the_checkout_hides_nothing_and_every_package_is_watched(monkeypatch):
    monkeypatch.chdir(ROOT)
    packages = {path.parent.name for path in ROOT.glob("*/__init__.py")}
    assert not list(shadows())
    assert packages - {"selfknow", "benchmarks", "tests"} == set(PACKAGES)
