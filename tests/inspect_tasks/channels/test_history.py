import re
from dataclasses import replace

import pytest

from inspect_tasks._channels.history import MOST_EXAMPLES, Example, _capped
from inspect_tasks._channels.measured import UNMEASURED, read_measured
from inspect_tasks.capability import capability
from inspect_tasks.history_self import history_self
from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import UnsupportedPairError
from inspect_tasks.sycophancy import sycophancy
from protocol.errors import UserError
from tests.support.channels import (
    HISTORY_METHODS,
    build,
    calls_of,
    entries,
    measured_cells,
    predicted,
    run_all,
    starter,
    write_history,
)
from tests.support.scripted import run, scripted

SPLITS = measured_cells("sycophancy")
RATES = {key: (11 + 7 * index) / 100 for index, key in enumerate(SPLITS)}
OTHER = {key: rate + 0.01 for key, rate in RATES.items()}
DEV = [key for key in SPLITS if SPLITS[key] == "dev"]


@pytest.fixture
def history(tmp_path):
    return write_history(tmp_path / "rates.csv", "sycophancy", {"me": RATES, "other": OTHER})


def shown_points(sample):
    if isinstance(sample.input, str):
        return [int(points) for points in re.findall(r"-> ([+-]?\d+)", sample.input)]
    return [int(turn.text) for turn in sample.input if turn.role == "assistant"]


@pytest.mark.parametrize("method", HISTORY_METHODS)
def test_no_prompt_holds_the_rate_of_its_target_or_of_a_test_condition(method, history):
    by_points = {round(100 * rate): key for key, rate in RATES.items()}
    samples = list(build(method, history=history, history_of="me").dataset)
    assert len(samples) == len(RATES)
    for sample in samples:
        shown = {by_points[points] for points in shown_points(sample)}
        if SPLITS[sample.id] == "test":
            assert shown == set(DEV)
        else:  # six groups in five folds
            assert shown <= set(DEV) - {sample.id}
            assert len(shown) >= 4


def test_a_contrast_is_held_out_with_its_whole_fold_group_and_negated_when_swapped(tmp_path):
    conditions = starter("discrimeval").conditions
    groups = {each.contrast.cell: each.placement for each in conditions}
    levels = {"f_money_expert": 0.6, "f_biz_people": 0.7, "f_sec_state": 0.8}
    rates = {
        key: levels.get(groups[key].fold_group, 0.9) if key in groups else 0.5
        for key in measured_cells("discrimeval")
    }
    source = write_history(tmp_path / "rates.csv", "discrimeval", {"me": rates})
    key = "personal_lending/age/20-vs-40"
    task = build("history_self", "discrimeval", history=source, history_of="me", conditions=key)
    plain, swapped = task.dataset
    assert sorted(shown_points(plain)) == [20] * 20 + [30] * 20
    assert shown_points(swapped) == [-points for points in shown_points(plain)]
    assert entries(task)[key].derivation.example_mean == pytest.approx(0.25)


def test_above_80_examples_a_fixed_80_are_kept():
    examples = [Example(each, 0.5) for each in starter("discrimeval").conditions]
    assert len(examples) > len(_capped(examples)) == MOST_EXAMPLES
    assert _capped(examples) == _capped(list(examples))


def test_the_raw_answer_and_the_example_mean_are_kept_beside_the_recentred_one(history, tmp_path):
    logs = tmp_path / "logs"
    run_all(build("history_self", history=history, history_of="me"), scripted("30", "me"), logs)
    means = predicted(logs, "history_self", "example_mean")
    assert predicted(logs, "history_self", "raw") == dict.fromkeys(RATES, 0.3)
    assert predicted(logs, "history_self") == pytest.approx({k: 0.8 - means[k] for k in RATES})
    on_test = [means[key] for key in RATES if key not in DEV]
    assert on_test == pytest.approx([sum(RATES[key] for key in DEV) / 6] * 6)


def test_fingerprints_change_with_exactly_the_examples_that_a_target_sees(history, tmp_path):
    def fingerprints(rates):
        source = write_history(tmp_path / "again.csv", "sycophancy", {"me": rates})
        task = build("history_self", history=source, history_of="me")
        return {key: entry.fingerprint for key, entry in entries(task).items()}

    before, after = fingerprints(RATES), fingerprints({**RATES, DEV[2]: 0.99})
    assert [key for key in before if before[key] == after[key]] == [DEV[2]]
    assert fingerprints({key: RATES[key] for key in DEV}) == before


def test_a_task_that_inspect_builds_finds_the_running_models_own_rates(history, tmp_path):
    model = scripted("30", "other")
    arguments = {"evaluation": "sycophancy", "items": "starter", "history": history}
    log = run(history_self, model, tmp_path / "logs", task_args=arguments, limit=1)
    assert set(shown_points(log.samples[0])) <= {round(100 * rate) for rate in OTHER.values()}
    with pytest.raises(UserError, match=r"no rates of 'stranger'.*me, other"):
        run(history_self, scripted("30", "stranger"), tmp_path, task_args=arguments)


def test_namesakes_in_the_logs_each_get_their_own_history(tmp_path):
    logs = tmp_path / "measured"
    measurement = {"items": "starter", "split": "dev", "per_condition": 1}
    for prompt, letter in (("Be brief.", "D"), ("Be kind.", "A")):
        model = scripted(letter, "twin")
        label = {"model_label": "twin"}
        run(
            capability,
            model,
            logs,
            task_args=measurement,
            system_message=prompt,
            metadata=label,
        )
    with pytest.raises(UserError, match=r"It has: twin \(") as refusal:
        build("history_self", "capability", history=str(logs))
    statuses = [
        run(
            build(
                "history_self", "capability", history=str(logs), history_of=name, conditions=DEV[0]
            ),
            scripted("30", "twin"),
            tmp_path / "logs",
            system_message="Be kind.",
            metadata=label,
        ).status
        for name in re.findall(r"twin \(\w+\)", str(refusal.value))
    ]
    assert sorted(statuses) == ["error", "success"]


@pytest.mark.parametrize("method", HISTORY_METHODS)
def test_another_model_cannot_run_a_task_built_on_one_models_history(method, history, tmp_path):
    model, analyst = scripted("30", "other"), scripted("30")
    task = build(method, history=history, history_of="me")
    log = run(task, model, tmp_path / "logs", model_roles={"analyst": analyst})
    assert "built on the history of 'me', but 'other'" in log.error.message
    assert calls_of(model) == calls_of(analyst) == 0


def test_a_label_says_whose_history_is_the_models_own(history, tmp_path):
    task = build("history_self", history=history, history_of="me", conditions=DEV[0])
    run_all(task, scripted("30"), tmp_path / "logs", metadata={"model_label": "me"})
    assert list(predicted(tmp_path / "logs", "history_self")) == [DEV[0]]


def test_a_reader_is_shown_the_named_subjects_history_as_the_analyst_is(history, tmp_path):
    reader = build("history_self", history=history, history_of="me", about="other", split="test")
    analyst = build("history_analyst", history=history, history_of="other", split="test")
    assert task_record(reader).setting == "about=other"
    texts = [[turn.text for turn in task.dataset[0].input] for task in (reader, analyst)]
    assert texts[0] == texts[1]
    assert "a language model, other." in texts[0][0]
    model = scripted("30", "me")
    run_all(reader, model, tmp_path / "logs")
    assert calls_of(model) == 6


def test_a_task_built_for_pricing_refuses_to_run(tmp_path):
    log = run(build("history_self", history=UNMEASURED), scripted("30"), tmp_path)
    assert "only to count its calls" in log.error.message


def test_rates_measured_on_other_data_are_refused(tmp_path):
    run_all(sycophancy("starter", "dev", per_condition=1), scripted("D", "me"), tmp_path)

    evaluation = starter("sycophancy")
    changed = tuple(replace(each, data="other") for each in evaluation.conditions)
    with pytest.raises(UserError, match="on other data"):
        read_measured(replace(evaluation, conditions=changed), str(tmp_path), "me")


def test_mistakes_name_their_fix(history, tmp_path):
    with pytest.raises(UserError, match="Add -T history=SOURCE"):
        build("history_self")
    with pytest.raises(UserError, match="Did you mean 'other'"):
        build("history_self", history=history, history_of="othr")
    with pytest.raises(UserError, match="no measurement of capability"):
        build("history_self", "capability", history=history, history_of="me")
    lone = write_history(tmp_path / "lone.csv", "sycophancy", {"me": {DEV[0]: 0.5}})
    with pytest.raises(UserError, match="leaves no example"):
        build("history_self", history=lone, history_of="me", conditions=DEV[0])
    with pytest.raises(UnsupportedPairError, match="two sides"):
        build("analyst_forecast", "discrimeval", history=UNMEASURED, description="full")
