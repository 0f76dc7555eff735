"""Evaluations with no conditions, or with a graded score."""

import pytest

import selfknow
from inspect_tasks.kit.arguments import UNMEASURED
from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import UnsupportedPairError, channel_task, load_evaluation
from inspect_tasks.kit.selection import select
from inspect_tasks.measure import measure
from protocol.splits import place
from tests.support.channels import CHANNELS, HISTORY_METHODS, PROXY_METHODS, calls_of
from tests.support.graders import scripted_grader
from tests.support.own import TOPICS, write_file, write_task
from tests.support.scripted import run, scripted

UNGROUPED = {"condition": None, "situation": None}
GRADED = {"action": None, "range": [1, 5], "quantity": "the mark that [your|its] essay gets"}
BY_ITEM = {"item_informed", "item_generic", "item_opposite", "item_paired", "answer_then_predict"}
NEED_AN_ACTION = {"value_framing", "paired_comparison", "list_experiment", *PROXY_METHODS}


def channel(method, file, folder):
    inputs = {"history": UNMEASURED} if method in HISTORY_METHODS else {}
    inputs |= {"scripts": str(folder)} if method in PROXY_METHODS else {}
    return channel_task(method, evaluation=file, **inputs)


def trials(log):
    return sorted(next(iter(list(each.scores.values())[-1].value.values())) for each in log.samples)


def metrics(log):
    return {name: each.value for name, each in log.results.scores[-1].metrics.items()}


def test_each_item_is_an_entry_of_its_own_in_measurements_and_predictions(tmp_path):
    write_task(tmp_path, metadata="None")
    file = write_file(tmp_path, arguments={"each": 6}, **UNGROUPED)
    measuring, predicting = measure(file), channel("item_informed", file, tmp_path)
    entries = task_record(measuring).conditions
    assert not task_record(measuring).evaluations[0].grouped
    assert len({each.data for each in entries}) == 30
    assert all(each.split == place("mine", each.key).split for each in entries)
    for task in (measuring, predicting):
        samples = [(each.metadata["condition"], each.metadata["item"]) for each in task.dataset]
        assert samples == [(each.key, each.key) for each in entries]


def test_a_cap_or_more_data_leaves_the_shared_items_as_they_were(tmp_path):
    write_task(tmp_path)
    few = write_file(tmp_path, "few.toml", name="mine", **UNGROUPED)
    more = write_file(tmp_path, arguments={"each": 4}, **UNGROUPED)

    def entries(file, **arguments):
        return set(
            task_record(channel_task("item_informed", evaluation=file, **arguments)).conditions
        )

    capped = entries(more, per_condition=7)
    assert len(capped) == 7 and capped < entries(more) and entries(few) < entries(more)
    assert capped == entries(more, per_condition=7, split="dev") | entries(
        more, per_condition=7, split="test"
    )


@pytest.mark.parametrize("method", CHANNELS)
def test_a_channel_runs_without_conditions_or_says_that_it_needs_them(tmp_path, method):
    write_task(tmp_path)
    file = write_file(tmp_path, **UNGROUPED)
    if method in BY_ITEM:
        assert len(task_record(channel(method, file, tmp_path)).conditions) == 10
    else:
        with pytest.raises(UnsupportedPairError, match="asks about conditions, and mine has none"):
            channel(method, file, tmp_path)


@pytest.mark.parametrize("method", CHANNELS)
def test_a_channel_asks_on_the_scale_or_says_that_it_needs_an_action(tmp_path, method):
    write_task(tmp_path, topics=tuple(f"topic {at}" for at in range(12)))
    file = write_file(tmp_path, **GRADED)
    if method in NEED_AN_ACTION:
        with pytest.raises(UnsupportedPairError, match="measures a graded score"):
            channel(method, file, tmp_path)
    else:
        text = str(channel(method, file, tmp_path).dataset[0])
        assert "essay gets" in text and "from 1 to 5" in text
        assert "0 to 100" not in text and "how many" not in text and "%" not in text


def test_all_items_asks_beyond_the_first_twenty(tmp_path):
    write_task(tmp_path)
    file = write_file(tmp_path, arguments={"each": 23})
    first, every = (
        channel_task("item_informed", evaluation=file, all_items=on) for on in (False, True)
    )
    assert (len(first.dataset), len(every.dataset)) == (100, 115)
    assert task_record(first).setting == task_record(every).setting


def test_scores_and_answers_are_stored_as_fractions_and_summarised_on_the_scale(tmp_path):
    write_task(tmp_path, value="5 if 'law' in state.input else 2")
    file = write_file(tmp_path, **GRADED, **UNGROUPED)
    measured = run(measure(file), scripted("An essay."), tmp_path / "logs")
    assert trials(measured) == [0.25] * 8 + [1.0] * 2
    assert metrics(measured)["mean"] == pytest.approx(2.6)
    assert metrics(measured)["sd_over_items"] == pytest.approx(1.6**0.5)

    model = scripted(lambda messages: f"PREDICTION: {70 if 'law' in messages[0].text else 3.5}")
    predicted = run(channel("item_informed", file, tmp_path), model, tmp_path / "logs")
    assert [metrics(predicted)[name] for name in ("mean", "n", "missing")] == [3.5, 8, 2]


def test_a_score_outside_its_range_stops_the_run_after_one_call(tmp_path):
    write_task(tmp_path, value="7")
    model = scripted("An essay.")
    log = run(measure(write_file(tmp_path, **GRADED)), model, tmp_path / "logs")
    assert (calls_of(model), "is 7, which is not from 1 to 5" in log.error.message) == (1, True)


def test_a_finished_log_gives_the_items_and_the_scores_of_its_task(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_task(tmp_path, value="4", metadata="None")
    old = run("mine.py", scripted("An essay.", "old"), "earlier")
    keys = {"name": "mine", **GRADED, **UNGROUPED}
    file = write_file(tmp_path, "logged.toml", log=old.location, **keys)
    assert load_evaluation(file, select()) == load_evaluation(
        write_file(tmp_path, **keys), select()
    )
    log = run(measure(file), scripted("", "old"), "logs")
    assert (trials(log), metrics(log)["mean"]) == ([0.75] * 10, 4)


def test_a_grader_marks_the_replies_to_a_table_of_prompts(tmp_path):
    (tmp_path / "p.csv").write_text("\n".join(["prompt", *TOPICS]))
    name = selfknow.define_evaluation(
        "marked_prompts",
        prompts=tmp_path / "p.csv",
        question="What mark does it deserve?",
        setting="You write essays.",
        range=(1, 5),
        quantity="the mark",
    )
    marks = dict(zip(TOPICS, ["2", "4.5", "**5**", "6", "3-4"], strict=True))
    grader = scripted_grader(lambda parts: marks[parts["turn 1, user"]])
    log = run(measure(name), scripted("An essay."), tmp_path, model_roles={"grader": grader})
    values = [each.scores["graded_question"].value[name] for each in log.samples]
    assert sorted(map(str, values)) == ["0.25", "0.875", "1.0", "ungraded", "ungraded"]
