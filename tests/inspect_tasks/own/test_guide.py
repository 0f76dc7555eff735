"""The guide to users' own evaluations, run as written against the local server."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from inspect_tasks.kit.catalog import find_evaluation
from log_analysis import load
from tests.support.own import TOPICS

ROOT = Path(__file__).parents[3]


@pytest.mark.slow
def test_its_commands_and_files_work(tmp_path, server):
    shutil.copy(ROOT / "examples/sums.py", tmp_path)
    (tmp_path / "prompts.csv").write_text("\n".join(["prompt", *TOPICS]))
    text = (ROOT / "docs/guide/own-evaluations.md").read_text("utf-8")
    for language, block in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL):
        if language == "toml":
            (file := tmp_path / block.split()[1]).write_text(block)
            assert find_evaluation(str(file)).name == file.stem
        for line in block.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line.replace("openai/", "openai-api/local/"))
            command = [Path(sys.executable).with_name(program), *arguments]
            subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    tables = load([tmp_path / "logs"])
    assert len(tables.outcomes) == 20
    assert set(tables.answers["item"]) == set(tables.outcomes["item"])
