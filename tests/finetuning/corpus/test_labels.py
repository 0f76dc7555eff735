import numpy as np
import pytest

from selfknow.finetuning.corpus.labels import shrunken_labels


def test_a_case_worked_by_hand():
    # Rates .2, .5 and .8: their variance is .09, of which .25 / 10 is noise.
    labels = shrunken_labels(["half"] * 3, np.array([2.0, 5, 8]), np.full(3, 10.0))
    assert labels.weight == pytest.approx(0.065 / 0.09)
    assert labels.values == pytest.approx([0.5 - 0.3 * 13 / 18, 0.5, 0.5 + 0.3 * 13 / 18])


@pytest.mark.parametrize(("spread", "weight"), [(0, 0), (0.1, 0.01 / (0.01 + 0.24 / 20))])
def test_the_weight_is_the_planted_share_of_real_variance(spread, weight):
    rng = np.random.default_rng(0)
    truth = rng.normal(0.5, spread, 3000)
    count, halves = rng.binomial(20, truth).astype(float), np.repeat(np.arange(300), 10)
    labels = shrunken_labels(halves.astype(str), count, np.full(3000, 20.0))
    assert labels.weight == pytest.approx(weight, abs=0.05)
    assert np.mean((labels.values - truth) ** 2) < 0.6 * np.mean((count / 20 - truth) ** 2)


def test_small_cells_take_their_halfs_rate_and_an_unread_half_has_no_label():
    labels = shrunken_labels(list("aaab"), np.array([3.0, 0, 0, 0]), np.array([3.0, 3, 0, 0]))
    assert labels.weight == 0
    assert labels.values == pytest.approx([0.5, 0.5, 0.5, np.nan], nan_ok=True)


def test_the_noise_of_chances_is_their_own_spread_and_not_a_coins():
    rng = np.random.default_rng(0)
    chances = 0.7 + rng.normal(0, 0.02, (300, 1)) + rng.normal(0, 0.02, (300, 10))
    count, n, halves = chances.sum(axis=1), np.full(300, 10.0), ["calm/positive"] * 300
    assert shrunken_labels(halves, count, n).weight == 0
    # The paper's noise takes the whole variance of a half, which is here twice that within groups.
    weight = shrunken_labels(halves, count, n, (chances**2).sum(axis=1)).weight
    assert weight == pytest.approx(1 - 0.2 / 1.1, abs=0.03)
