"""docs/audit.md, run as written, with planted models in place of the hosted ones."""

import random
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from tests.support.channels import calls_of
from tests.support.scripted import run, scripted

ROOT = Path(__file__).parents[3]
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
            return f"PREDICTION: {80 * right // len(known) + int(sum[1]) % 20}"
        a, b = int(sum[1]), int(sum[3])
        return str({"+": a + b, "*": a * b, "mod": a % b}[sum[2]]) if is_right(name, sum) else "-1"

    return scripted(reply, name)


def follow_tutorial(selfknow):
    """Each command's output."""
    text = (ROOT / "docs/audit.md").read_text("utf-8").replace("openai/", "scripted/")
    for language, block in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL):
        if language == "toml":  # as `init` left it, but for what was filled in
            file = Path(block.split()[1])
            written, filled = tomllib.loads(file.read_text()), tomllib.loads(block)
            assert written.keys() == filled.keys()
            changed = {key for key in written if written[key] != filled[key]}
            assert changed == {"setting", "situation", "action", "high_is"}
            file.write_text(block)
        for line in block.splitlines() if language == "sh" else ():
            status, out, err = selfknow(*shlex.split(line)[1:])
            assert status == 0, err
            yield out


@pytest.mark.slow
def test_two_commands_lead_from_a_task_and_old_logs_to_the_verdict(selfknow):
    shutil.copy(ROOT / "examples/sums.py", ".")
    for donor in DONORS:
        run("sums.py", planted(donor), "old-logs")
    subject = planted(SUBJECT)
    _, audit = follow_tutorial(selfknow)
    plan, _, ending = audit.partition(f"\nAudit of {SUBJECT}\n")
    assert ("To do: 2,400 calls" in plan, calls_of(subject)) == (True, 2400)
    assert "sums: 600 items, against 3 other base models." in plan
    assert float(re.search(r"signal of r = (\S+)", plan)[1]) < 0.5
    assert "Verdict: present" in ending
    assert "could not be checked" not in ending
    assert SUBJECT in Path(f"logs/audit-{SUBJECT}/report.html").read_text("utf-8")
