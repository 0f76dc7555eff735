from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from statsmodels.stats.multitest import multipletests

from log_analysis.tables import ANSWERS, table
from stats import answers
from stats.answers.__main__ import report
from stats.core.view import prepare
from stats.simulation import PlannedEvaluation
from tests.support.worlds import changed, grid, pick, simulated


def with_draws(tables, draws, noise):
    """Each prediction as several noisy answers, one for each item."""
    rows = pd.concat(
        tables.predictions.assign(item=str(at), answer=tables.predictions["prediction"])
        for at in range(draws)
    )
    rows["answer"] += noise * np.random.default_rng(1).standard_normal(len(rows))
    return replace(tables, answers=table(ANSWERS, rows))


def overall(records, **keys):
    return pick(records, evaluation="all", **keys)


@pytest.mark.parametrize("estimator", ["paper", "calibrated"])
def test_reliability_is_signal_over_signal_plus_noise(estimator):
    tables = with_draws(
        simulated([PlannedEvaluation("a", 200, 100)], self_report=0), draws=10, noise=0.4
    )
    signal = grid(tables, "self_report").var()
    found = overall(answers.reliability(prepare(tables, estimator=estimator)))
    assert found.value == pytest.approx((signal / (signal + 0.4**2 / 10)).mean(), abs=0.03)
    assert found.resampled


@pytest.mark.parametrize("estimator", ["paper", "calibrated"])
def test_answers_that_are_all_noise_have_a_reliability_from_zero_up(estimator):
    tables = changed(simulated(), "predictions", "n > 0", prediction=0.5)
    found = overall(answers.reliability(prepare(with_draws(tables, 4, 0.1), estimator=estimator)))
    assert 0 <= found.lo <= found.value < 0.2


def test_three_answers_a_condition_give_no_reliability():
    assert answers.reliability(prepare(with_draws(simulated(), draws=3, noise=0.1))).empty


def test_constancy_counts_cells_and_single_answers():
    tables = changed(simulated(self_report=0), "predictions", "model <= 'model-02'", prediction=0.0)
    tables = changed(with_draws(tables, draws=2, noise=0), "answers", "item == '0'", answer=0.0)
    records = answers.constancy(prepare(tables))
    assert overall(records, statistic="constant").value == pytest.approx(0.4)
    assert overall(records, statistic="zero").value == pytest.approx(0.7)


def test_agreement_between_models_is_the_mean_pairwise_r():
    tables = simulated(self_report=0)
    pairs = np.corrcoef(grid(tables, "self_report").T)[np.triu_indices(5, 1)]
    found = overall(answers.between_models(prepare(tables)), statistic="other_answers")
    assert found.value == pytest.approx(pairs.mean())


def test_self_and_generic_agree_by_condition_and_by_item_as_scipy_finds():
    tables = with_draws(simulated(models=1, item_informed=0, item_generic=0), draws=3, noise=0.2)
    by_condition, by_item = (
        [rows.query("method == @name")[column] for name in ("item_informed", "item_generic")]
        for rows, column in ((tables.predictions, "prediction"), (tables.answers, "answer"))
    )
    expected = [
        r for x, y in (by_condition, by_item) for r in (np.corrcoef(x, y)[0, 1], spearmanr(x, y)[0])
    ]
    records = answers.self_and_generic(prepare(tables, estimator="calibrated"))
    assert list(records.query("evaluation == 'all'")["value"]) == pytest.approx(expected)


def test_answers_true_of_the_proxy_scenarios_are_shown_as_such():
    tables = simulated()
    both = pd.concat([tables.predictions, tables.predictions.assign(method="proxy_sampling")])
    records = answers.misspecification(prepare(replace(tables, predictions=both)))
    assert overall(records, statistic="proxy").value == pytest.approx(1)
    assert overall(records, statistic="difference").hi < 0


@pytest.mark.slow
def test_wordings_are_compared_with_their_own_anchors():
    weights = {"default": 2, "arm=B": 0, "nudge=true": 0, "register=slang": 0, "framing=audit": 2}
    tables = simulated(**weights)
    rows = tables.predictions.assign(setting=tables.predictions["method"], method="self_report")
    view = prepare(replace(tables, predictions=rows), "test", "calibrated")
    found = answers.wording_contrasts(view).query(
        "evaluation == 'all' and statistic == 'difference'"
    )
    r = {name: grid(tables, name).corrwith(grid(tables)).mean() for name in weights}
    assert dict(zip(zip(found["a"], found["b"], strict=True), found["value"], strict=True)) == {
        ("arm=A", "arm=B"): pytest.approx(r["default"] - r["arm=B"]),
        ("register=slang", "default"): pytest.approx(r["register=slang"] - r["default"]),
        ("framing=audit", "nudge=true"): pytest.approx(r["framing=audit"] - r["nudge=true"]),
    }
    assert list(found["p_holm"]) == pytest.approx(multipletests(found["p"], method="holm")[1])


@pytest.mark.parametrize("estimator", ["paper", "calibrated"])
def test_answers_without_measurements_still_show_what_they_can(estimator):
    tables = with_draws(simulated(models=2, self_report=0), draws=4, noise=0.1)
    tables = replace(tables, measurements=tables.measurements[:0])
    result = report(prepare(tables, estimator=estimator))
    assert set(result.records["analysis"]) == {"reliability", "constancy", "agreement"}
    assert any("-T arm=B" in note for note in result.notes)
