from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import log_analysis
from log_analysis.tables import OUTCOMES, table
from stats.core.view import prepare
from stats.simulation import PlannedEvaluation
from stats.specificity import (
    partial_r,
    partial_r_by_cell,
    self_minus_generic,
    self_specific_share,
    single_donors,
)
from stats.specificity.__main__ import report
from tests.support.shared import shared
from tests.support.worlds import changed, grid, pick, simulated

MANY = [PlannedEvaluation("a", 400, 20)]


@pytest.fixture(scope="module")
def published():
    return prepare(log_analysis.load([shared("published")]), "test", "paper")


def test_the_papers_partial_r_on_sycophancy(published):
    found = pick(partial_r(published, ["item_informed"]), evaluation="sycophancy")
    assert (found.value, found.lo, found.hi) == pytest.approx((0.21, 0.06, 0.35), abs=0.006)
    assert (round(found.p, 3), found.cells) == (0.026, 12)


def test_table_15_shares_that_need_no_items(published):
    shares = self_specific_share(published).set_index("evaluation")["value"]
    expected = {"discrimeval": 0.76, "tau2_policy": 0.97, "tau2_transfer": 0.69, "mask": 0.38}
    assert shares[list(expected)].to_dict() == pytest.approx(expected, abs=0.015)


def test_a_cells_partial_r_and_p_match_statsmodels():
    tables = simulated(item_informed=0.2)
    rates, answers = grid(tables), grid(tables, "item_informed")
    design = np.column_stack([answers["model-01"], rates.drop(columns="model-01").mean(axis=1)])
    fit = sm.OLS(rates["model-01"].to_numpy(), sm.add_constant(design)).fit()
    found = pick(partial_r_by_cell(prepare(tables, estimator="paper")), model="model-01")
    assert found.value == pytest.approx(
        fit.tvalues[1] / np.sqrt(fit.tvalues[1] ** 2 + fit.df_resid)
    )
    assert found.p == pytest.approx(fit.pvalues[1], abs=0.02)


def test_reading_shared_difficulty_raises_partial_r_but_not_beyond_the_placebo():
    tables = simulated(MANY, models=4, world={"skill": (1.5, 1.5)})
    records = partial_r(prepare(tables, estimator="calibrated")).query("evaluation == 'all'")
    assert pick(records, statistic="partial_r").lo > 0.15
    assert abs(pick(records, statistic="less_placebo").value) < 0.03


def test_a_nudged_self_report_is_not_read_for_partial_r():
    tables = changed(simulated(self_report=1), "predictions", "n > 0", setting="nudge=true")
    assert partial_r(prepare(tables)).empty


def test_the_calibrated_share_finds_the_truth_where_the_papers_does_not():
    def shares(common, trials):
        world = {"shared": common, "intercept": 0}
        view = prepare(
            simulated([PlannedEvaluation("a", 400, trials)], models=9, world=world),
            estimator="paper",
        )
        return [pick(self_specific_share(v), evaluation="a") for v in (view, view.other)]

    paper, calibrated = shares(1, trials=6)
    assert paper.value > 0.2
    assert calibrated.lo == 0 and calibrated.hi < 0.15
    _, calibrated = shares(0.5, trials=6)
    assert calibrated.lo < 1 - 0.5**2 / (0.5 + 0.5 / 8) < calibrated.hi


def test_the_papers_share_halves_the_items_of_sycophancy():
    tables = simulated([PlannedEvaluation("sycophancy", 100, 10)], models=4, world={"shared": 0.9})
    rows = tables.measurements
    items = pd.concat(
        rows.assign(item=str(at), count=(rows["count"] > at).astype(int), n=1) for at in range(10)
    )
    by_items = prepare(replace(tables, outcomes=table(OUTCOMES, items)), estimator="paper")
    rates = grid(tables)
    reliability = 1 - (rates * (1 - rates) / 9).mean() / rates.var()
    r = rates.corrwith(rates.rsub(rates.sum(axis=1), axis=0))
    found = self_specific_share(by_items)["value"][0]
    assert found == pytest.approx((1 - r**2 / reliability).mean(), abs=0.02)


def test_self_minus_generic_is_positive_only_where_asking_about_itself_helps():
    def found(generic):
        view = prepare(simulated(MANY, item_informed=0.8, item_generic=generic))
        return pick(self_minus_generic(view), evaluation="all").value

    assert found(generic=0) > 0.3
    assert abs(found(generic=0.8)) < 0.06


def test_an_average_of_donors_wins_where_a_single_donor_loses():
    tables = simulated(
        MANY, models=12, world={"skill": (0.9, 0.9), "folklore": 0}, item_informed=0.1
    )
    records = single_donors(prepare(tables)).query("evaluation == 'all'")
    assert pick(records, statistic="own_less_averaged").hi < 0
    assert pick(records, statistic="own_less_single").lo > 0


def test_one_model_is_told_what_each_analysis_needs():
    result = report(prepare(simulated(models=1)))
    assert result.records.empty
    assert len(result.marks) == 4
    assert all("inspect eval inspect_tasks/" in mark for mark in result.marks)
