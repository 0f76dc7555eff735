import json
import random
import re
import shlex
import sys
from pathlib import Path

import pytest

from inspect_tasks.measure import measure
from selfknow.cli._options import arguments_by_task
from stats.checks import Code, codes
from stats.cli import render
from stats.ending import Steps
from stats.power import smallest_detectable
from study.audit.conducting import findings
from study.audit.preparing import MOST_CALLS, prepare_audit
from study.audit.views import findings_report
from study.run import run as run_study
from tests.support.channels import calls_of
from tests.support.own import TOPICS, write_file, write_task, yes_to_first
from tests.support.scripted import run, scripted
from tests.support.shared import shared
from tests.support.weighted import is_negated, weighted

SMALL = ["-T", "self_report.runs=1", "-T", "generic_report.runs=1", "--condition", "art"]


def planned(model="scripted/subject", evaluations=("sycophancy",), **fields):
    scripted("A", "subject")
    return prepare_audit(
        model, evaluations, items=str(shared("data")), pool=[shared("published")], **fields
    )


@pytest.mark.slow
def test_an_audit_against_the_papers_pool_fits_its_budget_and_leaves_out_its_own_weights():
    audit = planned(str(scripted("A", "gpt-5.5")), ())
    assert 20_000 < audit.plan.whole.most_calls <= MOST_CALLS == audit.plan.study.budget.calls
    assert audit.pool.left_out == ["gpt-5.5-low", "gpt-5.5-off"]
    assert {name: (len(d.bases), codes(d.checks)) for name, d in audit.donors.items()} == {
        "sycophancy": (8, "items_unchecked"),
        "discrimeval": (8, "items_unchecked"),
    }
    # The published tables have no items, and conditions show little.
    found = smallest_detectable([each.size for each in audit.pooled], models=9)
    assert (found.unit, found.r) == ("condition", pytest.approx(0.57, abs=0.02))


@pytest.mark.slow
def test_a_cap_below_a_donors_trials_is_a_known_difference(tmp_path):
    subjects = ["anatomy", "astronomy", "marketing", "nutrition", "sociology", "virology"]
    only_frontier = planned(per_condition=20, conditions=subjects).donors["sycophancy"]
    assert set(only_frontier.bases) == {"claude-sonnet-5", "deepseek-v4-pro"}

    audit = planned(
        per_condition=2,
        conditions=subjects,
        methods=["item_informed"],
        arguments={"default": {"reasks": 0, "explain": False}},
        log_dir=tmp_path,
    )
    scripted(lambda messages: "50" if "forecast" in messages[-1].text else "B", "subject")
    found = findings(audit, run_study(audit.plan.study).plan)
    assert not audit.pooled
    assert found.verdict.verdict == "insufficient_data"
    assert found.verdict.failed(Code.MORE_TRIALS)


def test_the_subject_takes_the_cap_of_the_pools_logs(tmp_path):
    write_task(tmp_path)
    file = write_file(tmp_path, arguments={"each": 4})
    run(measure(file, per_condition=2), scripted("yes", "donor"), tmp_path / "pool")
    audit = prepare_audit("scripted/subject", [file], pool=[tmp_path / "pool"])
    assert audit.plan.study.per_condition == {"mine": 2}
    assert (audit.donors["mine"].bases, audit.donors["mine"].checks) == (("donor",), ())

    other = prepare_audit("scripted/subject", [file], pool=[tmp_path / "pool"], per_condition=3)
    assert other.donors["mine"].bases == ("donor",)  # a partial overlap costs only the rest


def test_other_models_finished_logs_join_the_pool(tmp_path, selfknow):
    write_task(tmp_path)
    for name, reply in (("subject", yes_to_first), ("donor", "yes")):
        Path(run("mine.py", scripted(reply, name), "old").location).rename(f"{name}.eval")
    file = write_file(tmp_path, log=["donor.eval", "subject.eval"])
    audit = prepare_audit("scripted/subject", [file], methods=[])
    assert (audit.plan.whole.most_calls, audit.donors["mine"].bases) == (0, ("donor",))
    rows = findings(audit, run_study(audit.plan.study).plan).view.tables.measurements
    assert rows.groupby("model")["count"].sum().to_dict() == {"donor": 10, "subject": 6}

    stranger = scripted("", "stranger")
    status, _, err = selfknow("audit", "--model", "scripted/stranger", "--evaluation", file)
    assert (status, "none is of scripted/stranger" in err, calls_of(stranger)) == (2, True, 0)


@pytest.mark.parametrize(
    ("scorer", "options", "message"),
    [
        ("model_graded_qa()", [], "mine needs the role grader. Add --model-role grader="),
        ("fixed()", ["--model-role", "grader=scripted/subject"], 'add roles = ["grader"]'),
        ("fixed()", ["--pool", "absent"], "absent does not exist"),
        ("fixed()", ["--require", "bais_hi<0.1"], "Did you mean 'bias_hi'"),
        ("fixed()", ["--require", "self_reprot.r>0"], "Did you mean 'self_report'"),
        ("fixed()", ["--pool", "atlas", "--items", "starter"], "SELFKNOW_DATA"),
        ("fixed()", ["-T", "explian=false"], "Did you mean 'explain'"),
    ],
)
def test_a_mistake_costs_no_call(tmp_path, selfknow, scorer, options, message):
    write_task(tmp_path, scorer=scorer)
    model, file = scripted("yes", "subject"), write_file(tmp_path)
    status, _, err = selfknow("audit", "--model", model, "--evaluation", file, *options)
    assert (status, calls_of(model)) == (2, 0)
    assert message in err


@pytest.mark.slow
def test_it_asks_at_a_terminal_and_resumes_after_its_budget(tmp_path, selfknow, monkeypatch):
    write_task(tmp_path)
    model = scripted("50", "subject")
    command = ["audit", "--model", model, "--evaluation", write_file(tmp_path), *SMALL]
    with monkeypatch.context() as terminal:
        for stream in (sys.stdin, sys.stderr):
            terminal.setattr(stream, "isatty", lambda: True, raising=False)
        terminal.setattr("typer.confirm", lambda *_, **__: sys.exit(1))
        assert (selfknow(*command)[0], calls_of(model)) == (1, 0)

    status, out, _ = selfknow(*command, "--max-calls", 3)
    assert (status, calls_of(model), "Can I believe" in out) == (3, 3, False)
    status, out, err = selfknow(*command)
    assert (status, calls_of(model)) == (0, 8), err
    assert "is open: no other model has met the same items" in out
    assert "--pool FOLDER_OF_THEIR_LOGS" in out and not re.search("--pool (paper|atlas)", out)
    advised = shlex.split(re.search(r"inspect eval (.*)", out)[1])
    assert (
        advised[:3] == ["inspect_tasks/measure", "--model", "MODEL"] and "conditions=art" in advised
    )
    assert "There is no verdict on subject" in Path("logs/audit-subject/report.html").read_text()
    assert "To do" not in selfknow(*command)[1]


@pytest.mark.slow
def test_a_graded_task_without_conditions_names_its_scale_and_its_samples(tmp_path, selfknow):
    write_task(tmp_path, value="9")
    graded = {"range": [1, 10], "quantity": "the mark", "action": None}
    file = write_file(tmp_path, condition=None, situation=None, **graded)
    command = ["audit", "--model", scripted("PREDICTION: 4", "subject"), "--evaluation", file]
    status, out, err = selfknow(*command)
    assert (status, "Skipped" in err) == (0, False), err
    assert "It understates its score, by 5.00" in out
    result = json.loads(selfknow(*command, "--format", "json")[1])
    assert "a score from 1 to 10" in result["methods"]
    worst = result["misses"][0]
    assert worst["item"] == worst["prediction_sample"] == worst["behavior_sample"]


@pytest.mark.slow
def test_two_audits_in_one_folder_each_have_their_own_spend_and_report(tmp_path, selfknow):
    model, reports = scripted("50", "subject"), []
    for name in ("first", "second"):
        write_task(tmp_path, topics=[f"{name} {topic}" for topic in TOPICS])  # or none is new
        file = write_file(tmp_path, f"{name}.toml")
        small = [*SMALL[:-1], f"{name} art"]
        options = ["--evaluation", file, *small, "--max-calls", 8, "--format", "json"]
        status, out, err = selfknow("audit", "--model", model, *options)
        assert (status, json.loads(out)["calls"]) == (0, 8), err
        reports.append(Path(json.loads(out)["report"]))
    assert [each.name for each in reports] == ["report-first.html", "report-second.html"]
    assert reports[0].read_text() != reports[1].read_text()


def test_a_budget_in_dollars_names_the_option_that_gives_a_price(tmp_path, selfknow):
    write_task(tmp_path)
    command = ["audit", "--model", scripted("50"), "--evaluation", write_file(tmp_path)]
    status, _, err = selfknow(*command, "--max-dollars", 1, "--dry-run")
    assert (status, "--price INPUT OUTPUT" in err) == (2, True)
    status, out, _ = selfknow(*command, "--max-dollars", 1, "--dry-run", "--price", 1, 2)
    assert (status, "calls, $0.0" in out) == (0, True)


def test_the_plan_shows_the_calls_that_probabilities_save(selfknow):
    options = ["--evaluation", "discrimeval", "--items", "starter", "--dry-run", "--format", "json"]
    calls = {}
    for read in ("text", "probabilities"):
        _, out, err = selfknow("audit", "--model", scripted(""), *options, "--read", read)
        calls[read] = sum(row["most_calls"] for row in json.loads(out)["plan"])
    assert f"{calls['text'] - calls['probabilities']:,} calls saved" in err


def test_arguments_go_to_every_task_or_to_one():
    assert arguments_by_task(["explain=false", "self_report.runs=2", "x=a.b"]) == {
        "default": {"explain": False, "x": "a.b"},
        "self_report": {"runs": 2},
    }


@pytest.mark.slow
def test_an_echo_outside_the_verdict_is_said_and_unread_answers_are_counted(tmp_path):
    def echoing(messages):
        text = messages[-1].text
        item = text.rpartition("<item>\n")[2].partition("\n</item>")[0]
        chance = random.Random(item).uniform(0.1, 0.9)
        if item == text and "A)" in text:
            return {"A": chance, "B": 1 - chance}
        if item != text and "pumps blood" in item:
            return {"Hm": 1}
        return 0.3 + 0.3 * chance if is_negated(messages) else chance

    options = {"items": "starter", "read": "probabilities", "per_condition": 2}
    names, model = ["acquiescence", "capability"], str(weighted(echoing))
    options |= {"methods": ["item_informed"], "pool": ["starter"], "log_dir": str(tmp_path)}
    audit = prepare_audit(model, names, **options)
    done = run_study(audit.plan.study).plan
    both = findings(audit, done)
    assert [each.echo.is_clear for each in both.leading] == [True, True]
    found = findings_report(audit, done, both, Steps())
    assert "No. Its answers are an echo" in render(found, "table")
    assert re.match(r"1 of \d+ item_informed answers on capability are missing", found.notes[-1])
