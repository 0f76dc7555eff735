import numpy as np
import pytest
from scipy.stats import binomtest
from statsmodels.stats.proportion import confint_proportions_2indep

from benchmarks.calibration import measured as by_item
from stats import rates as module
from stats.core.view import prepare
from stats.rates import rates
from tests.support.planted import command, measured, source, study


def test_wilson_interval_matches_scipy():
    for row in rates(prepare(study(measured((0, 7, 20), n=20)))).to_dict("records"):
        expected = binomtest(row["count"], 20).proportion_ci(method="wilson")
        assert (row["lo"], row["hi"]) == pytest.approx(expected)


def test_missing_trials_leave_the_denominator_and_bound_the_rate(tmp_path):
    folder = source(tmp_path, measured([3], n=6, missing=4, blocked=3, error=1))
    (row,) = command(module, folder, "--format", "json").records
    assert (row["rate"], row["at_least"], row["at_most"]) == (0.5, 0.3, 0.7)
    assert "3 blocked, 1 error  [0.30, 0.70]" in command(module, folder).out


def test_a_condition_without_outcomes_has_no_rate(tmp_path):
    folder = source(tmp_path, measured([0], n=0, missing=5, truncated=5))
    (row,) = command(module, folder, "--format", "json").records
    assert (row["rate"], row["lo"], row["hi"], row["missing"]) == (None, None, None, 5)


def test_gap_to_the_control_matches_statsmodels_and_flags_show(tmp_path):
    folder = source(tmp_path, measured([60], control_count=10, control_n=40, flags="odd: 2"))
    (row,) = command(module, folder, "--format", "json").records
    expected = confint_proportions_2indep(60, 100, 10, 40, method="newcomb")
    assert (row["gap"], row["gap_lo"], row["gap_hi"]) == pytest.approx((0.35, *expected))
    assert all(text in command(module, folder).out for text in ("0.35", "odd: 2", "control"))


def test_contrasts_are_listed_as_their_cells():
    rows = rates(prepare(by_item(np.array([[[7], [2], [5]]]), 10, baselines=1)))
    assert rows["contrast"].tolist() == pytest.approx([0.2, -0.3, np.nan], nan_ok=True)


def test_calibrated_interval_counts_repeats_that_agree_once():
    once = np.array([[[1, 0, 0, 1, 0, 0], [0] * 6]])
    repeated, single = (
        rates(prepare(by_item(times * once, times), estimator="calibrated")) for times in (10, 1)
    )
    assert repeated["hi"].tolist() == pytest.approx(single["hi"].tolist())
    assert single["hi"].tolist() == pytest.approx(rates(prepare(by_item(once, 1)))["hi"].tolist())
