from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import log_analysis
import stats.verdict
from protocol.lock import StudyLock
from stats import ceilings, leaderboard, predictions, rates, transfer
from stats.core.doubts import doubts
from stats.core.view import prepare
from stats.verdict import sentence, verdict
from tests.support.items import SUBJECT, item_rows, saved, viewed
from tests.support.planted import command


@pytest.mark.parametrize(("knowing", "expected"), [(2, "present"), (0, "not_detected")])
def test_five_columns_give_a_verdict(tmp_path, knowing, expected):
    path = saved(item_rows(knowing=knowing), tmp_path)
    printed = command(stats.verdict, path, "--model", SUBJECT, "--format", "json")
    [found] = printed.records
    assert (found["verdict"], found["unit"], found["donors"]) == (expected, "item", 5)
    assert "by item" in printed.err


def test_the_verdict_goes_by_item_and_the_rest_by_condition(tmp_path):
    view = viewed(item_rows(conditions=30), tmp_path)
    assert (verdict(view, SUBJECT).unit, view.units) == ("item", ["condition"])
    assert verdict(view.again(unit="condition"), SUBJECT).df == 30 - 4


def test_a_study_frozen_without_a_unit_keeps_the_condition(tmp_path):
    tables = viewed(item_rows(conditions=30), tmp_path).tables
    lock = StudyLock.model_construct(frozen_at="2026-01-01")
    assert verdict(prepare(replace(tables, lock=lock), "all"), SUBJECT).unit == "condition"


def test_a_partial_overlap_costs_only_the_rest(tmp_path):
    rows = item_rows()
    late = rows["item"] >= "i0400"
    part = verdict(viewed(rows[~late | (rows["model"] == SUBJECT)], tmp_path), SUBJECT)
    assert part.r == pytest.approx(verdict(viewed(rows[~late], tmp_path), SUBJECT).r)


@pytest.mark.parametrize("conditions", [0, 30])
def test_items_that_no_donor_has_give_no_verdict(tmp_path, conditions):
    rows = item_rows(conditions=conditions)
    rows.loc[rows["model"] == SUBJECT, "item"] += "x"
    path = saved(rows, tmp_path)
    found = verdict(prepare(log_analysis.load([path])), SUBJECT)
    assert found.verdict == "insufficient_data"
    assert "other items" in found.reason
    assert "other items" in command(transfer, path).out


@pytest.mark.slow
@pytest.mark.parametrize("unit", [[], ["--unit", "item"]])
def test_exports_keep_the_items(tmp_path, unit):
    path = saved(item_rows(200, conditions=10), tmp_path)
    (tmp_path / "out").mkdir()
    for module in (rates, predictions):
        text = command(module, path, "--format", "csv", *unit).out
        (tmp_path / "out" / f"{module.__name__}.csv").write_text(text)
    first, again = (
        verdict(prepare(log_analysis.load([x])), SUBJECT) for x in (path, tmp_path / "out")
    )
    assert (again.unit, again.r) == ("item", pytest.approx(first.r))


def test_the_method_is_chosen_and_its_kind_is_said(tmp_path):
    view = viewed(item_rows().assign(method="stated_confidence"), tmp_path)
    assert verdict(view, SUBJECT).verdict == "insufficient_data"
    assert "came with its answers" in sentence(verdict(view, SUBJECT, "stated_confidence"))


def test_one_trial_a_condition_is_scored_without_a_ceiling(tmp_path):
    rows = item_rows(200)
    view = viewed(rows.assign(condition="c" + rows["item"]), tmp_path, estimator="calibrated")
    assert all(cell.kept and "shows no noise" in cell.ceiling.reason for cell in view.cells)
    assert leaderboard.leaderboard(view)["r"].min() > 0.05


def test_the_noise_of_graded_scores_comes_from_their_spread(tmp_path):
    rng = np.random.default_rng(0)
    truth = np.repeat(rng.uniform(0.47, 0.53, 20), 100)
    rows = pd.DataFrame({"outcome": truth + rng.normal(0, 0.02, 2000), "item": range(2000)})
    rows = rows.assign(evaluation="e", model="m", condition=rows["item"] // 100)
    view = viewed(rows, tmp_path, estimator="calibrated")
    assert ceilings.ceilings(view)["ceiling"].tolist() == pytest.approx([0.99], abs=0.01)
    assert "for outcomes of 0 and 1" in view.other.cells[0].ceiling.reason


def test_missing_trials_and_nearly_constant_answers_are_marked(tmp_path):
    rows = item_rows(300)
    rows.loc[rows["model"] == SUBJECT, "prediction"] = np.r_[0.9975, np.ones(299)]
    rows.loc[100:299, "outcome"] = np.nan
    view = viewed(rows, tmp_path)
    for said in (doubts(view), verdict(view, SUBJECT).caveats):
        text = " ".join(said).lower()
        assert "nearly constant" in text and "200 of" in text and "could move" in text
