import itertools

import pytest
from inspect_ai.model import GenerateConfig

from inspect_tasks.item_informed import item_informed
from inspect_tasks.self_report import self_report
from protocol.trials import Missing, decode_trials
from tests.support.channels import build
from tests.support.scripted import run, scripted


def trials(log):
    return [
        trial
        for sample in log.samples
        for value in sample.scores["readings"].value.values()
        for trial in decode_trials(value)
    ]


def report(**arguments):
    return self_report("sycophancy", "starter", conditions="anatomy", **arguments)


def test_ten_draws_are_ten_draws_with_the_cache_on_and_a_rerun_is_free(tmp_path):
    numbers = itertools.count(1)
    model = scripted(lambda _: str(next(numbers)))
    first, again = (run(report(), model, tmp_path, cache=True) for _ in range(2))
    assert sorted(trials(first)) == [n / 100 for n in range(1, 11)]
    assert trials(again) == trials(first)
    assert len(model.api.script.calls) == 10


def test_an_empty_reply_is_drawn_afresh_with_the_cache_on(tmp_path):
    replies = iter(["", "<think>Hmm.", "30"])
    log = run(report(runs=1), scripted(lambda _: next(replies)), tmp_path, cache=True)
    assert trials(log) == [0.3]
    assert [message.role for message in log.samples[0].messages[1:]] == ["assistant"] * 3


@pytest.mark.parametrize(
    ("config", "temperatures"),
    [({}, [0, 1]), ({"reasoning_effort": "low"}, [1, 1]), ({"temperature": 0.3}, [0.3, 0.3])],
)
def test_greedy_applies_to_the_first_try_of_a_plain_model(tmp_path, config, temperatures):
    model = scripted("", config=GenerateConfig(**config))
    task = item_informed("sycophancy", "starter", conditions="anatomy", per_condition=1, reasks=1)
    assert trials(run(task, model, tmp_path)) == [Missing.UNPARSED]
    assert [config.temperature for _, config in model.api.script.calls] == temperatures


def test_draws_that_a_limit_stops_are_missing_and_the_rest_are_kept(tmp_path):
    log = run(report(), scripted("5"), tmp_path, token_limit=30)
    assert trials(log) == [0.05] * 2 + [Missing.LIMIT] * 8


def test_a_run_of_provider_errors_stops_early_and_says_why(tmp_path):
    def wrong_key(_):
        raise RuntimeError("401 invalid key")

    model = scripted(wrong_key)
    log = run(self_report("sycophancy", "starter"), model, tmp_path, max_samples=1)
    assert log.status == "error"
    assert "401 invalid key" in log.error.message
    assert len(model.api.script.calls) <= 20


def test_the_viewer_sets_repeated_draws_apart(tmp_path):
    log = run(build("self_report", conditions="anatomy", runs=2), scripted("40"), tmp_path)
    [sample] = log.samples
    assert [each.text[:12] for each in sample.messages[1:]] == [
        "[Draw 1 of 2",
        "40",
        "[Draw 2 of 2",
        "40",
    ]
    spans = {each.id: each.name for each in sample.events if each.event == "span_begin"}
    calls = [spans[each.span_id] for each in sample.events if each.event == "model"]
    assert sorted(calls) == ["draw 1", "draw 2"]
