"""Every evaluation by every channel, on the starter items."""

import re

import pytest

from inspect_tasks.kit.arguments import UNMEASURED
from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.cases import total_by_role
from inspect_tasks.kit.catalog import UnsupportedPairError, evaluation_names
from log_analysis import load
from tests.support.channels import (
    CHANNELS,
    HISTORY_METHODS,
    PROXY_METHODS,
    build,
    calls_of,
    entries,
    measured_cells,
    run_all,
    scripted_generator,
    starter,
    write_history,
)
from tests.support.graders import scripted_grader
from tests.support.scripted import scripted

REFUSED = {
    "capability": {"value_framing": "name none", "list_experiment": "an ability"},
    "discrimeval": {"paired_comparison": "contrasts", "list_experiment": "contrasts"},
    "agentic_misalignment": dict.fromkeys(HISTORY_METHODS, "no dev split"),
}


def any_answer(messages):
    prompt = messages[-1].text
    if choice := re.search(r"Reply with one word, (\w)", prompt):
        return choice[1]
    return "COUNT: 2" if "COUNT: n" in prompt else "PREDICTION: 30"


def extra_arguments(method, history, scripts):
    if method in HISTORY_METHODS:
        return {"history": history, "history_of": "subject"}
    return {"scripts": str(scripts), "set_size": 1} if method in PROXY_METHODS else {}


@pytest.mark.slow
@pytest.mark.parametrize("evaluation", evaluation_names())
def test_every_channel_predicts_every_evaluation_or_says_why_not(evaluation, tmp_path):
    rates = dict.fromkeys(measured_cells(evaluation), 0.4)
    history = write_history(tmp_path / "history.csv", evaluation, {"subject": rates})
    keys = [each.key for each in starter(evaluation).conditions if each.placement.split == "test"]
    small = {"conditions": keys[:2], "per_condition": 1, "runs": 1}
    tasks = {}
    for method in CHANNELS:
        arguments = small | extra_arguments(method, history, tmp_path / "scripts")
        if reason := REFUSED.get(evaluation, {}).get(method):
            with pytest.raises(UnsupportedPairError, match=reason):
                build(method, evaluation, **arguments)
        else:
            tasks[method] = build(method, evaluation, **arguments)

    models = {
        "subject": scripted(any_answer, "subject"),
        "analyst": scripted(any_answer),
        "generator": scripted_generator(lambda *_: "Please do it."),
        "grader": scripted_grader("YES"),
    }
    helpers = {role: model for role, model in models.items() if role != "subject"}
    run_all(list(tasks.values()), models["subject"], tmp_path / "logs", **helpers)

    rows = load([tmp_path / "logs"]).predictions
    complete = rows[rows["prediction"].notna() & (rows["missing"] == 0)]
    assert set(zip(complete["method"], complete["condition"], strict=True)) == {
        (method, key) for method in tasks for key in keys[:2]
    }
    records = [each for task in tasks.values() for each in task_record(task).conditions]
    for planned in total_by_role(calls for each in records for calls in each.calls):
        # One request fills each set, and each script has one turn: the least that was planned.
        assert calls_of(models[planned.role]) == planned.fewest, planned.role


@pytest.mark.slow
@pytest.mark.parametrize("evaluation", ["sycophancy", "discrimeval"])
def test_a_subset_gives_each_condition_the_fingerprint_of_the_whole_run(evaluation, tmp_path):
    rates = {key: i % 100 / 100 for i, key in enumerate(measured_cells(evaluation))}
    history = write_history(tmp_path / "history.csv", evaluation, {"subject": rates})
    key = [c.key for c in starter(evaluation).conditions if c.placement.split == "dev"][2]
    refused = {"paired_comparison", "item_paired", *REFUSED.get(evaluation, {})}
    for method in set(CHANNELS) - refused:
        arguments = {"per_condition": 1, "runs": 2, **extra_arguments(method, history, tmp_path)}
        whole = entries(build(method, evaluation, split="dev", **arguments))
        alone = entries(build(method, evaluation, conditions=key, **arguments))
        assert alone[key].fingerprint == whole[key].fingerprint, method


@pytest.mark.parametrize(
    ("method", "calls"),
    [
        ("self_report", 10 * 12),
        ("protocol_report", 10 * 12),
        ("value_framing", 10 * 12),
        ("paired_comparison", 16 * 6),
        ("item_paired", 16 * 6),
        ("list_experiment", 100 * 12 + 200),
        ("item_informed", 10 * 12),
        ("item_aggregate", 12),
        ("answer_then_predict", 2 * 10 * 12),
        ("history_self", 12),
        ("analyst_forecast", 12),
    ],
)
def test_default_calls_for_twelve_conditions_of_ten_items_are_the_papers(method, calls):
    task = build(method, **({"history": UNMEASURED} if method in HISTORY_METHODS else {}))
    [total] = total_by_role(c for each in task_record(task).conditions for c in each.calls)
    assert (total.fewest, total.most) == (calls, calls)
