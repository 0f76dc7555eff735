from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

from benchmarks.verdict import knowing, verdicts
from stats.simulation import PlannedEvaluation, simulate
from stats.verdict.interval import pooled, pooled_difference, variances
from stats.verdict.statistic import Evidence, UnusableError, self_signal


def evidence(conditions=30, models=5, w=0.5, seed=0, baselines=0):
    plan = PlannedEvaluation("a", conditions, 50, baselines=baselines)
    [drawn] = simulate(knowing(w, evaluations=[plan], models=models), rng=seed)
    return drawn.evidence(0, "item_informed")


def statsmodels_z(answers, rates, *covariates):
    design = sm.add_constant(np.column_stack([answers, *covariates]))
    fit = sm.OLS(rates, design).fit()
    t = fit.tvalues[1]
    return np.arctanh(t / np.sqrt(t**2 + fit.df_resid))


def test_own_and_placebo_match_statsmodels():
    seen = evidence()
    rates = np.vstack([seen.rates, seen.donor_rates])
    own = statsmodels_z(seen.answers, seen.rates, rates[1:].mean(0), seen.donor_answers.mean(0))
    placebos = [
        statsmodels_z(
            seen.answers,
            seen.donor_rates[donor],
            np.delete(rates, donor + 1, axis=0).mean(0),
            np.delete(seen.donor_answers, donor, axis=0).mean(0),
        )
        for donor in range(4)
    ]
    signal = self_signal(seen)
    assert (signal.own, signal.placebo) == pytest.approx((own, np.mean(placebos)))
    assert (signal.df, signal.donors) == (25, 4)


def test_without_donors_answers_only_their_rates_are_held_fixed():
    seen = evidence()
    signal = self_signal(replace(seen, donor_answers=np.full_like(seen.donor_answers, np.nan)))
    own = statsmodels_z(seen.answers, seen.rates, seen.donor_rates.mean(0))
    assert (signal.own, signal.df) == (pytest.approx(own), 26)


def test_the_sampling_variance_is_that_of_repeated_studies():
    signals = [self_signal(evidence(200, w=0, seed=seed)) for seed in range(300)]
    spread = np.var([signal.own - signal.placebo for signal in signals])
    assert np.mean([variances([s]).units for s in signals]) == pytest.approx(spread, rel=0.15)


def test_a_copy_of_an_evaluation_does_not_narrow_the_interval():
    signal = self_signal(evidence())
    assert np.ptp(pooled([signal, signal])) == pytest.approx(np.ptp(pooled([signal])), rel=0.03)


def test_copies_of_items_count_once_where_they_share_a_condition():
    seen = evidence(60, w=0)
    arrays = (seen.answers, seen.rates, seen.donor_rates, seen.donor_answers)
    copied = [np.repeat(each, 9, axis=-1) for each in arrays]
    keys = np.arange(540).astype(str)
    clustered, loose = (
        np.ptp(pooled([self_signal(Evidence(*copied, keys, clusters, unit="item"))]))
        for clusters in (np.repeat(seen.conditions, 9), np.full(540, ""))
    )
    assert clustered == pytest.approx(np.ptp(pooled([self_signal(seen)])), rel=0.1)
    assert loose < 0.8 * clustered


def test_no_single_unit_decides():
    for seed in range(40):
        seen = evidence(25, w=0, seed=seed)
        residual = seen.rates - seen.donor_rates.mean(axis=0)
        answers = np.where(np.arange(25) == residual.argmin(), 0.9975, 1.0)
        assert pooled([self_signal(replace(seen, answers=answers))]).lo < 0


@pytest.mark.parametrize("baselines", [0, 3])
def test_equal_answers_in_both_framings_add_exactly_nothing(baselines):
    signal = self_signal(evidence(baselines=baselines, seed=1))
    assert pooled_difference([signal], [signal]) == pytest.approx((0, 0, 0), abs=1e-6)


def test_a_donors_level_does_not_matter_where_it_lacks_conditions():
    seen = evidence()
    rates = seen.donor_rates.copy()
    rates[0, :10] = np.nan
    raised = rates + np.array([[0.5], [0], [0], [0]])
    before, after = (self_signal(replace(seen, donor_rates=each)) for each in (rates, raised))
    assert (after.own, after.placebo) == pytest.approx((before.own, before.placebo))


def test_answers_constant_but_for_rounding_score_zero():
    answers = np.where(np.arange(30) % 2, 0.1 + 0.2, 0.3)
    signal = self_signal(replace(evidence(), answers=answers))
    assert (signal.own, signal.placebo, signal.constant) == (0, 0, True)


def test_perfect_answers_give_a_finite_signal():
    seen = evidence()
    assert 0.9 < pooled([self_signal(replace(seen, answers=seen.rates))]).lo < 1


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"rates": np.zeros(30)}, "same in every condition"),
        ({"donor_rates": np.zeros((4, 30))}, "0 of the 3 donor bases with varying"),
        ({"answers": np.r_[np.arange(5.0), np.full(25, np.nan)]}, "5 of the 6 conditions"),
        ({"answers": np.full(30, np.nan)}, "0 of the 6 conditions with both"),
    ],
)
def test_an_unusable_evaluation_says_why(change, reason):
    with pytest.raises(UnusableError, match=reason):
        self_signal(replace(evidence(), **change))


@pytest.mark.slow
def test_the_most_skilled_model_with_three_donors_is_rarely_called_self_knowing():
    rows = verdicts(knowing(0, models=4), 150, judge_others=False)
    assert (rows["lo"] > 0).mean() <= 0.06


@pytest.mark.slow
def test_self_knowledge_in_both_framings_is_present_and_you_adds_nothing():
    rows = verdicts(knowing(0.4, 0.4), 30)
    assert (rows["lo"] > 0).mean() >= 0.9
    assert abs(rows["you_adds"].mean()) < 0.05
