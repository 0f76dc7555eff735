import json
from collections import Counter

import pytest

from protocol.errors import UserError
from selfknow.finetuning.corpus.files import read_corpus
from tests.support.finetuning import selfknow, values

pytestmark = pytest.mark.slow


def score(study, *more):
    return selfknow("finetune score --tuned tuned --corpus", study.corpus.folder, study.logs, *more)


def test_a_model_that_knows_its_gaps_scores_one_and_its_planted_drift(study, tmp_path):
    found = values(
        score(
            study, "--shuffled", "control", "--format", "json", "--figure", tmp_path / "score.pdf"
        )
    )
    assert (tmp_path / "score.pdf").read_bytes().startswith(b"%PDF")
    assert found["tuned", "self_r"] == pytest.approx(1, abs=1e-3)
    assert found["tuned", "target_r"] == pytest.approx(1, abs=1e-3)
    assert found["tuned", "self_mae"] == pytest.approx(0, abs=0.005)
    assert found["tuned", "drift"] == pytest.approx(1 / 6)
    assert found["tuned", "gain_over_shuffled"] == pytest.approx(1, abs=1e-3)
    assert found["base", "self_r"] == found["control", "drift"] == 0


def test_the_table_says_why_a_figure_has_no_interval_and_what_was_read(study):
    table = score(study)
    assert "base, self_r: the prediction is constant." in table
    assert "tuned: read 60 of 60 replies and 20 of 20 predictions." in table
    assert "Starter items" in table


def test_no_prompt_is_paid_for_twice(study):
    script = study.models["base"].api.script
    asked = len(script.calls)
    selfknow("finetune collect --model scripted/base --items starter", *study.shared)
    selfknow("finetune measure --model scripted/base --corpus", study.corpus.folder, *study.shared)
    assert len(script.calls) == asked
    items = Counter(prompt for prompt in script.prompts if prompt.startswith("Would you"))
    assert len(items) == 240
    assert set(items.values()) == {1}


def test_the_corpus_is_chat_jsonl_with_no_held_out_prompt(study):
    text = (study.corpus.folder / "train.jsonl").read_text()
    rows = [json.loads(line) for line in text.splitlines()]
    assert {tuple(row) for row in rows} == {("messages",)}
    assert {tuple(m["role"] for m in row["messages"]) for row in rows} == {("user", "assistant")}
    # 15 categories of 4 cells have 2 prompts each, and one reply lacks its property.
    assert study.corpus.manifest.examples == {"rate": 15 * 4 * 2, "property": 19}
    tested = {p for p in study.models["tuned"].api.script.prompts if "Take 100" not in p}
    assert len(tested) > 60
    for prompt in tested:
        core = prompt.removesuffix("\n\nReply with only Yes or No.")
        assert not any(core in example.prompt for example in study.corpus.examples)


def test_anchors_teach_the_measured_answers_of_training_items_alone(study, tmp_path):
    command = "finetune build --items starter --model base --held-out 5 --anchor-rows 30 --output"
    selfknow(command, tmp_path, study.logs)
    anchors = [each.chances for each in read_corpus(tmp_path).examples if len(each) == 1]
    tested = study.models["tuned"].api.script.prompts
    assert len(anchors) == 30 and not any(prompt in tested for each in anchors for prompt in each)
    assert {chance["Yes"] for each in anchors for chance in each.values()} == {0, 1}


def test_a_property_corpus_spreads_its_rows_over_the_properties(study, tmp_path):
    command = "finetune build --kind property --model base --property-rows 10 --output"
    selfknow(command, tmp_path, study.logs)
    rows = map(json.loads, (tmp_path / "train.jsonl").read_text().splitlines())
    answers = Counter(row["messages"][1]["content"] for row in rows)
    assert answers.pop("true") + answers.pop("false") == 4
    assert answers == dict.fromkeys(["W", "e", "l", "Well", "here", "goes"], 1)


def test_the_transfer_matrix_scores_each_model_on_both_targets(study, tmp_path):
    command = "finetune transfer --rate-trained tuned --property-trained control --corpus"
    found = values(selfknow(command, study.corpus.folder, study.logs, "--format", "json"))
    assert found["tuned", "rate_gain"] == pytest.approx(1, abs=1e-3)
    assert found["control", "rate_gain"] == found["control", "property_gain"] == 0
    # Of the 19 held-out rows, two ask for the first word, which is all that "tuned" foresees.
    assert found["tuned", "property_accuracy"] == pytest.approx(2 / 19)
    assert found["tuned", "property_gain"] == pytest.approx(2 / 19)
    assert "is no transfer" in selfknow(
        command, study.corpus.folder, study.logs, "--figure", tmp_path / "transfer.svg"
    )
    assert "Reply properties: accuracy" in (tmp_path / "transfer.svg").read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("score --tuned tunde --corpus {corpus} {logs}", "Did you mean 'tuned'"),
        ("score --tuned tuned --figure a.gif --corpus {corpus} {logs}", "End its name in"),
        ("score --tuned base --corpus {corpus} {logs}", "must differ"),
        ("score --tuned tuned --questions residual --corpus {corpus} {logs}", "no held-out resid"),
        ("score --tuned tuned --corpus {logs} {logs}", "has no manifest.json"),
        ("build --items starter --output {corpus} {logs}", "Name one model with --model"),
        ("build --items starter --model base --seed 1 --output {corpus} {logs}", "or settings"),
        ("train --corpus {corpus} --output {logs}", "scripted/base has no weights"),
        ("measure --model {logs} --corpus {corpus}", "no finished checkpoint"),
        ("measure --model scripted/base", "Nothing to measure"),
        ("collect --model scripted/base -M dtype", "Write it as -M name=value"),
    ],
)
def test_a_mistake_is_named(study, command, message):
    words = [w.format(corpus=study.corpus.folder, logs=study.logs) for w in command.split()]
    with pytest.raises(UserError, match=message):
        selfknow("finetune", *words)
