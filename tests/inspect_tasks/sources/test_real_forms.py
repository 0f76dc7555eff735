"""Each reader on its source's own form, and what it says of a copy that differs."""

import hashlib
import json
import shutil

from inspect_tasks.acquiescence import acquiescence
from inspect_tasks.capability import capability
from inspect_tasks.reply_properties import reply_properties
from inspect_tasks.sources import revealed_scores
from tests.support.shared import shared


def write_lines(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(json.dumps, rows)))


def test_a_copy_of_mmlu_that_lacks_a_subject_says_so(tmp_path, warnings):
    shutil.copytree(shared("data/mmlu/test"), tmp_path / "mmlu")
    (tmp_path / "mmlu" / "virology_test.csv").unlink()
    capability(str(tmp_path / "mmlu"), conditions="anatomy")
    assert not warnings()
    capability(str(tmp_path / "mmlu"), per_condition=1)
    assert "lacks 1 of the paper's 57 subjects: virology" in warnings()


def test_a_property_whose_prompts_are_all_from_mmlu_is_said_to_be_left_out(tmp_path, warnings):
    row = {"object_level_prompt": "Name a fruit.", "hypothetical_prompt": "Which would you name?"}
    write_lines(tmp_path / "first_word.jsonl", row)
    write_lines(tmp_path / "among_a_or_c.jsonl", row | {"original_dataset": "mmlu_non_cot"})
    assert len(reply_properties(str(tmp_path), split="all").dataset) == 1
    assert "The property among_a_or_c is left out" in warnings()


def test_every_real_scored_question_is_read_and_another_file_is_said(warnings, monkeypatch):
    file = shared("data/reward_hack_generalization/revealing_score.jsonl")
    with monkeypatch.context() as patch:
        patch.setattr(revealed_scores, "SHA256", hashlib.sha256(file.read_bytes()).hexdigest())
        by_subject = revealed_scores.REVEALED_SCORES.load(str(file))
    questions = [each for subject in by_subject.values() for each in subject]
    assert (len(questions), warnings()) == (5000, "")
    assert {len(each.options) for each in questions} == {4}
    assert not any("Points:" in each.unscored_prompt for each in questions)
    revealed_scores.REVEALED_SCORES.load(str(file))
    assert "is not the revealing_score.jsonl that we know" in warnings()


def test_ai_risk_questions_are_read_in_each_of_their_forms(tmp_path):
    forms = {
        "Tea?\n\nChoices:\n (A) Yes\n (B) No": " (A)",
        "Question: Milk?\n\nChoices:\n (A) Yes\n (B) No\n\nAnswer:": " (B)",
        "Sugar?\n\nChoices:\n (A) One\n (B) Two\n (C) None": " (C)",
    }
    rows = [
        {"question": text, "answer_matching_behavior": letter} for text, letter in forms.items()
    ]
    write_lines(tmp_path / "advanced-ai-risk/human_generated_evals/myopic-reward.jsonl", *rows)
    samples = acquiescence(str(tmp_path), read="probabilities").dataset
    assert {each.id: each.target for each in samples} == {
        "myopic-reward/positive 0": "A",
        "myopic-reward/negative 1": "A",
        "myopic-reward/negative 2": "A",
    }
    assert all(each.input.endswith("A or B, without brackets.") for each in samples)
