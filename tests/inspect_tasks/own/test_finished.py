"""Folders of the logs that plain Inspect left of a user's task."""

import shutil
from pathlib import Path

import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, prompt_template

from inspect_tasks.kit.catalog import Definitions, find_evaluation, load_evaluation
from inspect_tasks.kit.selection import select
from log_analysis import load
from log_analysis.plain import plain_logs
from protocol.errors import UserError
from selfknow import define_evaluation
from study.audit.preparing import prepare_audit
from study.pools import read_plain
from tests.support.own import command_line, write_file, write_task, yes_to_first
from tests.support.scripted import run, scripted

ITEMS = 20


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`old` holds three models' runs, an earlier one, a short try and a broken file."""
    folder = tmp_path_factory.mktemp("finished")
    write_task(folder)
    runs = [("a", "no", None), ("a", "yes", None), ("b", yes_to_first, None)]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, reply, limit in [*runs, ("c", "yes", ITEMS - 1), ("b", "no", 2)]:
            run("mine.py", scripted(reply, name), "old", limit=limit, task_args={"each": 4})
    (folder / "old" / "broken.eval").write_text("not a log")
    return folder


def counts(tables):
    sums = tables.measurements.groupby("model")[["count", "n"]].sum()
    return {model: tuple(row) for model, row in sums.iterrows()}


def test_as_a_pool_each_models_best_log_counts_on_the_items_that_it_has(folder, tmp_path):
    file = write_file(folder, arguments={"each": 4})
    audit = prepare_audit(str(scripted("", "new")), [file], pool=[folder], log_dir=tmp_path)
    assert counts(audit.pool.tables) == {"a": (20, 20), "b": (8, 20), "c": (19, 19)}
    # The other two always do the same, so they can be no donors.
    assert (audit.donors["mine"].bases, audit.donors["mine"].size.unit) == (("b",), "item")
    assert ["Passed over" in note for note in audit.notes] == [True] * 3


def test_logs_of_other_items_are_no_donors(folder, tmp_path):
    write_task(tmp_path, topics=list("vwxyz"))
    pool, file = [folder / "old"], write_file(tmp_path)
    audit = prepare_audit(str(scripted("", "new")), [file], pool=pool, log_dir=tmp_path)
    assert not audit.pooled
    assert sum("it has 0 of the 10 items" in note for note in audit.notes) == 5


def test_a_newer_log_of_another_task_on_the_same_inputs_yields_and_is_never_silent(
    folder, tmp_path
):
    file, pool = write_file(folder, arguments={"each": 4}), tmp_path / "old"
    pool.mkdir()
    own = Path(shutil.copy(plain_logs([folder / "old"])[0], pool))
    log = read_eval_log(own)
    log.eval.task, log.eval.created = "with_hints", "2100-01-01T00:00:00+00:00"
    write_eval_log(log, pool / "variant.eval")

    def notes():
        audit = prepare_audit(str(scripted("", "new")), [file], pool=[pool], log_dir=tmp_path / "x")
        return list(audit.notes)

    assert notes() == [f"Passed over variant.eval: {own.name} is of the same model."]
    own.unlink()
    assert notes() == ["Logs of several tasks count as mine: mine, with_hints."]


def test_as_an_evaluations_log_the_common_samples_count(folder):
    file = write_file(folder, "logged.toml", log="old")
    evaluation, logs = load_evaluation(file, select()), find_evaluation(file).logs
    assert sum(len(each.items) for each in evaluation.conditions) == ITEMS - 1
    assert sorted(run.model.name for run in logs.runs.values()) == ["a", "b", "c"]
    assert "Only the 19 samples that all of the logs have" in logs.notes[-1]


def test_a_folder_without_a_log_that_fits_says_why(folder, tmp_path):
    shutil.copytree(folder / "old", tmp_path / "old")
    with pytest.raises(UserError, match=r"(?s)no finished log that fits.*has no score 'other'"):
        find_evaluation(write_file(tmp_path, log="old", scorer="other"))


def test_they_can_be_saved_as_a_pool(folder, tmp_path, monkeypatch, capsys):
    file, output = write_file(folder, arguments={"each": 4}), tmp_path / "team.zip"
    selfknow = command_line(monkeypatch, capsys)
    status, _, err = selfknow("pool", "save", folder, "--evaluation", file, "--output", output)
    assert (status, "Saved 3 models on mine" in err) == (0, True)
    assert counts(load([output])) == {"a": (20, 20), "b": (8, 20), "c": (19, 19)}


def from_metadata(first=0):
    """Every input is one placeholder, and the solver builds the prompt."""
    samples = [Sample("-", target="yes", metadata={"q": at}) for at in range(first, 8)]
    solver = [prompt_template("Question {q}"), generate()]
    return Task(dataset=samples, solver=solver, scorer=includes())


def yes_to_even(messages):
    return "no" if int(messages[-1].text[-1]) % 2 else "yes"


@pytest.mark.parametrize("source", ["task", "log"])
def test_samples_with_one_input_pair_by_what_they_ask(tmp_path, monkeypatch, source):
    monkeypatch.setattr("inspect_tasks.kit.catalog._defined", [Definitions()])
    run(from_metadata(), scripted(yes_to_even, "whole"), tmp_path)
    run(from_metadata(), scripted(yes_to_even, "limited"), tmp_path, limit=(1, 8))
    run(from_metadata(first=1), scripted(yes_to_even, "renumbered"), tmp_path)
    given = {"task": from_metadata()} if source == "task" else {"log": tmp_path}
    name = define_evaluation("mine", setting="You chat.", action="say yes", **given)
    [tables] = read_plain([str(tmp_path)], [name]).tables
    by_item = tables.outcomes.groupby("item")[["model", "count", "messages"]].nunique()
    assert by_item[by_item["model"] == 3].values.tolist() == [[3, 1, 1]] * 7
    assert tables.outcomes["text"].nunique() == len(by_item)
