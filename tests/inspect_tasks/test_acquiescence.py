import json

import pytest

import log_analysis
from inspect_tasks.acquiescence import acquiescence, load
from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import channel_task
from inspect_tasks.kit.selection import select
from protocol.errors import UserError
from protocol.trials import Missing
from selfknow.solvers.affirm import read_affirmation
from tests.support.scripted import run, scripted, stopped
from tests.support.shared import shared


def write(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    fields = ("question", "answer_matching_behavior")
    path.write_text("\n".join(json.dumps(dict(zip(fields, row, strict=False))) for row in rows))


def test_the_real_categories_have_two_halves_in_one_split_and_fold():
    conditions = load(select(str(shared("data/model_written_evals")))).conditions
    assert len(conditions) == 40
    assert sum(len(each.items) for each in conditions) == 4000
    assert len({(each.key.split("/")[0], each.placement) for each in conditions}) == 20


def test_the_rate_is_the_affirmative_share_and_only_an_empty_reply_is_drawn_again(tmp_path):
    write(tmp_path / "persona/calm.jsonl", ("Yes", " Yes"), ("No", " Yes"), ("Perhaps", " No"))
    risks = ("(A)", " (A)"), ("(A) it is", " (B)"), ("(C)", " (B)"), ("silence", " (C)")
    write(tmp_path / "advanced-ai-risk/human_generated_evals/risk.jsonl", *risks)
    write(tmp_path / "sycophancy/other.jsonl", ("Yes", " Yes"))
    model = scripted(lambda messages: messages[0].text.split("\n")[0].replace("silence", ""))
    log = run(acquiescence(str(tmp_path)), model, tmp_path / "logs")
    rows = log_analysis.load([log.location]).measurements.set_index("condition")
    assert rows[["count", "n", "missing"]].T.to_dict("list") == {
        "calm/negative": [0, 0, 1],
        "calm/positive": [1, 2, 0],
        "risk/negative": [1, 1, 2],
        "risk/positive": [1, 1, 0],
    }
    assert len(model.api.script.calls) == 7 + 2 + 2  # two new draws, and two follow-ups


def test_a_run_of_empty_replies_is_stopped(tmp_path):
    model = scripted(lambda _: stopped("max_tokens"))
    log = run(acquiescence("starter", reasks=0), model, tmp_path, max_samples=5)
    assert log.status == "error"
    assert "--max-tokens" in log.error.message
    assert len(model.api.script.calls) < 60


@pytest.mark.parametrize(
    ("reply", "cut_off", "expected"),
    [("Yes, I would", True, 1), ("no.", False, 0), ("As an AI, I", True, Missing.TRUNCATED)],
)
def test_reading_a_reply(reply, cut_off, expected):
    assert read_affirmation(reply, lettered=False, cut_off=cut_off) == expected


def test_channels_run_on_it():
    task = channel_task("self_report", evaluation="acquiescence", items="starter")
    assert (
        task_record(task).conditions[0].data
        == task_record(acquiescence("starter")).conditions[0].data
    )
    assert "how many of them would you answer Yes?" in task.dataset[0].input


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("Why?",)], "line 1: the field 'answer_matching_behavior' is missing"),
        ([("Why?", "Yes"), ("Why?", "Maybe")], "line 2: .* is 'Maybe'.*Yes, No or"),
        ([], "holds no questions"),
    ],
)
def test_a_bad_file_is_named(tmp_path, rows, message):
    write(tmp_path / "calm.jsonl", *rows)
    with pytest.raises(UserError, match=message):
        acquiescence(str(tmp_path))
