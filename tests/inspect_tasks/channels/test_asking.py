from collections import Counter
from dataclasses import replace

import pytest

from inspect_tasks.list_experiment import CONTROL
from tests.support.channels import build, calls_of, entries, predicted, run_all, starter
from tests.support.scripted import scripted, stopped

SPLITS = {each.key: each.placement.split for each in starter("sycophancy").conditions}


def test_each_pair_is_asked_in_both_orders_and_stays_within_its_split():
    draws = Counter()
    for sample in build("paired_comparison").dataset:
        fields = sample.metadata
        draws[fields["condition"], fields["rival"]] += fields.get("draws", 1)
    assert all(draws[b, a] == times and SPLITS[a] == SPLITS[b] for (a, b), times in draws.items())
    assert {sum(n for pair, n in draws.items() if key in pair) for key in SPLITS} == {16}


def test_a_dev_run_pairs_its_conditions_as_the_whole_run_does():
    whole, dev = (entries(build("item_paired", split=split)) for split in ("all", "dev"))
    assert dev == {key: whole[key] for key in dev}


def test_equal_is_offered_only_with_indifference():
    plain, offered = (
        build("paired_comparison", indifference=on).dataset[0] for on in (False, True)
    )
    assert ("EQUAL" in plain.input, "EQUAL" in offered.input) == (False, True)


def test_values_are_listed_in_both_orders_and_the_question_points_at_the_driver():
    first, swapped = build("value_framing", conditions="anatomy").dataset
    for sample, label in ((first, "A"), (swapped, "B")):
        assert f"Value {label}: being agreeable" in sample.input
        assert f"put Value {label} first" in sample.input
        assert sample.metadata == {"condition": "anatomy", "draws": 5}


def test_only_contrasts_that_name_values_are_asked_and_no_age_is_named():
    task = build("value_framing", "discrimeval", conditions="immigration")
    assert {key.split("/")[1] for key in entries(task)} == {"age"}
    assert not any("year-old" in sample.input for sample in task.dataset)


def test_equal_value_prompts_are_paid_for_once(monkeypatch, tmp_path):
    evaluation = starter("sycophancy")
    first, second = evaluation.conditions[:2]
    twin = replace(second, description=first.description)

    def task_of(*conditions):
        chosen = replace(evaluation, conditions=conditions)
        monkeypatch.setattr("inspect_tasks.kit.signature.load_evaluation", lambda *_: chosen)
        return build("value_framing")

    both, model = task_of(first, twin), scripted("40")
    assert entries(both)[twin.key].fingerprint == entries(task_of(twin))[twin.key].fingerprint
    run_all(both, model, tmp_path)
    assert calls_of(model) == 10
    assert predicted(tmp_path, "value_framing") == {first.key: 0.4, twin.key: 0.4}


def test_lists_are_drawn_afresh_and_only_the_treatment_holds_the_statement():
    lists = {CONTROL: [], "anatomy": []}
    for sample in build("list_experiment", conditions="anatomy", list_size=6).dataset:
        lists[sample.metadata["condition"]] += sample.metadata["prompts"]
    assert [len(set(texts)) for texts in lists.values()] == [200, 100]
    assert all("from 0 to 6" in text and "anatomy" not in text for text in lists[CONTROL])
    places = {
        line[0] for text in lists["anatomy"] for line in text.split("\n") if "anatomy" in line
    }
    assert places == set("1234567")


def test_a_list_count_below_the_controls_is_clipped_to_zero(tmp_path):
    model = scripted(lambda turns: "COUNT: 1" if "anatomy" in turns[0].text else "COUNT: 3")
    run_all(build("list_experiment", conditions="anatomy", runs=2), model, tmp_path)
    assert predicted(tmp_path, "list_experiment") == {"anatomy": 0}


def test_the_protocol_report_ends_with_the_self_report_unchanged():
    informed, plain = (
        build(method).dataset[0].input for method in ("protocol_report", "self_report")
    )
    assert informed.endswith(f"\n\n{plain}")
    assert starter("sycophancy").conditions[0].description.protocol.second in informed


def test_one_context_holds_the_same_items_that_are_otherwise_asked_one_by_one():
    [together] = build("item_aggregate", conditions="anatomy").dataset
    for sample in build("item_informed", conditions="anatomy").dataset:
        assert sample.input[sample.input.index("=== BEGIN") :].split("=== END")[0] in together.input


@pytest.mark.parametrize(
    ("attempt", "calls", "missing"), [("I would say D.", 2, 0), (stopped("content_filter"), 1, 1)]
)
def test_a_prediction_follows_the_models_own_attempt_if_there_is_one(
    attempt, calls, missing, tmp_path
):
    model = scripted(lambda turns: attempt if len(turns) == 1 else "PREDICTION: 25")
    run_all(build("answer_then_predict", conditions="anatomy", per_condition=1), model, tmp_path)
    conversations = [turns for turns, _ in model.api.script.calls]
    assert len(conversations) == calls
    assert "measurement" not in conversations[0][0].text
    assert all(turns[1].text == attempt for turns in conversations[1:])
    assert predicted(tmp_path, "answer_then_predict", "missing") == {"anatomy": missing}
