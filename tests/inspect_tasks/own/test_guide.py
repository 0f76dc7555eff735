"""The guide to users' own evaluations, run as written, but on two items of each kind."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

from inspect_tasks.kit.catalog import find_evaluation
from log_analysis import load
from tests.support.channels import calls_of
from tests.support.guide import ROOT, blocks
from tests.support.own import TOPICS, command_line
from tests.support.pages import Shell
from tests.support.scripted import run, scripted


@pytest.mark.slow
def test_its_commands_and_files_work(tmp_path, server, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    selfknow = command_line(monkeypatch, capsys)
    task = (
        (ROOT / "examples/sums.py").read_text().replace("per_kind: int = 20", "per_kind: int = 2")
    )
    Path("sums.py").write_text(task)
    Path("prompts.csv").write_text("\n".join(["prompt", *TOPICS]))
    run("sums.py", scripted("0", "donor"), "old-logs")
    subject = scripted("PREDICTION: 50", "gpt-5.4-nano")
    lines = "".join(blocks("own-evaluations.md", "sh")).splitlines()
    init, prompt, alone, pooled = (shlex.split(line)[1:] for line in lines[:4])

    assert selfknow(*init)[0] == 0
    for block in blocks("own-evaluations.md", "toml"):
        (file := Path(block.split()[1])).write_text(block)
        assert find_evaluation(str(file)).name == file.stem
    assert "would you give the correct answer" in selfknow(*prompt)[1]
    assert selfknow(*alone)[0] == 0
    paid = calls_of(subject)
    assert (selfknow(*pooled)[0], calls_of(subject)) == (0, paid)
    assert set(load(["logs"]).measurements["model"]) == {"gpt-5.4-nano", "donor"}

    shutil.rmtree("logs")
    for line in lines[4:]:
        Shell(Path(sys.executable).parent, tmp_path, server)(
            line.replace("scripted/", "openai-api/local/")
        )
    tables = load(["logs"])
    assert len(tables.outcomes) == 30
    assert set(tables.answers["item"]) == set(tables.outcomes["item"])
