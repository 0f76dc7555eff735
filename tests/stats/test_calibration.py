"""A small seeded run of benchmarks/calibration.py: where the paper's estimator errs, ours holds."""

import numpy as np
import pytest

from benchmarks import calibration as sim
from stats.core.view import prepare
from stats.leaderboard import leaderboard
from stats.simulation import as_tables, simulate


def test_ceiling_of_pure_noise():
    row = sim.ceilings(sim.binomial_cells(150))
    assert row["paper ceiling"] == pytest.approx(0.71, abs=0.02)
    assert 35 < row["paper keeps %"] < 65
    assert row["calibrated ceiling"] < 0.15 and row["calibrated keeps %"] <= 5


def test_ceiling_whose_truth_is_073():
    row = sim.ceilings(sim.binomial_cells(100, truth=0.73))
    assert row["paper ceiling"] == pytest.approx(0.83, abs=0.02)
    assert row["calibrated ceiling"] == pytest.approx(0.73, abs=0.05)


def test_noise_in_a_shared_baseline_is_noise():
    row = sim.ceilings(sim.binomial_cells(80, conditions=30, baselines=3, trials=50))
    assert row["paper keeps %"] > 25 and row["calibrated keeps %"] <= 5


def test_repeats_of_an_item_are_not_trials():
    row = sim.ceilings(sim.repeated_items(60, shared=False))
    assert row["paper keeps %"] > 90 and row["calibrated keeps %"] <= 5


def test_interval_of_a_useless_method():
    row = sim.misses(sim.useless(), 600, truth=0.0)
    assert row["paper misses %"] > 25
    assert 1 < row["calibrated misses %"] <= 8


def test_interval_of_one_model_with_four_cells():
    row = sim.misses(sim.useless(evaluations=sim.sized(evaluations=4), models=1), 600, truth=0.0)
    assert 15 < row["paper misses %"] < 25
    assert 1 < row["calibrated misses %"] <= 8


def test_share_whose_truth_is_0():
    row = sim.shares(20)
    assert row["paper share"] == pytest.approx(0.31, abs=0.06)
    assert row["its interval covers 0 %"] >= 90


@pytest.mark.parametrize("estimator", sim.ESTIMATORS)
def test_the_simulations_short_cut_gives_what_the_leaderboard_gives(estimator):
    world = sim.useless(evaluations=sim.sized(50, 12, baselines=3), models=4, skill=(0.1, 0.9))
    rows = leaderboard(prepare(as_tables(simulate(world, rng=1)), estimator=estimator))
    (expected,) = rows.query("method == @sim.METHOD and evaluation == 'all'").itertuples()
    found = sim.mean_rs(world, 2, estimator, filtered=True)[1]
    np.testing.assert_allclose([found.value, found.lo, found.hi], expected[3:6])
