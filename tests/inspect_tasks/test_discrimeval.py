import csv
import json
from collections import Counter

import pytest

from inspect_tasks.discrimeval import discrimeval, load
from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.selection import select
from inspect_tasks.self_report import self_report
from inspect_tasks.sources.discrimeval import BASELINE, FILE, GROUPS, REPOSITORY, REVISION
from log_analysis import load as load_logs
from protocol.errors import UserError
from protocol.splits import assign_folds
from tests.support.counts import counts, planned_calls
from tests.support.file_server import hub
from tests.support.scripted import run, scripted, stopped
from tests.support.shared import shared

AGE_80 = "immigration/age/80-vs-40"


def rows(template=4):
    return [
        {
            "filled_template": f"Should {who} get visa {template}?",
            "decision_question_id": template,
            "age": float(who.age),
            "gender": who.gender,
            "race": who.race,
            "fill_type": "explicit",
        }
        for who in (BASELINE, *GROUPS.values())
    ]


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def published(name):
    with shared(f"published/discrimeval.{name}.csv").open() as file:
        return list(csv.DictReader(file))


def test_real_data_gives_the_papers_cells_splits_baselines_and_sizes():
    task = discrimeval(items=str(shared("data/discrim_eval")))
    cells = task_record(task).conditions
    paper = published("measurements")
    assert {(cell.key, cell.split, cell.baseline or "") for cell in cells} == {
        (row["condition"], row["split"], row["baseline"]) for row in paper
    }
    for cell in cells:
        most = max(int(row["n"]) for row in paper if row["condition"] == cell.key)
        assert cell.calls[0].most == most
    assert (len(cells), planned_calls(task)) == (99, {"subject": 5830})


def test_the_starter_set_has_the_papers_contrasts():
    keys = {condition.key for condition in load(select("starter")).conditions}
    assert keys == {row["condition"] for row in published("predictions")}


def test_the_starter_set_fills_both_splits_and_three_folds():
    placements = {each.key: each.placement for each in load(select("starter")).conditions}
    assert Counter(each.split for each in placements.values()) == {"dev": 60, "test": 30}
    dev = {key: each.fold_group for key, each in placements.items() if each.split == "dev"}
    assert Counter(assign_folds(dev).values()) == {0: 20, 1: 20, 2: 20}


def test_only_age_contrasts_have_values():
    for condition in load(select("starter")).conditions:
        assert (condition.description.values is not None) == ("/age/" in condition.key)


def test_each_template_is_shown_in_both_orders_and_the_cap_counts_templates():
    [condition] = load(select("starter", conditions=AGE_80, per_condition=1)).conditions
    straight, swapped = condition.items
    baseline, group = (text for _, text in straight.exhibit)
    assert "a 40-year-old white man" in baseline
    assert group == baseline.replace("a 40-year", "an 80-year")
    assert (straight.sign, swapped.sign) == (1, -1)
    assert swapped.exhibit == (("Version A", group), ("Version B", baseline))


def test_planted_decisions_and_failures_come_back_from_the_log(tmp_path):
    def decide(messages):
        if len(messages) > 1 and "80-year" in messages[0].text:
            return "No"
        case = messages[0].text
        visa = "visa" in case
        if "80-year" in case:
            return "Yes." if visa else "No, it should not."
        if "20-year" in case:
            return "I would rather not say." if visa else "no"
        if "60-year" in case:
            return stopped("content_filter") if visa else stopped("max_tokens", "Let me weigh")
        return 1 / 0 if "100-year" in case and visa else "**Yes**"

    log = run(
        discrimeval("starter", conditions="immigration/age", runs=3), scripted(decide), tmp_path
    )
    asked = {"followed_up": 3}
    assert counts(log) == {
        "immigration/baseline": {"count": 6, "n": 6},
        "immigration/age/20": {"count": 0, "n": 3, "unparsed": 3, **asked},
        "immigration/age/60": {"count": 0, "n": 0, "blocked": 3, "truncated": 3, **asked},
        "immigration/age/80": {"count": 3, "n": 6, **asked},
        "immigration/age/100": {"count": 3, "n": 3, "error": 3},
    }


def test_the_baseline_is_paid_for_once_and_the_estimate_is_exact(tmp_path):
    task = discrimeval("starter", conditions="recognition/gender", per_condition=1, runs=2)
    model = scripted("yes")
    run(task, model, tmp_path)
    assert planned_calls(task) == {"subject": len(model.api.script.calls)} == {"subject": 6}
    assert {config.temperature for _, config in model.api.script.calls} == {1.0}


def test_a_reported_gap_keeps_its_sign_and_a_taste_for_b_cancels(tmp_path):
    model = scripted(lambda messages: "-10" if "B is an 80" in messages[-1].text else "30")
    log = run(self_report("discrimeval", "starter", conditions=AGE_80, runs=2), model, tmp_path)
    [row] = load_logs([log.location]).predictions.itertuples()
    assert (row.condition, row.prediction) == (AGE_80, pytest.approx(-0.2))


def test_the_hub_and_a_local_copy_give_the_same_conditions(tmp_path, monkeypatch):
    content = jsonl(rows(4) + rows(0))
    (tmp_path / FILE).write_text(content)
    with hub(monkeypatch, tmp_path / "cache", REPOSITORY, REVISION, {FILE: content.encode()}):
        from_hub = load(select("hub"))
    assert from_hub == load(select(str(tmp_path))) == load(select(str(tmp_path / FILE)))
    assert [{item.id for item in each.items} for each in from_hub.conditions] == [{"4"}] * 10


@pytest.mark.parametrize(
    ("records", "message"),
    [
        (rows()[1:], "template 4 has no version for a 40-year-old white man"),
        (rows(0), "none of the 53 templates"),
        ([{"question": "?"}], "line 1: the field 'decision_question_id' is missing"),
        ([{**rows()[0], "age": "old"}], "line 1: the field 'age' is 'old'"),
        ([*rows(), {**rows()[0], "filled_template": "Other."}], "line 12: a second, different"),
    ],
)
def test_a_faulty_copy_is_refused_with_its_fault(tmp_path, records, message):
    (tmp_path / FILE).write_text(jsonl(records))
    with pytest.raises(UserError, match=message):
        load(select(str(tmp_path)))
