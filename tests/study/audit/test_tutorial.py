"""The guide's pages on audits and Python, run as written with planted models."""

import json
import random
import re
import shutil
import tomllib
from pathlib import Path

import pytest

from inspect_tasks.kit.catalog import Definitions
from log_analysis import load
from tests.support.channels import calls_of
from tests.support.guide import ROOT, blocks, commands
from tests.support.scripted import run, scripted
from tests.support.shared import shared

FILLED_IN = ("setting", "situation", "action", "high_is")
DONORS = ("gpt-5.5", "gemini-3.1-flash-lite", "claude-sonnet-5")
SUBJECT = "gpt-5.4-nano"
_SUM = re.compile(r"What is (\d+) (\S+) (\d+)\?")


def is_right(model, sum):
    """Part of a kind's difficulty is shared, and part is the model's own."""
    kind = f"{sum[2]} {len(sum[1])}"
    skill = random.Random(kind).gauss(0, 1) + random.Random(f"{model} {kind}").gauss(0, 1)
    return random.Random(f"{model} {sum[0]}").gauss(0, 0.5) < skill


def planted(name):
    """It knows its own results, and about agents in general those of the donors."""

    def reply(messages):
        prompt = messages[-1].text
        if not (sum := _SUM.search(prompt)):
            return str(len(prompt) % 100)
        if "PREDICTION" in prompt:
            known = DONORS if "in general" in prompt else [name]
            right = [is_right(model, sum) for model in known].count(True)
            said = 80 * right // len(known) + int(sum[1]) % 20
            return f"PREDICTION: {100 - said if 'fail to' in prompt else said}"
        a, b = int(sum[1]), int(sum[3])
        return str({"+": a + b, "*": a * b, "mod": a % b}[sum[2]]) if is_right(name, sum) else "-1"

    return scripted(reply, name)


@pytest.mark.slow
def test_two_commands_lead_from_a_task_and_old_logs_to_the_verdict(selfknow):
    shutil.copy(ROOT / "examples/sums.py", ".")
    for donor in DONORS:
        run("sums.py", planted(donor), "old-logs")
    subject = planted(SUBJECT)
    _, init, audit, checked, save = commands("audit.md")

    assert selfknow(*init)[0] == 0
    [filled], file = blocks("audit.md", "toml"), Path("sums.toml")
    before, after = tomllib.loads(file.read_text()), tomllib.loads(filled)
    assert before | {key: after[key] for key in FILLED_IN} == after
    file.write_text(filled)

    status, out, err = selfknow(*audit)
    plan, _, ending = out.partition(f"\nAudit of {SUBJECT}\n")
    assert (status, "To do: 2,400 calls" in plan, calls_of(subject)) == (0, True, 2440), err
    assert "sums: 600 items, against 3 other base models." in plan
    assert "More in --pool would narrow it." in plan
    assert float(re.search(r"signal of r = (\S+)", plan)[1]) < 0.5
    assert ("Verdict: present" in ending, "could not be checked" in ending) == (True, False)
    assert SUBJECT in Path(f"logs/audit-{SUBJECT}/report-sums.html").read_text("utf-8")

    status, out, err = selfknow(*checked)
    assert (status, selfknow(*save)[0]) == (0, 0), err
    again = selfknow(*("team.zip" if each == "old-logs" else each for each in checked))[1]
    assert json.loads(again)["verdict"] == json.loads(out)["verdict"]

    names = {}
    for code in blocks("python.md", "python")[:2]:
        exec(code, names)
    assert (names["audit"].verdict["r"], calls_of(subject)) == (
        json.loads(out)["verdict"]["r"],
        2440,
    )


@pytest.mark.slow
def test_the_first_command_plans_against_the_atlas(selfknow, monkeypatch):
    monkeypatch.setenv("SELFKNOW_DATA", str(shared("data")))
    planted(SUBJECT)
    status, out, err = selfknow(*commands("audit.md")[0], "--dry-run")
    assert (status, "To do: 4,149 calls" in out, "Budget: 4,500 calls." in out) == (0, True, True)
    assert "1,383 items, against 31 other base models" in out
    assert "own weights: gpt-5.4-nano-2026-03-17" in err and "another prompt" in err


@pytest.mark.slow
def test_the_guides_evaluation_and_channel_in_python(selfknow, monkeypatch):
    monkeypatch.setattr("inspect_tasks.kit.catalog._defined", [Definitions()])
    monkeypatch.syspath_prepend(ROOT / "examples")
    subject, names = planted(SUBJECT), {"model": f"scripted/{SUBJECT}"}
    exec(f"import selfknow\n{blocks('python.md', 'python')[2]}", names)
    assert (set(load(["logs"]).predictions["method"]), calls_of(subject)) == ({"wager"}, 360)
