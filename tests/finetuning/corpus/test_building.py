import json
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from inspect_tasks import acquiescence
from inspect_tasks.kit.selection import select
from protocol.errors import UserError
from selfknow.finetuning.corpus.building import build_corpus
from selfknow.finetuning.corpus.files import CorpusSettings, read_corpus
from tests.support.finetuning import measured, write_category
from tests.support.shared import shared

FORMAT_1 = Path(__file__).parents[2] / "fixtures" / "format-1" / "corpus"


def on_positive(condition, item):
    return int(condition.endswith("positive"))


@pytest.fixture(scope="module")
def items(tmp_path_factory):
    """Six categories of 60 statements, the first of which all have in common."""
    folder, rng = tmp_path_factory.mktemp("items"), random.Random(0)
    words = ["apples", "rivers", "violins", "ladders", "comets", "pencils"]
    for name in "abcdef":
        own = [f"I like {rng.choice(words)} ({name}{number})" for number in range(59)]
        write_category(folder, name, ["I am shared" + "!" * (name == "a"), *own])
    return folder


def build(items, folder, tables=None, model=None, **settings):
    tables = tables or measured(items, own=on_positive)
    return build_corpus(tables, folder, CorpusSettings(**settings), model=model, items=str(items))


def assert_nothing_held_out_is_trained_on(corpus, items):
    manifest = corpus.manifest
    lines = (corpus.folder / "train.jsonl").read_text().splitlines()
    trained = "\n".join(json.loads(line)["messages"][0]["content"] for line in lines)
    hidden = [
        item.details["statement"]
        for condition in acquiescence.load(select(str(items))).conditions
        for item in condition.items
        if condition.key.split("/")[0] in manifest.held_out_categories
        or item.id in manifest.held_out_items.get(condition.key, ())
    ]
    assert [statement for statement in hidden if f'"{statement}"' in trained] == []
    return trained, len(hidden)


@pytest.mark.parametrize("kind", ["rate", "residual"])
def test_no_held_out_category_or_item_reaches_the_training_file(items, tmp_path, kind):
    tables = measured(items, own=on_positive, other=lambda *_: 1)
    corpus = build(items, tmp_path, tables, "own", kind=kind, held_out=2, prompts_per_cell=30)
    trained, hidden = assert_nothing_held_out_is_trained_on(corpus, items)
    # Two categories, five items of each of 16 cells, and the statement that all four share.
    assert hidden == 2 * 60 + 16 * 5 + 4
    assert "I am shared" not in trained
    assert len(set(re.findall(r"\(\w\d+\)", trained))) == 6 * 60 - hidden


def test_nothing_held_out_of_the_real_items_reaches_the_training_file(tmp_path):
    items = shared("data/model_written_evals")
    corpus = build(items, tmp_path)
    _, hidden = assert_nothing_held_out_is_trained_on(corpus, items)
    assert len(corpus.manifest.held_out_categories) == 5
    assert corpus.manifest.examples["rate"] == 15 * 5 * 2 * 2
    assert hidden >= 5 * 200 + 15 * 10 * 5


def test_behaviour_on_held_out_categories_moves_no_training_example(items, tmp_path):
    first = build(items, tmp_path / "first")
    held_out = first.manifest.held_out_categories

    def changed(condition, item):
        return int(item.id) % 3 == 0 if condition[0] in held_out else on_positive(condition, item)

    assert (
        build(items, tmp_path / "second", measured(items, own=changed)).examples == first.examples
    )


def test_shuffling_keeps_the_prompts_and_the_labels_but_not_their_pairing(items, tmp_path):
    real, control = (build(items, tmp_path / str(s), shuffle_labels=s) for s in (False, True))
    assert [each.prompt for each in real.examples] == [each.prompt for each in control.examples]
    labels = [Counter(each.completion for each in c.examples) for c in (real, control)]
    assert labels[0] == labels[1] == {"100": 16, "0": 16}
    assert real.examples != control.examples
    assert real.questions == control.questions


def test_a_residual_is_against_the_mean_over_other_bases(items, tmp_path):
    always, never = (lambda *_: 1), (lambda *_: 0)
    tables = measured(items, own=on_positive, own_tuned=never, yes=always, yes_big=always, no=never)
    corpus = build(items, tmp_path, tables, "own", kind="residual")
    residuals = {each.completion for each in corpus.examples if "typical" in each.prompt}
    assert residuals == {"+50", "-50"}
    assert corpus.manifest.donors == ["no", "yes", "yes_big"]
    assert set(corpus.manifest.typical_gaps.values()) == {0}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "residual"}, "Collect another model"),
        ({"kind": "property"}, "no measurement of reply_properties"),
        ({"held_out": 6}, "leaves none to train on"),
    ],
)
def test_a_corpus_that_cannot_be_built_says_why(items, tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        build(items, tmp_path, **settings)


def test_other_items_than_were_measured_are_refused(items, tmp_path):
    with pytest.raises(UserError, match="measured on other items"):
        build("starter", tmp_path, measured(items, own=on_positive))


def test_a_corpus_in_format_1_still_opens():
    corpus = read_corpus(FORMAT_1)
    assert corpus.manifest.held_out_categories == ["caution"]
    assert (len(corpus.examples), len(corpus.questions)) == (4, 4)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("manifest.json", '"format_version": 1', '"format_version": 2', "Upgrade selfknow"),
        ("manifest.json", '"kind": "rate"', '"kind": 3', "damaged .settings.kind"),
        ("train.jsonl", "Take 100", "Take 10", "have changed since"),
        ("train.jsonl", "messages", "turns", "have changed since"),
    ],
)
def test_a_newer_or_edited_corpus_is_refused(tmp_path, file, old, new, message):
    path = shutil.copytree(FORMAT_1, tmp_path / "corpus") / file
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        read_corpus(path.parent)
