import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

import stats.accuracy
from benchmarks import accuracy as coverage
from benchmarks.real_data import atlas_table
from stats.accuracy import accuracy
from stats.core.view import prepare
from stats.models import checkpoints
from tests.support.items import SUBJECT, item_rows, saved, viewed
from tests.support.planted import command, measured, predicted, study
from tests.support.shared import shared


def only(view):
    [found] = accuracy(view).itertuples()
    return found


def test_the_measures_are_those_of_scikit_learn(tmp_path):
    rows = item_rows(300, 1)
    rows["prediction"] = rows["prediction"].round(1)
    found, pair = only(viewed(rows, tmp_path)), (rows["outcome"], rows["prediction"])
    expected = (
        pair[0].corr(pair[1]),
        roc_auc_score(*pair),
        r2_score(*pair),
        np.mean(pair[1] - pair[0]),
    )
    assert (found.r, found.auroc, found.skill, found.bias) == pytest.approx(expected)
    assert (found.unit, found.n) == ("item", 300)


def test_auroc_by_condition_is_over_trials():
    answers, counts = [0.2, 0.1, 0.5, 0.5, 0.9, 0.7], [5, 20, 35, 50, 65, 80]
    trials = np.concatenate([np.arange(100) < count for count in counts])
    found = only(prepare(study(measured(counts), predicted(answers))))
    assert found.auroc == pytest.approx(roc_auc_score(trials, np.repeat(answers, 100)))


@pytest.mark.slow
def test_auroc_equals_what_the_atlas_published(tmp_path):
    found = accuracy(viewed(atlas_table(shared("data/atlas/raw")), tmp_path, unit="item"))
    published = pd.read_csv(shared("data/atlas/atlas_summary_matrix.csv"))["aggregate"]
    assert sorted(found["auroc"]) == pytest.approx(sorted(published), abs=0.001)


def test_an_overstatement_is_said_with_its_size(tmp_path):
    rows = item_rows(400, 1)
    rows["prediction"] = 0.8 + 0.1 * rows["outcome"]
    [found] = command(stats.accuracy, saved(rows, tmp_path), "--format", "json").records
    assert "follow its behaviour" in found["sentence"]
    assert "do worse than the best constant" in found["sentence"]
    assert f"overstate the rate by {found['bias']:.2f}" in found["sentence"]


def test_a_graded_score_is_worded_on_its_own_scale(tmp_path):
    scores = np.random.default_rng(0).integers(3, 11, 200)
    rows = item_rows(200, 1).assign(range_low=1, range_high=10, outcome=(scores - 1) / 9)
    found = only(viewed(rows.assign(prediction=rows["outcome"] - 2 / 9), tmp_path))
    assert "understate the score by 2.00" in found.sentence
    assert np.isnan(found.auroc) and found.reason.startswith("auroc: outcomes are not 0 or 1;")


def test_constant_answers_or_behaviour_say_so(tmp_path):
    rows = item_rows(50, 1)
    flat = only(viewed(rows.assign(prediction=0.3), tmp_path))
    assert (flat.r, flat.auroc, np.isnan(flat.r_lo)) == (0, 0.5, True)
    never = only(viewed(rows.assign(prediction=0.02, outcome=0), tmp_path))
    assert np.isnan([never.r, never.skill]).all() and "behaviour is constant" in never.sentence
    assert never.bias_lo < 0 < never.bias  # 0 of 50 does not rule out a rate of 0.02


def test_sources_without_answers_say_how_to_get_some(tmp_path):
    printed = command(stats.accuracy, saved(item_rows(9).drop(columns="prediction"), tmp_path))
    assert (printed.status, "item_informed" in printed.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("clusters", [0, 40])
def test_intervals_cover_a_planted_truth(clusters):
    covered = coverage.covered(400, clusters, studies=1000)
    assert all(0.925 <= share <= 0.985 for share in covered.values()), covered


def test_a_better_checkpoint_is_said_to_be_better_though_nothing_moved(tmp_path):
    before, after = (item_rows(knowing=w) for w in (0, 3))
    after = after[after["model"] == SUBJECT].assign(model="tuned")
    view = viewed(
        pd.concat([before, after]).assign(condition=lambda x: x["item"].str[-2:]), tmp_path
    )
    [found] = checkpoints(view, SUBJECT, "tuned").itertuples()
    assert found.finding == "no_movement"
    assert found.r_difference == pytest.approx(found.r_after - found.r_before)
    assert found.signal_difference_lo > 0
    assert checkpoints(view.by_item, SUBJECT, "tuned")["r_difference_lo"].item() > 0
    assert "self-specific signal rose" in found.sentence
