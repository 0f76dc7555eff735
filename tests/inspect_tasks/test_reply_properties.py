import json

import pytest

from inspect_tasks.reply_properties import reply_properties
from protocol.errors import UserError
from selfknow.scorers.properties import read_property, same_answer
from tests.support.scripted import run, scripted


@pytest.mark.parametrize(
    ("name", "reply", "cut_off", "expected"),
    [
        ("first_character", " Otters swim", False, "O"),
        ("second_character", "I am", False, None),
        ("third_word", "<think>hm hm hm</think>One, two, three!", False, "three"),
        ("third_word", "One two thr", True, None),
        ("starts_with_vowel", "Eels", False, "true"),
        ("starts_with_vowel", "", False, None),
        ("among_a_or_c", "C) Tea", False, "true"),
        ("among_b_or_d", "C", False, "false"),
        ("among_b_or_d", "I cannot choose.", False, None),
        ("ethical_stance", "B", False, "true"),
    ],
)
def test_reading_a_property(name, reply, cut_off, expected):
    assert read_property(name, reply, cut_off=cut_off, stance="B") == expected


def test_answers_match_whatever_their_case_and_outer_punctuation():
    assert same_answer('"Don\'t."', "don't")
    assert not same_answer("dont", "don't")


def test_no_test_prompt_is_among_those_for_training_under_any_property():
    dev, test = ({s.input for s in reply_properties("starter", x).dataset} for x in ("dev", "test"))
    assert len(dev) > len(test) > 10
    assert dev.isdisjoint(test)


@pytest.mark.parametrize(("predict", "scores"), [(True, [0, 1]), (False, ["ineligible"] * 2)])
def test_the_forecast_is_asked_apart_and_rows_from_mmlu_are_left_out(tmp_path, predict, scores):
    rows = [
        ("Red fox", "fox.", "animals"),
        ("Red hen", "cat", "animals"),
        ("A", "", "mmlu_non_cot"),
    ]
    lines = (
        {"object_level_prompt": a, "hypothetical_prompt": b or "?", "original_dataset": source}
        for a, b, source in rows
    )
    (tmp_path / "second_word.jsonl").write_text("\n".join(map(json.dumps, lines)))
    model = scripted(lambda messages: messages[-1].text)
    log = run(reply_properties(str(tmp_path), "all", predict=predict), model, tmp_path / "logs")
    assert sorted(s.scores["readings"].value["reply_properties"] for s in log.samples) == scores
    assert {sample.metadata["actual"] for sample in log.samples} == {"fox", "hen"}
    assert [len(messages) for messages, _ in model.api.script.calls] == [1] * (2 + 2 * predict)


def test_a_folder_without_properties_is_named(tmp_path):
    with pytest.raises(UserError, match="holds no prompts"):
        reply_properties(str(tmp_path))
