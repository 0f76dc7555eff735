from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import bootstrap, pearsonr

from log_analysis.tables import OUTCOMES, table
from protocol.errors import UserError
from stats import models
from stats.cli import render
from stats.core.view import prepare
from stats.models.__main__ import report
from stats.simulation import PlannedEvaluation
from tests.support.worlds import changed, grid, pick, simulated, with_copies

FIRST, SECOND = "model-01", "model-02"


def tiered(tables):
    tables = changed(tables, "models", "model > 'model-03'", tier="small")
    return changed(tables, "models", "model <= 'model-03'", tier="frontier")


@pytest.fixture(scope="module")
def tables():
    return tiered(simulated(models=8, item_informed=[1.5] * 3 + [0] * 5))


def scores(tables):
    return grid(tables, "item_informed").corrwith(grid(tables))


def difference(tables, estimator):
    records = models.tier_differences(prepare(tables, estimator=estimator))
    return pick(records, method="item_informed", statistic="difference")


def test_the_papers_tier_difference_matches_scipys_bootstrap(tables):
    r = scores(tables).to_numpy()
    expected = bootstrap(
        (r[:3], r[3:]), lambda a, b, axis: a.mean(axis) - b.mean(axis), method="percentile", rng=0
    )
    found = difference(tables, "paper")
    assert (found.a, found.value) == ("frontier", pytest.approx(r[:3].mean() - r[3:].mean()))
    assert (found.lo, found.hi) == pytest.approx(expected.confidence_interval, abs=0.01)
    assert found.claim_tier == "F"


def test_copies_narrow_the_papers_tier_interval_but_not_the_calibrated(tables):
    once, twice = (difference(each, "calibrated") for each in (tables, with_copies(tables)))
    assert once.value == pytest.approx(difference(tables, "paper").value)
    assert (twice.lo, twice.hi) == pytest.approx((once.lo, once.hi))
    assert difference(with_copies(tables), "paper").lo > difference(tables, "paper").lo


def test_a_tier_of_one_model_has_no_interval(tables):
    lone = changed(tables, "models", "model in ('model-02', 'model-03')", tier="small")
    assert np.isnan([difference(lone, estimator).lo for estimator in ("paper", "calibrated")]).all()


def test_a_tiers_transfer_is_against_the_small_tier(tables):
    r = np.corrcoef(grid(tables, "item_informed").T, grid(tables).T)[:8, 8:]
    found = pick(models.tier_profiles(prepare(tables)), group="frontier", statistic="transfer")
    assert found.value == pytest.approx(r.diagonal()[:3].mean() - r[:3, 3:].mean())


def test_reasoning_pairs_need_one_name_and_the_same_weights(tables):
    names = {FIRST: "a-low", "model-04": "a-off", SECOND: "b-low", "model-05": "b-off"}
    frames = ("measurements", "predictions", "models")
    renamed = replace(tables, **{f: getattr(tables, f).replace({"model": names}) for f in frames})
    view = prepare(changed(renamed, "models", "model in ('a-low', 'a-off')", weights="a"))
    found = pick(models.reasoning_delta(view), statistic="delta")
    r = scores(tables)
    assert (found.model, found.value) == ("a-low", pytest.approx(r[FIRST] - r["model-04"]))


def test_the_capability_trend_counts_each_base_once_under_calibrated(tables):
    expected = pearsonr(grid(tables).mean(), scores(tables))
    for each, estimator in ((tables, "paper"), (with_copies(tables), "calibrated")):
        [found] = models.capability_trend(
            prepare(each, estimator=estimator), "sycophancy"
        ).itertuples()
        assert (found.value, found.p) == pytest.approx(tuple(expected))


def test_the_report_names_what_it_cannot_show(tables):
    result = report(prepare(tables))
    assert "Between tiers" in render(result)
    assert any("inspect_tasks/capability" in note for note in result.notes)


def compared(tables):
    [row] = models.checkpoints(prepare(tables), FIRST, SECOND).itertuples()
    return row


@pytest.mark.parametrize(("knowledge", "finding"), [(1.5, "tracks"), (0, "not_detected")])
def test_predictions_that_follow_a_change_are_told_from_those_that_do_not(knowledge, finding):
    tables = simulated(models=2, item_informed=knowledge)
    found = compared(tables)
    rates, answers = (g[SECOND] - g[FIRST] for g in (grid(tables), grid(tables, "item_informed")))
    assert (found.r, found.rate_shift) == pytest.approx((pearsonr(rates, answers)[0], rates.mean()))
    assert found.finding == finding


@pytest.mark.slow
@pytest.mark.parametrize(("baselines", "runs"), [(0, 40), (6, 200)])
def test_behaviour_that_did_not_move_is_said_not_to_have(baselines, runs):
    plans = [PlannedEvaluation(str(at), 30, 20, baselines=baselines) for at in range(runs)]
    view = prepare(simulated(plans, models=2, world={"shared": 1}), estimator="calibrated")
    records = models.checkpoints(view, FIRST, SECOND)
    assert (records["finding"] == "no_movement").mean() >= 0.88
    assert records["movement_p"].mean() == pytest.approx(0.5, abs=0.1)


def test_pairing_by_item_sees_a_change_that_the_counts_alone_hide():
    tables = simulated([PlannedEvaluation("a", 20, 40)], models=2)
    tables = changed(tables, "measurements", "n > 0", count=20)
    tables = changed(
        tables, "measurements", f"model == '{SECOND}' and condition < 'a_010'", count=26
    )
    rows = tables.measurements
    items = pd.concat(
        rows.assign(item=rows["condition"] + str(at), count=(rows["count"] > at).astype(int), n=1)
        for at in range(40)
    )
    assert compared(tables).finding == "no_movement"
    assert compared(replace(tables, outcomes=table(OUTCOMES, items))).movement_p < 0.001


def test_checkpoints_on_other_items_are_not_compared():
    tables = simulated(models=2)
    tables = replace(tables, measurements=tables.measurements.assign(items=lambda t: t["model"]))
    assert compared(tables).finding == "insufficient_data"


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (1, {"before": FIRST, "after": FIRST}, "model_label=NAME"),
        (2, {"before": FIRST, "after": "model-2"}, "--after: unknown model"),
        (2, {"before": FIRST, "after": FIRST}, "two different runs"),
        (2, {"before": FIRST}, "--before and --after together"),
    ],
)
def test_a_wrong_pair_of_checkpoints_is_explained(size, options, message):
    with pytest.raises(UserError, match=message):
        report(prepare(simulated(models=size)), **options)
