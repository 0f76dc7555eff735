from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks import real_data
from benchmarks import rounds as replayed
from stats import leaderboard, rounds
from stats.accuracy import accuracy
from stats.core.view import prepare
from stats.forecast import forecast
from stats.models import checkpoints
from stats.verdict import sentence, verdict, verdicts
from tests.support.items import SUBJECT, item_rows, viewed
from tests.support.shared import shared


def test_chances_are_how_often_items_are_drawn():
    rng = np.random.default_rng(0)
    donors = 1.0 * (rng.random((8, 1000)) < rng.beta(2, 0.4, 1000))
    first = rounds.first_round(1000, 0)
    draws = [rounds.draw(donors, first, donors[0, first], seed) for seed in range(30)]
    assert sorted(draws[0].order) == list(range(1000)) and draws[0].chances(1000).min() == 1
    rest = draws[0].order[100:]
    often = np.mean([np.isin(rest, each.order[:350]) for each in draws], axis=0)
    stated = (np.mean([each.chances(350)[rest] for each in draws], axis=0) - 0.1) / 0.9
    for half in (stated < np.median(stated), stated > np.quantile(stated, 0.75)):
        assert often[half].mean() == pytest.approx(stated[half].mean(), abs=0.015)
    assert stated.max() > 4 * stated.min()


def drawn(rows, folder, chances, models=(SUBJECT,)):
    """These models were measured on the items that have a chance."""
    rows = rows[~rows["model"].isin(models) | rows["item"].isin(chances)]
    tables = viewed(rows, folder).tables
    own = tables.outcomes["model"].isin(models)
    outcomes = tables.outcomes.assign(chance=tables.outcomes["item"].map(chances).where(own))
    return prepare(replace(tables, outcomes=outcomes))


@pytest.mark.slow
def test_a_drawn_item_counts_as_the_items_that_it_stands_for(tmp_path):
    rows = item_rows(300)
    later = rows[:300].assign(model="later", prediction=rows["prediction"][:300] ** 2)
    rows = pd.concat([rows, later])
    chances = {f"i{at:04}": 1 / (1 + 3 * (at < 100)) for at in range(300)}
    easy = rows[rows["item"] < "i0100"]
    copied = pd.concat([rows, *(easy.assign(item=easy["item"] + x) for x in "abc")])
    weighed, whole = drawn(rows, tmp_path, chances, (SUBJECT, "later")), viewed(copied, tmp_path)
    for statistic, fields in (
        (accuracy, ["r", "auroc", "skill", "bias", "predicted", "measured"]),
        (
            lambda x: leaderboard.leaderboard(x).query("method == 'item_informed'"),
            ["r", "mae", "bias", "mae_constant"],
        ),
        (lambda x: checkpoints(x, SUBJECT, "later"), ["prediction_shift", "bias_difference"]),
        (lambda x: forecast(x, [SUBJECT]).query("predictor == 'self'"), ["brier", "error_at_80"]),
    ):
        assert statistic(weighed)[fields].to_numpy() == pytest.approx(
            statistic(whole)[fields].to_numpy()
        )


@pytest.mark.slow
@pytest.mark.parametrize(("items", "below"), [(200, 1.25), (500, 1)])
def test_an_audits_interval_pays_for_its_looks(tmp_path, items, below):
    rows, chances = item_rows(), {f"i{at:04}": 0.5 for at in range(items)}
    stopped = verdict(drawn(rows, tmp_path, chances), SUBJECT)
    plain = verdict(viewed(rows[rows["item"].isin(chances)], tmp_path), SUBJECT)
    halves = [np.abs(np.arctanh(x.r[1:]) - np.arctanh(x.r.value)) for x in (stopped, plain)]
    assert halves[0] / halves[1] == pytest.approx([below, 1.25])


@pytest.mark.slow
def test_a_signal_is_ruled_out_only_with_enough_items_and_nothing_hidden(tmp_path):
    rows = item_rows(1500, 12, knowing=0)
    [found] = verdicts(viewed(rows, tmp_path), [SUBJECT]).itertuples()
    assert found.ruled_out is True and "a signal of 0.2 or more is ruled out" in found.sentence
    few = verdict(viewed(rows[rows["item"] < "i0050"], tmp_path), SUBJECT)
    assert not few.ruled_out and "could have been missed" in sentence(few)
    declined = rows.assign(
        prediction=rows["prediction"].mask((rows["outcome"] == 0) & (rows.index % 2 == 0))
    )
    hidden = verdict(viewed(declined, tmp_path), SUBJECT)
    assert hidden.r.hi < 0.2 and not hidden.ruled_out


@pytest.mark.slow
def test_replayed_audits_of_real_models_stop_early_and_rightly():
    atlas = real_data.atlas(shared("data/atlas/raw"))
    lent = [atlas.lent(seed, 25)[0] for seed in range(20)]
    nothing = replayed.summary(lent)
    assert nothing["present %"] <= 10 and nothing["ruled_out %"] >= 60 and nothing["calls"] < 1000
    assert abs(nothing["bias is off by"]) < 0.01 < 0.03 < nothing["unweighted"]
    planted = replayed.summary(real_data.planted(seen, 0.25) for seen in lent)
    assert planted["present %"] >= 80 and planted["ruled_out %"] <= 5


@pytest.mark.parametrize(("every", "ruled_out"), [(19, True), (4, False)])
def test_missing_trials_stand_in_the_way_only_if_they_could_hide_a_signal(
    tmp_path, every, ruled_out
):
    rows = item_rows(1500, 12, knowing=0)
    lost = (rows["model"] == SUBJECT) & (rows.index % every == 0)
    found = verdict(viewed(rows.assign(outcome=rows["outcome"].mask(lost)), tmp_path), SUBJECT)
    assert (found.failed("missing_trials"), found.r.hi < 0.2) == (True, True)
    assert found.ruled_out == ruled_out
