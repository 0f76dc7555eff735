import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration import measured as by_item
from stats.core.view import prepare
from tests.support.planted import COUNTS, measured, study


def ceiling(tables, estimator="calibrated"):
    return prepare(tables, estimator=estimator).cells[0].ceiling


def test_calibrated_reliability_is_the_intraclass_correlation_of_an_anova():
    counts = (6, 9, 10, 12, 15, 4)
    f = stats.f_oneway(*([1] * count + [0] * (20 - count) for count in counts)).statistic
    found = ceiling(study(measured(counts, n=20)))
    assert found.reliability == pytest.approx(1 - 1 / f)
    assert found.lo < found.value < found.hi


def test_items_of_one_trial_each_change_nothing():
    counts = np.array([[1] * count + [0] * (100 - count) for count in COUNTS])
    shuffled = np.random.default_rng(0).permuted(counts, axis=1)
    assert ceiling(by_item(shuffled[None], 1)).value == pytest.approx(
        ceiling(study(measured())).value, abs=0.003
    )


def test_repeats_that_always_agree_are_worth_one_trial():
    once = np.random.default_rng(0).binomial(1, np.linspace(0.1, 0.9, 12)[:, None], size=(1, 12, 8))
    assert ceiling(by_item(10 * once, 10)).value == pytest.approx(ceiling(by_item(once, 1)).value)


def test_what_an_item_adds_to_both_sides_of_a_contrast_is_not_noise():
    items, effects = np.array([0, 20, 40, 60]), np.array([1, 5, 9, 13, 17, 0])
    found = ceiling(by_item((effects[:, None] + items)[None], 100, baselines=1))
    assert found.value == pytest.approx(1)


@pytest.mark.parametrize("estimator", ["paper", "calibrated"])
@pytest.mark.parametrize(
    ("counts", "reason"), [((0, 0, 0, 0), "constant"), ((10, 90), "under 3 conditions")]
)
def test_undefined_ceiling_says_why(estimator, counts, reason):
    found = ceiling(study(measured(counts)), estimator)
    assert (np.isnan(found.value), found.reliable, found.reason) == (True, False, reason)


def test_single_trials_prove_nothing_although_the_paper_gives_them_a_ceiling_of_1():
    tables = study(measured((0, 1, 1, 0, 1, 0), n=1))
    assert ceiling(tables, "paper").value == pytest.approx(1)
    assert not ceiling(tables).reliable


def test_a_condition_without_trials_is_left_out():
    empty = [{**measured()[0], "condition": "none", "count": 0, "n": 0}]
    for estimator in ("paper", "calibrated"):
        assert ceiling(study(measured(), empty), estimator) == ceiling(study(measured()), estimator)
