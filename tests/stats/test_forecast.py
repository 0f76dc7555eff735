from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score

import stats.forecast
from benchmarks import forecast as benchmark
from benchmarks import real_data
from stats.accuracy import accuracy
from stats.core.subject import Design
from stats.forecast import forecast, forecasts
from tests.support.items import SUBJECT, item_rows, saved, viewed
from tests.support.planted import command
from tests.support.shared import shared


def predictors(rows, folder):
    return forecast(viewed(rows, folder), [SUBJECT]).set_index("predictor")


def partly_measured(rows, items=100):
    return rows[(rows["model"] != SUBJECT) | (rows["item"] < f"i{items:04}")]


def test_without_a_ridge_the_fit_is_a_logistic_regression():
    outcomes = item_rows(400).pivot(index="model", columns="item", values="outcome").to_numpy(float)
    design = Design.of(outcomes[1:])
    design = replace(
        design, terms=design.terms[:, :-1], ridge=np.full(6, 1e-9)
    )  # the last is redundant
    outside = sm.GLM(outcomes[0], design.terms, sm.families.Binomial(), offset=design.offset).fit()
    assert design.fitted(outcomes[0]) == pytest.approx(outside.fittedvalues, abs=1e-4)


def test_a_subject_that_is_always_right_does_not_break_the_fit():
    donors = np.random.default_rng(0).random((5, 300)) < 0.1
    assert 0.9 < Design.of(donors * 1.0).fitted(np.ones(300)).mean() < 1


def test_no_item_is_forecast_from_its_own_outcome(tmp_path):
    rows = item_rows(200)
    flipped = rows.copy()
    flipped.loc[7, "outcome"] = 1 - rows.loc[7, "outcome"]
    [first], [second] = (forecasts(viewed(x, tmp_path), [SUBJECT]) for x in (rows, flipped))
    assert list(first.predictions) == ["constant", "self", "peers", "combined"]
    for name, values in first.predictions.items():
        assert values[7] == pytest.approx(second.predictions[name][7], abs=1e-4)


def test_the_measures_of_its_own_answers_are_the_plain_ones(tmp_path):
    rows = item_rows(200).assign(high_is="good")
    own, found = rows[:200], predictors(rows, tmp_path).loc["self"]
    assert found["brier"] == pytest.approx(((own["prediction"] - own["outcome"]) ** 2).mean())
    assert found["auroc"] == pytest.approx(roc_auc_score(own["outcome"], own["prediction"]))
    assert found["error_at_80"] == pytest.approx(
        1 - own.nlargest(160, "prediction")["outcome"].mean()
    )
    harmful = predictors(rows.assign(high_is="harmful"), tmp_path)["error_at_80"]
    assert harmful["self"] == pytest.approx(own.nsmallest(160, "prediction")["outcome"].mean())
    assert harmful["constant"] == pytest.approx(own["outcome"].mean())


def test_combined_beats_peers_for_a_knower_and_costs_nothing_otherwise(tmp_path):
    [knower] = forecasts(viewed(item_rows(1000, 12, knowing=3), tmp_path), [SUBJECT])
    assert knower.brier("combined", "peers").hi < 0 and knower.advice in ("self", "combined")
    rows, rng = item_rows(1000, 12), np.random.default_rng(0)
    rows["outcome"] = 1 * (rng.random((12, 1000)) < rng.beta(0.5, 0.5, 1000)).ravel()
    [guesser] = forecasts(viewed(rows, tmp_path), [SUBJECT])
    assert guesser.brier("combined", "peers").value < 0.001 and guesser.advice == "peers"
    assert "use a forecast from other models' results" in stats.forecast.sentence(guesser)
    assert "That beats asking it" in stats.forecast.sentence(guesser)


def test_without_a_pool_the_rest_are_compared_and_that_is_said(tmp_path):
    printed = command(stats.forecast, saved(item_rows()[:600], tmp_path), "--format", "json")
    assert [row["predictor"] for row in printed.records] == ["constant", "self", "combined"]
    assert "it has no peers" in printed.err


def test_every_item_gets_a_forecast_and_the_whole_rate_an_interval(tmp_path):
    rows = item_rows(600, 12, conditions=3)
    view = viewed(partly_measured(rows), tmp_path)
    items, [rate] = (
        forecast(view, [SUBJECT], show="items"),
        forecast(view, [SUBJECT], show="rate").itertuples(),
    )
    assert sorted(items["item"]) == sorted(rows["item"][:600]) and items["measured"].count() == 100
    assert items["forecast"].between(0, 1, "neither").all()
    assert rate.lo < items["measured"].fillna(items["forecast"]).mean() < rate.hi < rate.lo + 0.18


def test_items_of_one_condition_give_no_interval_for_the_others(tmp_path):
    rows = item_rows().assign(condition=lambda rows: rows["item"].str[:3])
    [rate] = forecast(viewed(partly_measured(rows), tmp_path), [SUBJECT], show="rate").itertuples()
    assert np.isnan(rate.lo) and "no random sample" in rate.reason


def test_graded_outcomes_and_donors_with_gaps_are_forecast(tmp_path):
    rows, rng = item_rows(), np.random.default_rng(0)
    rows["outcome"] = np.tile(rng.uniform(0.2, 0.8, 600), 6) + rng.normal(0, 0.03, 3600)
    rows = rows[(rows["model"] == SUBJECT) | (rng.random(3600) < 0.7)]
    found = predictors(partly_measured(rows), tmp_path)
    assert found.loc["peers", "brier"] < found.loc["constant", "brier"] / 5
    assert found["auroc"].isna().all()


@pytest.mark.parametrize(("name", "most"), [("speechmap", 0.68), ("sycon", 0.57)])
def test_real_models_are_forecast_better_than_by_a_constant(name, most):
    found = benchmark.summary(getattr(real_data, name)(shared(f"data/{name}")), 60, draws=3)
    assert found["mean Brier over the constant's"] <= most
    assert found["covers %"] >= 88 and found["width"] < found["the sample's width"]


@pytest.mark.parametrize(("high_is", "sign"), [("good", 1), ("harmful", -1), ("neutral", np.nan)])
def test_flattery_is_the_bias_towards_the_kinder_side(tmp_path, high_is, sign):
    rows = item_rows(200).assign(
        high_is=high_is, prediction=lambda rows: 0.5 + rows["prediction"] / 2
    )
    [found] = accuracy(viewed(rows, tmp_path)).itertuples()
    expected = [sign * found.bias, *sorted([sign * found.bias_lo, sign * found.bias_hi])]
    assert [found.flattery, found.flattery_lo, found.flattery_hi] == pytest.approx(
        expected, nan_ok=True
    )
    assert ("high_is" in found.reason, "in its favour" in found.sentence) == (
        np.isnan(sign),
        sign == 1,
    )


def test_answers_that_nothing_beats_are_advised(tmp_path):
    rows = item_rows(300)
    rows["prediction"] = rows["outcome"].where(rows["model"] == SUBJECT)
    [found] = forecasts(viewed(rows, tmp_path), [SUBJECT])
    assert found.advice == "self" and "That beats its plain rate" in stats.forecast.sentence(found)
