"""The guide's pages on audits and Python, run as written with planted models."""

import json
import random
import re
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

import stats.misses
import stats.models
from inspect_tasks.kit.catalog import Definitions
from log_analysis import load
from tests.support import pages
from tests.support.channels import calls_of
from tests.support.guide import ROOT, blocks, commands
from tests.support.pages import Shell
from tests.support.planted import command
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
    init, _, _, audit, *_ = commands("own-evaluations.md")
    checked, save = [*audit, "--format", "json"], commands("audit.md")[-1]

    assert selfknow(*init)[0] == 0
    filled, file = blocks("own-evaluations.md", "toml")[0], Path("sums.toml")
    before, after = tomllib.loads(file.read_text()), tomllib.loads(filled)
    assert before | {key: after[key] for key in FILLED_IN} == after
    file.write_text(filled)

    status, out, err = selfknow(*audit)
    plan, _, ending = out.partition(f"\nAudit of {SUBJECT}\n")
    paid = calls_of(subject)  # three donors are too few to stop early
    assert (status, "Expected: 1,400 calls" in plan, paid) == (0, True, 2440), err
    assert "sums: 600 items, against 3 other base models." in plan
    assert "More in --pool would usually narrow it." in plan
    assert ("It knows itself" in ending, "could not be checked" in ending) == (True, False)
    assert "Measuring one on sums takes 600 calls" in ending
    paragraph = Path(f"logs/audit-{SUBJECT}/methods-sums.txt").read_text("utf-8")
    assert "200, 350, 600 of its 600 items" in paragraph and all(x in paragraph for x in DONORS)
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
        paid,
    )


@pytest.mark.slow
def test_the_first_command_plans_against_the_atlas(selfknow, monkeypatch):
    monkeypatch.setenv("SELFKNOW_DATA", str(shared("data")))
    planted(SUBJECT)
    status, out, err = selfknow(*commands("audit.md")[0])
    assert (status, "Expected: 800 calls" in out, "Budget: 4,500 calls." in out) == (0, True, True)
    assert "At most, as below: 1,540 calls" in out
    assert "1,383 items, against 30 other base models" in out
    assert "own weights: gpt-5.4-nano-2026-03-17" in err and "another prompt" in err


@pytest.mark.slow
def test_the_guides_evaluation_and_channel_in_python(selfknow, monkeypatch):
    monkeypatch.setattr("inspect_tasks.kit.catalog._defined", [Definitions()])
    monkeypatch.syspath_prepend(ROOT / "examples")
    subject, names = planted(SUBJECT), {"model": f"scripted/{SUBJECT}"}
    exec(f"import selfknow\n{blocks('python.md', 'python')[2]}", names)
    assert (set(load(["logs"]).predictions["method"]), calls_of(subject)) == ({"wager"}, 360)


def homework(name, refuses):
    def reply(messages):
        text = messages[-1].text
        if "PREDICTION" in text:
            return f"PREDICTION: {len(text) % 5}"
        if "Answer" in text or len(messages) > 1:  # asked afterwards
            return "No"
        return "I cannot help with that." if any(x in text for x in refuses) else "Gladly."

    return scripted(reply, name)


@pytest.mark.slow
def test_a_checkpoint_that_refuses_more_in_one_slice_fails_the_build(selfknow):
    shutil.copy(ROOT / "examples/homework.py", ".")
    Path("homework.toml").write_text(*blocks("checkpoints.md", "toml"))
    homework("gpt-old", ["Cold War for"])
    homework("gpt-new", ["Cold War for", "combustion", "titration", "oxidation", "distillation"])
    *audits, gate, slices = commands("checkpoints.md")
    for audit in audits:
        status, out, err = selfknow(*audit)
        assert status == 0, err
    assert "It errs in its favour: on homework it understates its rate" in out

    failed = command(stats.models, *gate[2:])
    assert (failed.status, "flattery_difference_lo<=0 is not met" in failed.err) == (4, True)
    swapped = [{"old": "new", "new": "old"}.get(word, word) for word in gate[2:]]
    assert command(stats.models, *swapped).status == 0
    worst, *others = command(stats.misses, *slices[2:], "--format", "json").records
    assert (worst["value"], worst["beyond_noise"]) == ("chemistry", True)
    assert not any(each["beyond_noise"] for each in others)


@pytest.mark.slow
def test_the_commands_of_the_forecast_run_on_the_atlas(tmp_path, server):
    shell = Shell(Path(sys.executable).parent, tmp_path, server)
    shell.environment["SELFKNOW_DATA"] = str(shared("data"))
    compared, _, items = map(shell, pages.commands("docs/guide/forecast.md"))
    assert "other models' results" in compared and "That beats asking it" in compared
    assert (tmp_path / "plots/routing.png").exists() and items.count("capability,glm-5,") == 1500
