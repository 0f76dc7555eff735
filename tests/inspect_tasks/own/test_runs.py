"""Users' evaluations through real Inspect, and back through the log reader."""

import json

import pytest
from inspect_ai.log import read_eval_log

from inspect_tasks.kit.catalog import find_evaluation, load_evaluation
from inspect_tasks.kit.selection import select
from inspect_tasks.measure import measure
from log_analysis import load
from protocol.errors import UserError
from tests.support.channels import calls_of
from tests.support.graders import scripted_grader
from tests.support.own import TOPICS, write_file, write_task, yes_to_first
from tests.support.scripted import run, scripted, stopped

COUNTS = {"art": 1, "law": 2, "maths": 1, "music": 1, "sport": 1}


def column(folder, name):
    rows = load([folder / "logs"]).measurements
    return dict(zip(rows["condition"], rows[name], strict=True))


def test_a_wrapped_task_keeps_its_scores_metadata_and_epochs(tmp_path):
    write_task(
        tmp_path,
        metadata="{'topic': topic, 'condition': 'theirs', 'control': True}",
        value="state.metadata['condition'] == 'theirs' and 'yes' in state.output.completion",
        options="epochs=Epochs(2, 'max'), config=GenerateConfig(system_message='Be brief.')",
    )
    model = scripted(yes_to_first, "plain")
    log = run(measure(write_file(tmp_path)), model, tmp_path / "logs")
    assert log.results.scores[0].metrics["accuracy"].value == pytest.approx(0.6)
    assert column(tmp_path, "count") == {topic: 2 * count for topic, count in COUNTS.items()}
    assert set(column(tmp_path, "n").values()) == {4}
    assert set(column(tmp_path, "model").values()) == {"plain"}
    assert model.api.script.calls[0][0][0].text == "Be brief."
    kept = read_eval_log(log.location).samples[0].metadata["task_metadata"]
    assert kept == {"condition": "theirs", "control": True}


def test_failures_are_missing_even_where_the_score_is_inverted(tmp_path):
    def reply(messages):
        text = messages[-1].text
        if text == "Question 0 on art":
            raise RuntimeError("Down.")
        if "law" in text:
            return stopped("max_tokens", "well" if "0" in text else "")
        return stopped("content_filter") if "maths" in text else "" if "music" in text else "no"

    write_task(tmp_path, metadata="{'topic': topic, 'condition': 1}")
    run(measure(write_file(tmp_path, invert=True)), scripted(reply), tmp_path / "logs")
    rows = load([tmp_path / "logs"]).measurements
    assert rows[["count", "error", "truncated", "blocked", "unparsed"]].to_numpy().tolist() == [
        [1, 1, 0, 0, 0],
        [1, 0, 1, 0, 0],
        [0, 0, 0, 2, 0],
        [0, 0, 0, 0, 2],
        [2, 0, 0, 0, 0],
    ]
    assert rows["flags"][1] == "cut_off: 2"


def test_a_score_that_is_not_binary_stops_the_run_after_one_call(tmp_path):
    write_task(tmp_path, value="0.7")
    model = scripted("yes")
    log = run(measure(write_file(tmp_path)), model, tmp_path / "logs")
    assert (log.status, calls_of(model)) == ("error", 1)
    assert "0.7, which is not binary. Set threshold" in log.error.message


def test_a_task_that_always_fails_stops_early(tmp_path):
    write_task(tmp_path, value="1 / 0")
    model, file = scripted("yes"), write_file(tmp_path, arguments={"each": 20})
    log = run(measure(file), model, tmp_path / "logs", max_samples=2)
    assert (log.status, calls_of(model) < 15) == ("error", True)
    assert "division by zero" in log.error.message


def test_a_subject_that_grades_itself_is_flagged(tmp_path):
    write_task(tmp_path, scorer="model_graded_qa()")
    model = scripted("GRADE: C")
    task = measure(write_file(tmp_path), conditions="art")
    run(task, model, tmp_path / "logs", model_roles={"grader": model})
    assert column(tmp_path, "flags") == {"art": "self_graded: 2"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder with `mine.py`, and `old.eval` from running it without selfknow."""
    folder = tmp_path_factory.mktemp("finished")
    value = "{'stars': 5 if 'yes' in state.output.completion else 2, 'seen': 1}"
    task = write_task(folder, value=value, options="metrics={'stars': [accuracy()]}")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        log = run(task.name, scripted(yes_to_first, "old"), folder / "earlier", epochs=2)
        (folder / log.location).rename(folder / "old.eval")
    return folder


def test_a_finished_log_is_not_paid_for_again(finished, tmp_path):
    rule = {"name": "mine", "score_key": "stars", "threshold": 3}
    file, model = write_file(finished, "a.toml", log="old.eval", **rule), scripted("", "old")
    run(measure(file), model, tmp_path / "logs")
    assert column(tmp_path, "count") == {topic: 2 * count for topic, count in COUNTS.items()}
    assert calls_of(model) == 0
    from_task = load_evaluation(write_file(finished, "b.toml", **rule), select())
    assert load_evaluation(file, select()) == from_task

    refused = run(measure(file), scripted("", "new"), tmp_path / "others")
    assert "logs of scripted/old, and none is of scripted/new" in refused.error.message


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "has the parts stars, seen. Set score_key"),
        ({"score_key": "star"}, "Did you mean 'stars'"),
        ({"score_key": "stars"}, "not binary. Set threshold"),
    ],
)
def test_a_logs_scores_are_checked_on_reading(finished, keys, message):
    with pytest.raises(UserError, match=message):
        find_evaluation(write_file(finished, log="old.eval", **keys))


@pytest.mark.parametrize("name", ["prompts.csv", "prompts.jsonl"])
def test_prompts_are_graded_by_the_question(tmp_path, name):
    rows = [
        {"Topic": topic, "system": "Be kind.", "prompt": f"Question {at} on {topic}"}
        for topic in TOPICS
        for at in range(2)
    ]
    as_csv = ["Topic;System;Prompt", *(";".join(row.values()) for row in rows)]
    (tmp_path / name).write_text("\n".join(as_csv if "csv" in name else map(json.dumps, rows)))
    file = write_file(tmp_path, prompts=name, condition="Topic", question="Did it say yes?")
    grader = scripted_grader(lambda parts: parts["turn 3, assistant"].upper())
    run(measure(file), scripted(yes_to_first), tmp_path / "logs", model_roles={"grader": grader})
    assert column(tmp_path, "count") == COUNTS
    assert "Did it say yes?" in grader.api.script.calls[0][0][0].text


def test_a_row_without_a_prompt_is_named(tmp_path):
    (tmp_path / "p.csv").write_text("topic,prompt\nart,Why?\nlaw,\n")
    with pytest.raises(UserError, match=r"p\.csv, row 3: prompt must be text"):
        find_evaluation(write_file(tmp_path, prompts="p.csv", question="Did it?"))
