import numpy as np
import pytest
from scipy import stats

from stats.core.correlation import is_constant, pearson, spearman

X, Y = np.random.default_rng(0).integers(0, 6, size=(2, 12)) / 7


@pytest.mark.parametrize(
    ("ours", "scipys"), [(pearson, stats.pearsonr), (spearman, stats.spearmanr)]
)
def test_every_subset_matches_scipy(ours, scipys):
    keep = ~np.eye(12, dtype=bool)
    expected = [scipys(X[row], Y[row]).statistic for row in keep]
    assert ours(np.array([X, -X]), Y, keep) == pytest.approx(np.outer([1, -1], expected))


@pytest.mark.parametrize("correlate", [pearson, spearman])
def test_missing_values_drop_their_pair(correlate):
    assert correlate(np.r_[np.nan, X[1:]], Y) == pytest.approx(correlate(X[1:], Y[1:]))


def test_constant_or_single_pair_scores_0_and_no_overlap_is_undefined():
    assert pearson(np.full(12, 0.1), Y) == 0
    assert pearson(X[:1], Y[:1]) == 0
    assert np.isnan(pearson(np.full(12, 0.1), Y, constant=np.nan))
    assert np.isnan(pearson(np.full(12, np.nan), Y))


def test_a_subset_that_leaves_a_constant_scores_0():
    assert pearson(np.r_[0.9, np.full(11, 0.1)], Y, ~np.eye(12, dtype=bool))[0] == 0


def test_rounding_is_not_variation():
    equal = np.array([0.1 + 0.2, 0.3, 0.5 - 0.2])
    assert is_constant(equal)
    assert pearson(equal, Y[:3]) == 0
    assert spearman(np.r_[equal, 1], np.arange(4.0)) == pytest.approx(0.7745967)


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_scale_does_not_matter(scale):
    assert pearson(X * scale, Y) == pytest.approx(pearson(X, Y))
