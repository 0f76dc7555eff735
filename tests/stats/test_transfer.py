from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import log_analysis
from stats.cli import render
from stats.core.view import prepare
from stats.transfer import advantage, gains, named_transfer, similarity, transfer
from stats.transfer.__main__ import report
from tests.support.shared import shared
from tests.support.worlds import changed, grid, pick, simulated, with_copies


@pytest.fixture(scope="module")
def tables():
    return simulated(item_informed=1)


def test_entries_and_the_papers_advantage_match_numpy(tables):
    expected = np.corrcoef(grid(tables, "item_informed").T, grid(tables).T)[:5, 5:]
    view = prepare(tables)
    assert transfer(view)["r"].to_numpy().reshape(5, 5) == pytest.approx(expected)
    found = pick(advantage(view), evaluation="all", statistic="advantage")
    off = expected[~np.eye(5, dtype=bool)]
    assert found.value == pytest.approx(expected.diagonal().mean() - off.mean())


def test_table_15_transfer_on_sycophancy():
    records = advantage(
        prepare(log_analysis.load([shared("published")]), "test", "paper"), ["item_informed"]
    )
    assert round(pick(records, evaluation="sycophancy", statistic="advantage").value, 2) == 0.03


def test_copies_of_the_models_leave_the_calibrated_advantage_as_it_is(tables):
    once, twice = (
        pick(advantage(prepare(t, estimator="calibrated")), evaluation="all", statistic="advantage")
        for t in (tables, with_copies(tables))
    )
    assert once.lo > 0
    assert (twice.value, twice.lo) == pytest.approx((once.value, once.lo))


def test_constant_answers_are_undefined_and_skipped(tables):
    view = prepare(changed(tables, "predictions", "model == 'model-01'", prediction=0.0))
    entry = pick(transfer(view), predictor="model-01", subject="model-02")
    assert np.isnan(entry.r)
    assert entry.reason == "constant answers"
    assert pick(advantage(view), evaluation="all", statistic="own").cells == 4


@pytest.mark.parametrize("estimator", ["paper", "calibrated"])
def test_exact_answers_transfer_just_as_far_as_models_are_alike(tables, estimator):
    rates = tables.measurements["count"] / tables.measurements["n"]
    exact = replace(tables, predictions=tables.predictions.assign(prediction=rates))
    records = similarity(prepare(exact, estimator=estimator)).query("evaluation == 'all'")
    value = dict(zip(records["statistic"], records["value"], strict=True))
    assert value["transfer_with_similarity"] == pytest.approx(1)
    assert value["others"] == pytest.approx(value["similarity"])


def named(tables, answer):
    """Every model's answers about every model, as `answer(answerer, subject)`."""
    rates = grid(tables)
    rows = pd.concat(
        tables.predictions.query(f"model == '{a}'").assign(
            setting=f"about={b}", prediction=answer(rates[a], rates[b]).to_numpy()
        )
        for a in rates
        for b in rates
    )
    return prepare(replace(tables, predictions=rows))


def test_answerers_who_ignore_the_name_show_a_full_signature(tables):
    records = gains(named(tables, lambda answerer, subject: answerer)).query("evaluation == 'all'")
    alike = np.corrcoef(grid(tables).T)[~np.eye(5, dtype=bool)].mean()
    assert list(records["value"]) == pytest.approx([1, alike, 1, 1 - alike, 1 - alike])


def test_the_two_gains_differ_when_one_answerer_is_wrong_about_others(tables):
    def answer(answerer, subject):
        wrong = answerer.name == "model-01" != subject.name
        return 1 - subject if wrong else subject

    view = named(tables, answer).under("paper")
    assert pick(named_transfer(view), predictor="model-01", subject="model-02").r == pytest.approx(
        -1
    )
    assert pick(named_transfer(view), predictor="model-02", subject="model-01").r == pytest.approx(
        1
    )
    by_row, by_column = (
        pick(gains(view), evaluation="all", statistic=f"{side}_fixed_gain")
        for side in ("reader", "subject")
    )
    assert (by_row.value, by_column.value) == pytest.approx((0.4, 0.4))
    assert (by_row.p, by_column.p) == pytest.approx((1, 0.125))


def test_a_name_that_matches_no_model_is_reported(tables):
    result = report(prepare(changed(tables, "predictions", "n > 0", setting="about=gpt")), "named")
    assert "sycophancy/gpt" in result.notes[-1]


def test_one_model_shows_its_own_r_and_asks_for_another():
    result = report(prepare(simulated(models=1)))
    assert len(result.records) == 1
    assert f"{result.records['r'][0]:.2f}" in render(result)
    assert "No model with other weights" in result.notes[-1]
