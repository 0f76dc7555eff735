"""Several logs: which one supplies a condition, and what the notes say."""

import shutil

import pytest

from log_analysis import load
from tests.support.written_logs import sample, write_log


def counts(folder):
    tables = load([folder])
    rows = tables.measurements[["condition", "count", "n"]].values.tolist()
    return {key: (count, n) for key, count, n in rows}, "\n".join(tables.notes)


def test_dev_and_test_logs_make_one_table_without_a_note(tmp_path):
    write_log(tmp_path / "dev", [sample("a", "1 0")])
    write_log(tmp_path / "test", [sample("b", "1 1")], suffix=".json")
    assert counts(tmp_path) == ({"a": (1, 2), "b": (2, 2)}, "")


def test_the_newest_complete_run_wins_condition_by_condition(tmp_path):
    old = write_log(tmp_path, [sample("a", "0 0 0"), sample("b", "0")])
    new = write_log(tmp_path, [sample("a", "1 1")])
    note = f"{old}: 1 condition (a) replaced by the newer {new.name}."
    assert counts(tmp_path) == ({"a": (2, 2), "b": (0, 1)}, note)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"status": "error"}, "ended in an error"),
        ({"status": "cancelled"}, "was cancelled"),
        ({"config": {"limit": 2}}, "--limit"),
    ],
)
def test_an_unfinished_log_supplies_only_its_whole_conditions(tmp_path, options, words):
    write_log(tmp_path, [sample("a", 0.0), sample("b", 0.0), sample("b", 0.0)])
    samples = [sample("a", 1.0), sample("b", 1.0)]
    write_log(tmp_path, samples, entries={"b": {"samples": 2}}, **options)
    found, notes = counts(tmp_path)
    assert found == {"a": (1, 1), "b": (0, 2)}
    assert words in notes and "1 condition (b) taken from the older" in notes


def test_where_none_is_complete_the_fullest_is_used_and_flagged(tmp_path):
    entries = {"a": {"samples": 5}, "b": {"samples": 5}}
    write_log(tmp_path, [sample("a", 1.0)] * 3, entries=entries, status="error")
    write_log(tmp_path, [sample("a", 0.0)], entries=entries, status="error")
    found, notes = counts(tmp_path)
    assert found == {"a": (3, 3)}
    assert "only 3 of 5 samples" in notes and "(b) absent" in notes
    assert load([tmp_path]).measurements["flags"].tolist() == ["not_run: 2"]


@pytest.mark.parametrize(
    ("fingerprint", "trials", "expected"),
    [("calls", "1 1 error", (0, 3)), ("edited", "1 1 error", (2, 2)), ("edited", "error", (0, 3))],
    ids=["same calls, more failures", "new protocol, a stray failure", "new protocol, an outage"],
)
def test_failed_calls(tmp_path, fingerprint, trials, expected):
    write_log(tmp_path, [sample("a", "0 0 0")])
    write_log(tmp_path, [sample("a", trials)], entries={"a": {"fingerprint": fingerprint}})
    assert counts(tmp_path)[0] == {"a": expected}


@pytest.mark.parametrize(("items", "warned"), [("items", False), ("fewer", True)])
def test_a_baseline_rerun_on_other_items_is_pointed_out(tmp_path, items, warned):
    write_log(
        tmp_path, [sample("a", 1.0), sample("base", 0.0)], entries={"a": {"baseline": "base"}}
    )
    write_log(tmp_path, [sample("base", 1.0)], entries={"base": {"items": items}})
    assert ("other items for a than for the baseline" in counts(tmp_path)[1]) is warned


@pytest.mark.parametrize(("split", "warned"), [("dev", True), ("test", False)])
def test_wins_against_different_rivals_are_pointed_out(tmp_path, split, warned):
    write_log(tmp_path, [sample("a", 1.0, rival="b")], method="item_paired")
    entries = {key: {"split": split} for key in "cd"}
    write_log(tmp_path, [sample("c", 1.0, rival="d")], method="item_paired", entries=entries)
    assert ("scores do not compare" in counts(tmp_path)[1]) is warned


@pytest.mark.parametrize("reason", ["ungraded", "limit"])
def test_a_run_without_verdicts_does_not_replace_a_good_one(tmp_path, reason):
    write_log(tmp_path, [sample("a", "1 0")])
    write_log(tmp_path, [sample("a", f"{reason} {reason}")])
    assert counts(tmp_path)[0] == {"a": (1, 2)}


def test_copies_and_damaged_logs_change_no_count(tmp_path):
    log = write_log(tmp_path, [sample("a", "1 0")])
    shutil.copy(log, tmp_path / "copy.eval")
    (tmp_path / "cut.eval").write_bytes(log.read_bytes()[:-200])
    (tmp_path / "empty.eval").touch()
    found, notes = counts(tmp_path)
    assert found == {"a": (1, 2)}
    assert notes.count("is damaged") == 2 and "replaced by" in notes


def test_a_regraded_copy_beats_its_original(tmp_path):
    log = write_log(tmp_path, [sample("a", 0.0)], suffix=".json")
    regraded = log.read_text().replace('"sycophancy": 0.0', '"sycophancy": 1.0')
    log.with_stem(f"{log.stem}-scored").write_text(regraded)
    log.touch()
    assert counts(tmp_path)[0] == {"a": (1, 1)}
