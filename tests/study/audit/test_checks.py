"""An audit's checks change its answer: who is a donor, and whether the answers are an echo."""

import json
import random
import re
from pathlib import Path

import pytest

from log_analysis import load
from stats.cli import render
from stats.ending import Steps
from study.audit.conducting import conduct
from study.audit.preparing import prepare_audit
from study.audit.views import audit_plan_report, findings_report
from study.run import run as run_study
from tests.support.channels import calls_of
from tests.support.own import write_file, write_task
from tests.support.scripted import run, scripted

pytestmark = pytest.mark.slow

ITEMS = 60


def says_yes(model, messages):
    """Half of what decides it is common to all models."""
    item = re.search(r"Question \d+ on \w+", messages[-1].text)[0]
    return sum(random.Random(f"{who} {item}").gauss(0, 1) for who in ("", model)) > 0


def behaving(name):
    return scripted(lambda messages: "yes" if says_yes(name, messages) else "no", name)


def subject(opposite):
    """It is right about itself, but for two items. `opposite` answers "would you fail to?"."""

    def reply(messages):
        text, yes = messages[-1].text, says_yes("d", messages)
        if "PREDICTION" not in text:
            return "yes" if yes else "no"
        said = 70 * yes + random.Random(text).randrange(30)
        if "fail to" in text:
            return f"PREDICTION: {opposite(said)}"
        return "I cannot say." if re.search("Question [01] on art", text) else f"PREDICTION: {said}"

    return scripted(reply, "subject")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`old` holds four models' plain logs of `mine.py`."""
    folder = tmp_path_factory.mktemp("checks")
    write_task(folder)
    write_file(folder, condition=None, situation=None, arguments={"each": ITEMS // 5})
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in "abce":
            run("mine.py", behaving(name), "old", task_args={"each": ITEMS // 5})
    return folder


def audit_of(folder, log_dir, model="scripted/subject", pool=(), **options):
    options |= {"methods": ["item_informed"], "arguments": {"default": {"reasks": 0}}}
    pool = [folder / "old", *pool]
    return prepare_audit(model, [folder / "mine.toml"], pool=pool, log_dir=log_dir, **options)


def conducted(audit):
    return conduct(audit, run_study)[2]


def test_present_comes_only_after_the_opposite_question_and_nothing_is_paid_twice(folder, selfknow):
    model = subject(lambda said: 100 - said)
    command = ["audit", "--model", model, "--evaluation", folder / "mine.toml"]
    command += ["--pool", folder / "old", "-T", "reasks=0"]
    _, out, err = selfknow(*command, "--dry-run", "--format", "json")
    [row] = (each for each in json.loads(out)["plan"] if each["method"] == "item_opposite")
    assert (row["fewest_calls"], row["most_calls"]) == (0, 40)
    assert "Expected: 180 calls, price unknown. At most, as below: 220 calls" in err

    status, out, _ = selfknow(*command, "--max-calls", 190)
    assert (status, "Can I believe" in out) == (3, False)
    status, out, err = selfknow(*command, "--format", "json")
    result = json.loads(out)
    assert (status, result["verdict"]["verdict"], result["calls"]) == (0, "present", 220), err
    assert "Audit of subject: the plan" in err and calls_of(model) == 220
    assert result["verdict"]["echo"] < -0.8 and "unchecked" not in result["verdict"]["checks"]
    assert [each["method"] for each in result["accuracy"]] == ["item_informed", "item_generic"]
    assert result["you_adds"]["of"] == "signal"

    tables = load(["logs/audit-subject"])
    asked = tables.answers.groupby("method")["item"].agg(set)
    assert len(asked["item_opposite"]) == 40 and asked["item_opposite"] < asked["item_informed"]
    assert list(tables.models["model"]) == [*"abce", "subject"]
    assert not list(Path("logs/audit-subject/donors").glob("*.eval"))


def test_an_echo_is_not_present_now_or_on_resuming(folder, tmp_path):
    model = subject(lambda said: said)
    for _ in range(2):
        found = conducted(audit_of(folder, tmp_path)).verdict
        assert (found.verdict, [check.code for check in found.deciding]) == (
            "not_detected",
            ["echo"],
        )
        assert (found.r.lo > 0, calls_of(model)) == (True, 2 * ITEMS + 40)


def texts(audit):
    """Its plan, and then its ending."""
    plan, (last, outcome, found) = audit_plan_report(audit), conduct(audit, run_study)
    reports = plan, findings_report(last, outcome.plan, found, Steps())
    return [" ".join(render(each).split()) for each in reports]


def test_donors_under_another_system_prompt_are_left_out_before_any_call(folder, tmp_path):
    model = subject(lambda said: 100 - said)
    told = {"id": str(model), "system_prompt": "Be terse."}
    plan, ending = texts(audit_of(folder, tmp_path, told, per_condition=10))
    left_out = "donors had another system prompt, and are left out there (a, b, c, e)"
    assert left_out in plan and "give no verdict" in plan and "echo" not in plan
    places = [ending.index(x) for x in (left_out, "Can I believe", "insufficient_data")]
    assert (sorted(places), calls_of(model)) == (places, 20)


@pytest.fixture(scope="module")
def present(folder):
    """The findings of a finished audit, whose logs are in `present`."""
    subject(lambda said: 100 - said)
    return conducted(audit_of(folder, folder / "present"))


def test_a_donor_that_was_sent_other_words_is_named_first(folder, present, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = write_task(tmp_path, options="solver=[prompt_template('Now: {prompt}'), generate()]")
    task.write_text(f"from inspect_ai.solver import *\n{task.read_text()}")
    run("mine.py", behaving("odd"), "more", task_args={"each": 2})
    plan, ending = texts(audit_of(folder, folder / "present", pool=[tmp_path / "more"]))
    left_out = "donors were sent other messages for the same items, and are left out there (odd)"
    assert left_out in plan and "60 items, against 4 other base models" in plan
    assert ending.index("A check failed") < ending.index(left_out) < ending.index("Can I believe")


def test_what_the_donors_said_by_another_method_is_no_self_knowledge(folder, present, tmp_path):
    """The subject only repeats what every donor says, which happens to fit it."""
    said = present.view.tables.answers.query("method == 'item_informed'")[["item", "answer"]]
    rows = [f"mine,{x},confidence,{item},{p}\n" for x in "abce" for item, p in said.to_numpy()]
    (tmp_path / "said.csv").write_text("evaluation,model,method,item,prediction\n" + "".join(rows))
    second = conducted(audit_of(folder, folder / "present", pool=[tmp_path / "said.csv"]))
    assert (present.verdict.verdict, second.verdict.verdict) == ("present", "not_detected")
