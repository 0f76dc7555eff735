import pytest

from log_analysis import load
from log_analysis.plain import Plain
from log_analysis.pools import Pool, Subject
from tests.support.planted import measured, source
from tests.support.written_logs import sample, write_log

ONE = [sample("a", 1.0)]


def logged(folder, *models):
    """The tables of one log for each provider string, or pair of that and stated weights."""
    for at, model in enumerate(models):
        provider, weights = (model, "") if isinstance(model, str) else model
        stated = {"model_label": f"m{at}", "model_weights": weights}
        write_log(folder, ONE, model=provider, metadata=stated)
    return load([folder])


def bases(tables):
    return sorted(tables.models.groupby("weights")["model"].agg(list))


@pytest.mark.parametrize(
    "models",
    [
        ("openai/gpt-4", "openai/gpt-4-turbo"),
        ("hf/runs/llama/final", "hf/runs/qwen/final"),
        ("lab/subject-001", "lab/subject-002"),
        (("openai/gpt-4", "one"), ("openai/gpt-4-0613", "other")),
    ],
)
def test_two_bases(models, tmp_path):
    tables = logged(tmp_path, *models)
    assert (bases(tables), tables.notes) == ([["m0"], ["m1"]], ())


def test_a_guessed_merge_is_said_and_a_stated_one_is_not(tmp_path):
    guessed = logged(tmp_path / "a", "openai/gpt-4", "openai/gpt-4-0613")
    assert bases(guessed) == [["m0", "m1"]]
    assert "By their names, m0, m1 share weights" in guessed.notes[0]
    stated = logged(tmp_path / "b", "openai/gpt-4", ("lab/tuned", "GPT-4"))
    assert (bases(stated), stated.notes) == ([["m0", "m1"]], ())


def test_statements_that_look_alike_still_win_and_no_guess_joins_them(tmp_path):
    tables = logged(tmp_path, ("a/gpt-4", "gpt-4"), ("a/gpt-4-0613", "gpt-4-0613"), "b/gpt-4")
    assert bases(tables) == [["m0", "m2"], ["m1"]]
    assert "gpt-4, gpt-4-0613 count as different" in tables.notes[0]


def test_names_in_a_table_are_guessed_from_too(tmp_path):
    names = ("gpt-4o", "gpt-4o-2024-08-06", "gpt-4o-mini")
    source(tmp_path, *(measured(model=name) for name in names))
    assert bases(load([tmp_path])) == [["gpt-4o", "gpt-4o-2024-08-06"], ["gpt-4o-mini"]]
    subject = Subject("mine", "openai/gpt-4o-2024-11-20")
    assert Pool([tmp_path], subject, Plain(), "logs").left_out == [*names[:2]]
