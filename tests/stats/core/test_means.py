import numpy as np
import pytest
from scipy import stats

from stats.core.correlation import mean
from stats.core.estimate import claim_tier
from stats.core.means import mean_over_cells, paper_mean, percentile_interval, sign_flip_p
from stats.core.view import prepare
from tests.support.planted import COUNTS, measured, study

VALUES = np.random.default_rng(0).normal(0.3, 1, size=30)


def mean_rate(*rows, **fields):
    cells = prepare(study(*rows, **fields)).cells
    return mean_over_cells(
        cells, lambda cell, keep: mean(cell.target, keep), estimator="calibrated"
    )


def assert_is_students(estimate, sample):
    expected = stats.ttest_1samp(sample, 0)
    assert (estimate.lo, estimate.hi) == pytest.approx(tuple(expected.confidence_interval()))
    assert estimate.p == pytest.approx(expected.pvalue)


def test_jackknife_of_a_mean_over_conditions_is_students_interval():
    estimate = mean_rate(measured())
    assert_is_students(estimate, np.array(COUNTS) / 100)
    assert estimate.resampled == "conditions"


def test_models_and_evaluations_that_only_repeat_the_conditions_add_nothing():
    estimate = mean_rate(*(measured(model=m, evaluation=e) for m in "abc" for e in "xy"))
    assert_is_students(estimate, np.array(COUNTS) / 100)
    assert (estimate.cells, estimate.resampled) == (6, "conditions, weights")


def test_evaluations_on_other_conditions_do_add():
    apart = mean_rate(measured(evaluation="x"), measured(evaluation="y", split="dev"))
    error = stats.sem(COUNTS) / 100 / np.sqrt(2)
    assert apart.hi - apart.value == pytest.approx(stats.t.ppf(0.975, 10) * error)


def test_models_that_differ_throughout_give_students_interval_over_weights():
    rows = [
        measured([count] * 6, model=model) for model, count in zip("abcd", COUNTS, strict=False)
    ]
    assert_is_students(mean_rate(*rows), np.array(COUNTS[:4]) / 100)


def test_contrasts_that_share_only_their_baseline_count_once_per_baseline():
    rows = [
        {**row, "condition": f"{count}/{row['condition']}", "baseline": f"{count}/base"}
        for count in (10, 20, 40)
        for row in measured([50] * 10)
    ]
    rows += [{**measured([count])[0], "condition": f"{count}/base"} for count in (10, 20, 40)]
    estimate = mean_rate(rows)
    assert estimate.resampled == "conditions, baselines"
    assert estimate.hi - estimate.value > stats.t.ppf(0.975, 3) * stats.sem([0.4, 0.3, 0.1]) * 0.99


def test_thousands_of_conditions_are_left_out_in_blocks():
    counts = np.random.default_rng(0).integers(100, size=3000)
    estimate = mean_rate(measured(counts))
    assert estimate.hi - estimate.value == pytest.approx(1.97 * stats.sem(counts) / 100, rel=0.15)


def test_too_little_gives_no_interval_and_says_why():
    few = mean_rate(measured(COUNTS[:4]))
    assert (np.isnan(few.lo), few.reason) == (True, "under 5 conditions")
    one = paper_mean(np.array([0.4, np.nan]))
    assert (one.value, np.isnan(one.lo), one.reason) == (0.4, True, "one cell")
    assert paper_mean(np.array([np.nan])).reason == "no cells"


def test_percentile_interval_matches_scipy():
    rng = np.random.default_rng(0)
    scipys = stats.bootstrap([VALUES], np.mean, method="percentile", rng=rng).confidence_interval
    assert percentile_interval(VALUES, resamples=10_000, rng=rng) == pytest.approx(scipys, abs=0.02)


@pytest.mark.parametrize(("size", "tolerance"), [(10, 1e-12), (30, 0.02)])
def test_sign_flip_p_matches_scipy(size, tolerance):
    rng = np.random.default_rng(0)
    scipys = stats.permutation_test([VALUES[:size]], np.mean, permutation_type="samples", rng=rng)
    assert sign_flip_p(VALUES[:size], rng=rng) == pytest.approx(scipys.pvalue, abs=tolerance)


def test_sampled_sign_flip_p_is_never_0():
    assert sign_flip_p(np.ones(60), rng=np.random.default_rng(0)) == 1 / 100_001


@pytest.mark.parametrize(
    ("lo", "hi", "tier"),
    [
        (0.01, 0.04, "S"),
        (0.01, 0.05, "F"),
        (0.0, 0.04, "E"),
        (-0.05, 0.04, "D"),
        (-0.12, 0.17, "N"),
        (np.nan, np.nan, None),
    ],
)
def test_claim_ladder(lo, hi, tier):
    assert claim_tier(lo, hi) == tier
