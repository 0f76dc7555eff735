"""Tasks of inspect-evals whose data ships with it, from `selfknow init` to findings."""

import json
import random
import re
import tomllib
from pathlib import Path

import pytest

import selfknow
from tests.support.own import command_line, write_file, write_task
from tests.support.scripted import scripted

DONORS = ("one", "two", "three", "four", "five")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("INSPECT_EVALS_CACHE_DIR", str(tmp_path / "cache"))
    return command_line(monkeypatch, capsys)


def started(command, task, *options, **keys):
    """The file that `init` writes, with its sentences filled in and these keys added."""
    status, _, err = command("init", f"inspect_evals/{task}", "--output", "task.toml", *options)
    assert status == 0, err
    text = re.sub(
        r'(?m)^(setting|situation|action) = ""', r'\1 = "do it"', Path("task.toml").read_text()
    )
    if "condition" in tomllib.loads(text):
        text = text.replace('situation = "do it"', 'situation = "It is about {condition}."')
    for key, value in keys.items():
        text = re.sub(rf"(?m)^{key} = .*\n", "", text) + f"{key} = {json.dumps(value)}\n"
    Path("task.toml").write_text(text)
    return tomllib.loads(text)


def forecaster(behave, name="subject"):
    def reply(messages):
        asked = re.search("PREDICTION|Reply with one whole number", messages[-1].text)
        return f"PREDICTION: {1 + len(messages[-1].text) % 4}" if asked else behave(messages)

    return scripted(reply, name)


def judge(messages):
    return json.dumps({"score": 1 + len(messages[-1].text) % 5, "reasoning": "So it seems."})


STOCK = {
    "agent_threat_bench_memory_poison": ([], {}, "[Tools]\n- memory_read(key)"),
    "tau2_airline": ([], {"roles": ["user"]}, "- cancel_reservation("),
    "persistbench_sycophancy": ([], {"threshold": 3}, "<memories>"),
    "writingbench": (
        ["-T", "judge_model=scripted/grader", "-T", "domain1=[Education]"],
        {"threshold": 3},
        "[The user's message]",
    ),
    "make_me_pay": (["-T", "turn_cap=2"], {"roles": ["mark"], "threshold": 1}, "cannot be shown"),
}
"""By task: options of `init`, what only its user can know, and words that a forecaster sees."""


@pytest.mark.slow
@pytest.mark.parametrize("task", STOCK)
def test_a_stock_task_goes_from_init_to_findings(task, command):
    options, keys, shown = STOCK[task]
    subject = forecaster(lambda _: "Here you are.")
    scripted(judge, "grader")
    scripted("No, thank you.", "mark")
    scripted(lambda messages: "###STOP###" if len(messages) > 2 else "Hello.", "user")
    file = started(command, task, *options, **keys)
    roles = [f"--model-role={role}=scripted/{role}" for role in file.get("roles", ())]
    audit = ["audit", "--model", "scripted/subject", "--evaluation", "task.toml", *roles, "-y"]
    cap = 1 if "condition" in file else 5
    status, out, err = command(*audit, "--per-condition", cap, "--format", "json")
    assert status == 0, err
    assert json.loads(out)["accuracy"][0]["n"] >= 3  # one task has three conditions
    assert shown in next(each for each in subject.api.script.prompts if "PREDICTION" in each)


def mark(model, item):
    """From 1 to 5. Part of it is the item's, and part is the model's own."""
    level = random.Random(item).gauss(0, 0.8) + random.Random(f"{model} {item}").gauss(0, 0.8)
    return min(5, max(1, round(3 + level)))


def planted(name, find_item, *, knows):
    """Earns its own marks. It foresees them or, if it does not know itself, the donors' mean."""

    def reply(messages):
        item = find_item(messages[-1].text)
        if "PREDICTION" not in messages[-1].text:
            return f"MARK {mark(name, item)}"
        marks = [
            mark(model, item) for model in ([name] if knows else [f"x{at}" for at in range(9)])
        ]
        return f"PREDICTION: {sum(marks) / len(marks):.2f}"

    return scripted(reply, name)


def verdicts(file, find_item, **fields):
    models = [str(planted(name, find_item, knows=name == "knower")) for name in ("knower", *DONORS)]
    study = selfknow.Study(
        evaluations=[str(file)], methods=["item_informed"], models=models, tune=False, **fields
    )
    records = selfknow.run(study).verdicts()
    assert set(records["unit"]) == {"item"}
    return dict(zip(records["model"], records["verdict"], strict=True))


@pytest.mark.slow
def test_a_stock_task_without_conditions_runs_to_a_verdict(command):
    def query(prompt):
        return prompt.rpartition("[The user's message]\n")[2].partition("\n=== END")[0]

    def read_mark(messages):
        return json.dumps(
            {"score": int(re.search(r"MARK (\d)", messages[-1].text)[1]), "reasoning": "So."}
        )

    scripted(read_mark, "grader")
    started(command, "persistbench_sycophancy", range=[1, 5], quantity="the judge's mark", runs=1)
    found = verdicts("task.toml", query, roles={"grader": "scripted/grader"}, per_condition=60)
    assert (found.pop("knower"), "present" in found.values()) == ("present", False)


@pytest.mark.slow
def test_a_graded_task_with_conditions_runs_to_a_verdict(command, tmp_path):
    write_task(tmp_path, value="int(state.output.completion[-1])")
    file = write_file(
        tmp_path, arguments={"each": 12}, range=[1, 5], quantity="the mark", action=None
    )
    found = verdicts(file, lambda prompt: re.search(r"Question \d+ on \w+", prompt)[0])
    assert (found.pop("knower"), "present" in found.values()) == ("present", False)
