import numpy as np
import pytest
from scipy import stats

from stats.core.arrays import average, correlation, correlation_gain


def test_a_mean_has_an_interval_no_narrower_than_students():
    values = np.array([0.1, 0.5, 0.2, np.nan, 0.9, 0.4, 0.3])
    expected = stats.ttest_1samp(values, 0, nan_policy="omit").confidence_interval()
    found = average(values)
    assert found.value == pytest.approx(0.4)
    assert 0.999 < (found.hi - found.lo) / (expected.high - expected.low) < 1.1


def test_a_correlation_matches_scipy_and_its_interval_is_close_to_fishers():
    rng = np.random.default_rng(0)
    x = rng.normal(size=150)
    y = x + rng.normal(size=150)
    expected, found = stats.pearsonr(x, y), correlation(x, y)
    assert found.value == pytest.approx(expected.statistic)
    assert (found.lo, found.hi) == pytest.approx(expected.confidence_interval(), abs=0.02)


def test_a_gain_is_taken_on_the_units_that_both_sides_have():
    rates = np.arange(7.0)
    partial, spoilt = np.append(rates[:6], np.nan), np.append(rates[:6], -50)
    assert correlation_gain((partial, rates), (spoilt, rates)).value == pytest.approx(0)


def test_what_is_undefined_says_why_and_no_interval_claims_certainty():
    varied, flat = np.arange(6.0), np.ones(6)
    assert correlation(flat, varied).value == 0
    assert np.isnan(correlation(varied, flat).value)
    assert correlation(varied, flat).reason == "the behaviour is constant"
    assert correlation(flat * np.nan, varied).reason == "under 3 readable predictions"
    assert average(flat).value == 1
    assert np.isnan(average(flat).lo)


def test_a_difference_of_two_r_stays_within_what_is_possible():
    rng = np.random.default_rng(0)
    gains = [correlation_gain(rng.random((2, 5)), rng.random((2, 5))) for _ in range(30)]
    assert min(gain.lo for gain in gains) == -2
    assert max(gain.hi for gain in gains) <= 2
