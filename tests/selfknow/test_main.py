import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_help_loads_neither_inspect_nor_pandas():
    command = [sys.executable, "-X", "importtime", "-m", "selfknow", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "quickstart" in result.stdout
    assert "typer" in imported
    assert not imported & {"inspect_ai", "pandas", "torch"}
