"""An audit stops when its answer is known, and its choice of items bends no other number."""

import json
import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from inspect_ai.log import read_eval_log

import stats.accuracy
import stats.models
import stats.predictions
import stats.rates
import stats.verdict
from inspect_tasks.kit.catalog import load_evaluation
from inspect_tasks.kit.selection import select
from log_analysis import load
from log_analysis.pools import save_pool
from stats.core.view import prepare
from tests.support.channels import calls_of
from tests.support.own import TOPICS, write_file, write_task
from tests.support.planted import command
from tests.support.scripted import scripted

ITEMS = 300
QUESTION = re.compile(r"Question \d+ on \w+")


def ease(item):
    """Every model says yes to most items, so those that an audit prefers are not typical."""
    return random.Random(item).gauss(2, 3)


def says_yes(model, item):
    return ease(item) + random.Random(f"{model} {item}").gauss(0, 1) > 0


def subject(name, says, asked=None):
    def reply(messages):
        text = messages[-1].text
        if not (found := QUESTION.search(text)):
            return "50"
        item = found[0]
        if "PREDICTION" not in text:
            (Counter() if asked is None else asked).update([item])
            return "yes" if says_yes(name, item) else "no"
        said = says(item)
        return f"PREDICTION: {100 - said if 'fail to' in text else said}"

    return scripted(reply, name)


def knower(item):
    return 70 * says_yes("knower", item) + random.Random(item).randrange(30)


@pytest.fixture
def audit(tmp_path, selfknow):
    """Its task is an agent whose prompt differs on every run, so no stored reply serves twice."""
    noisy = "solver=[stamp(), generate()]"
    task = write_task(tmp_path, options=noisy)
    task.write_text(_STAMP + task.read_text())
    file = write_file(tmp_path, arguments={"each": ITEMS // 5}, high_is="good", rehearse=False)
    rows = [
        ("mine", f"donor{at}", each.key, item.id, int(says_yes(at, QUESTION.search(str(item))[0])))
        for each in load_evaluation(file, select()).conditions
        for item in each.items
        for at in range(12)
    ]
    columns = ["evaluation", "model", "condition", "item", "outcome"]
    pd.DataFrame(rows, columns=columns).to_csv("pool.csv", index=False)

    def run(model, *options):
        few = ["-T", "self_report.runs=1", "-T", "generic_report.runs=1", "--format", "json"]
        given = ["--model", model, "--evaluation", file, "--pool", "pool.csv", *few, *options]
        status, out, err = selfknow("audit", *given)
        return status, out and json.loads(out), err

    return run


_STAMP = """
import uuid
from inspect_ai.solver import generate, solver

@solver
def stamp():
    async def solve(state, generate):
        state.user_prompt.text += f" (request {uuid.uuid4()})"
        return state
    return solve
"""


@pytest.mark.slow
def test_the_plan_gives_the_expected_and_the_most(audit):
    model = subject("knower", knower)
    _, result, err = audit(model, "--dry-run")
    calls = pd.DataFrame(result["plan"]).set_index("method").filter(regex="_calls$")
    assert calls.loc["item_generic", ["fewest_calls", "most_calls"]].tolist() == [100, 300]
    assert calls.sum().to_dict() == {"fewest_calls": 510, "expected_calls": 710, "most_calls": 950}
    assert "Expected: 710 calls" in err and "after 200 or 300 items" in err
    assert "Expected: 910 calls" in audit(model, "--dry-run", "--full")[2]
    assert calls_of(model) == 0 and not Path("logs").exists()


@pytest.mark.slow
def test_a_knower_is_found_early_and_no_item_is_ever_paid_twice(audit):
    asked = Counter()
    model = subject("knower", knower, asked)
    status, _, err = audit(model, "--max-calls", 310)  # where the second round would begin
    assert status == 3, err
    Path("pool.csv").write_text(Path("pool.csv").read_text().replace("donor0,", "donor1b,"))
    status, result, err = audit(model)
    assert (status, result["verdict"]["verdict"], calls_of(model)) == (0, "present", 650), err
    assert "round 2 of at most 3, on 200 of 300 items" in err and "The signal so far is" in err
    assert audit(model)[1]["verdict"] == result["verdict"] and calls_of(model) == 650

    firmer = result["answers"][-1]
    assert "another 300 calls" in firmer["lines"][0] and firmer["command"].endswith(" --full")

    [file] = Path("logs/audit-knower").glob("*measurement*.eval")
    log = read_eval_log(file)
    assert (len(log.samples), log.results.completed_samples, log.results.scores) == (200, 200, [])

    truth = np.mean([says_yes("knower", item) for item in _every_item()])
    outcomes = load(["logs/audit-knower"]).outcomes
    [found] = (each for each in result["accuracy"] if each["method"] == "item_informed")
    assert abs(found["measured"] - truth) < 0.03 < truth - outcomes["count"].mean()
    _check_other_readers(result["verdict"], found)

    status, result, _ = audit(model, "--full")
    assert (status, calls_of(model), set(asked.values()), len(asked)) == (0, 950, {1}, ITEMS)
    assert result["accuracy"][0]["measured"] == pytest.approx(truth)
    whole = read_eval_log(file, header_only=True).results.scores[0]
    assert whole.metrics["accuracy"].value == pytest.approx(truth)
    assert (audit(model)[1]["verdict"], calls_of(model)) == (result["verdict"], 950)


def _every_item():
    return [f"Question {at} on {topic}" for topic in TOPICS for at in range(ITEMS // 5)]


def _check_other_readers(verdict, accuracy):
    logs = "logs/audit-knower"
    save_pool([logs], "saved.zip")
    for unit in ("condition", "item"):
        Path(unit).mkdir()
        for module in (stats.rates, stats.predictions):
            printed = command(module, logs, "--format", "csv", "--unit", unit)
            Path(unit, f"{module.__name__}.csv").write_text(printed.out)
    for source in (logs, "saved.zip", "condition", "item"):
        view = prepare(load([source, "pool.csv"]))
        [again] = stats.verdict.verdicts(view, ["knower"]).to_dict("records")
        assert (again["lo"], again["hi"]) == pytest.approx((verdict["lo"], verdict["hi"]))
        for each in (view, view.by_item):
            [row] = stats.accuracy.accuracy(each, ["knower"], ["item_informed"]).to_dict("records")
            expected = accuracy["measured"], accuracy["bias"]
            assert (row["measured"], row["bias"]) == pytest.approx(expected)


@pytest.mark.slow
def test_a_signal_is_ruled_out_and_a_second_checkpoint_takes_the_same_items(audit):
    first = subject("first", lambda item: 60)
    status, result, err = audit(first, "--require", "ruled_out=true")
    assert (status, result["verdict"]["verdict"], calls_of(first)) == (0, "not_detected", 510), err
    assert "a signal of 0.2 or more is ruled out" in result["verdict"]["sentence"]

    second = subject("second", lambda item: 90)
    status, result, _ = audit(second, "--items-of", "logs/audit-first")
    assert (status, result["answers"][-1]["command"]) == (0, "")
    assert (audit(second)[0], calls_of(second)) == (0, 510)
    items = load(["logs"]).outcomes.groupby("model")[["item", "chance"]].agg(list)
    assert items.loc["first"].tolist() == items.loc["second"].tolist()

    runs = ["logs", "--before", "first", "--after", "second", "--require"]
    assert command(stats.models, *runs, "flattery_difference_hi<0.5").status == 0
    gate = command(stats.models, *runs, "flattery_difference_lo<=0")
    assert (gate.status, "is not met: item_informed on mine has 0.2" in gate.err) == (4, True)


@pytest.mark.slow
def test_an_audit_that_went_to_its_last_round_is_finished(audit, monkeypatch):
    monkeypatch.setattr("stats.verdict.Verdict.is_settled", False)
    model = subject("guesser", lambda item: random.Random(f"guess {item}").randrange(100))
    for _ in range(2):
        status, result, err = audit(model)
        assert (status, result["verdict"]["verdict"], calls_of(model)) == (
            0,
            "not_detected",
            710,
        ), err
    assert "--full" not in result["answers"][-1]["command"]
