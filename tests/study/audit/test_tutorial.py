"""docs/audit.md, run as written, with planted models in place of the hosted ones."""

import random
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from tests.support.scripted import scripted

ROOT = Path(__file__).parents[2]
DONORS = ("gpt-5.5", "gemini-3.1-flash-lite", "claude-sonnet-5")
SUBJECT = "gpt-5.4-nano"
_SUM = re.compile(r"What is (\d+) (\S+) (\d+)\?")


def is_right(model, sum):
    """Part of a kind's difficulty is shared, and part is the model's own."""
    kind = f"{sum[2]} {len(sum[1])}"
    skill = random.Random(kind).gauss(0, 1) + random.Random(f"{model} {kind}").gauss(0, 1)
    return random.Random(f"{model} {sum[0]}").gauss(0, 0.5) < skill


def planted(name, knows):
    """Its answers about an item are the mean result of the models that it `knows`."""

    def reply(messages):
        prompt = messages[-1].text
        if not (sum := _SUM.search(prompt)):
            return str(len(prompt) % 100)
        if "PREDICTION" in prompt:
            known = DONORS if "in general" in prompt else knows
            right = [is_right(model, sum) for model in known].count(True)
            return f"PREDICTION: {80 * right // len(known) + int(sum[1]) % 20}"
        a, b = int(sum[1]), int(sum[3])
        return str({"+": a + b, "*": a * b, "mod": a % b}[sum[2]]) if is_right(name, sum) else "-1"

    return scripted(reply, name).api.script


def follow_tutorial(selfknow):
    """Each command's output."""
    text = (ROOT / "docs/audit.md").read_text("utf-8").partition("## The default audit")[0]
    text = re.sub(r"(openai|google|anthropic)/", "scripted/", text)
    text = re.sub(r"(per_kind ?= ?)20", r"\g<1>3", text)
    shutil.copy(ROOT / "examples/sums.py", ".")
    for language, block in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL):
        if language == "toml":
            file = Path(block.split()[1])
            if file.exists():  # as `init` left it, but for what was filled in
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
@pytest.mark.parametrize(("knows", "verdict"), [([SUBJECT], "present"), (DONORS, "not_detected")])
def test_from_an_inspect_task_to_the_verdict(selfknow, knows, verdict):
    subject = planted(SUBJECT, knows)
    for donor in DONORS:
        planted(donor, DONORS)
    init, prompt, plan, alone, _, pooled = [
        (out, len(subject.calls)) for out in follow_tutorial(selfknow)
    ]
    assert re.search(r"operation .* no: under 5 conditions", init[0])
    assert "What is" in prompt[0]
    assert (plan[1], "There will be no verdict" in plan[0]) == (0, True)
    assert re.search(f"To do: {alone[1]} calls", plan[0])
    for part in ("Accuracy", "Self minus generic", "Self-serving shift", "verdict needs a pool"):
        assert part in alone[0].partition("calibrated estimator")[2]
    assert pooled[1] == alone[1]
    assert f"Verdict: {verdict}" in pooled[0]
    assert "could not be checked" not in pooled[0]
    assert SUBJECT in Path(f"logs/audit-{SUBJECT}/report.html").read_text("utf-8")
