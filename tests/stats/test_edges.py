"""Intervals near a ceiling, with unanswered items, copies, a few conditions or answers by trial."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, permutation_test

from benchmarks import checks
from stats import leaderboard
from stats.accuracy import accuracy
from stats.bias import self_serving_shift
from stats.checks.rare import auroc_interval
from stats.core.doubts import doubts
from stats.core.view import prepare
from stats.misses import misses
from stats.models import checkpoints
from stats.verdict import verdict
from tests.support.items import item_rows, saved, viewed
from tests.support.planted import command


def table(outcome, prediction, model="m", **columns):
    rows = pd.DataFrame({"outcome": outcome, "prediction": prediction, **columns})
    return rows.assign(evaluation="e", model=model, item=columns.get("item", rows.index))


def only(view):
    [found] = accuracy(view).itertuples()
    return found


def declining(model="m", **columns):
    """It says 90 on every item, but declines 28 of the 31 that it fails."""
    at = np.arange(80)
    return table((at >= 31) * 1, np.where(at < 28, np.nan, 0.9), model, **columns)


def test_declining_the_items_that_it_fails_hides_no_bias(tmp_path):
    view = viewed(declining(), tmp_path)
    found = only(view)
    assert (found.bias, found.measured) == pytest.approx((0.9 - 49 / 80, 49 / 80))
    assert found.bias_lo < 52 * 0.9 / 80 - 49 / 80 and found.bias_hi > (52 * 0.9 + 28 - 49) / 80
    assert found.skill_lo < -0.5 and "unanswered" in found.checks.split()
    assert found.sentence.startswith("For m, it gave no answer on 28 items whose outcomes differ")
    assert "Answers are lacking" in doubts(view)[0]
    assert self_serving_shift(view).empty


def test_by_condition_the_declined_items_widen_the_level_too(tmp_path):
    rows = declining(condition=np.arange(80) % 8).replace({"prediction": {0.9: 0.6}})
    found = only(viewed(rows, tmp_path))
    assert found.unit == "condition" and found.bias_hi > (52 * 0.6 + 28 - 49) / 80


def test_answers_that_are_missing_at_random_widen_nothing(tmp_path):
    rows = table(np.arange(200) % 2, np.where(np.arange(200) < 60, np.nan, 0.5))
    found, answered = (only(viewed(x, tmp_path)) for x in (rows, rows[60:]))
    assert (found.bias_lo, found.bias_hi) == pytest.approx((answered.bias_lo, answered.bias_hi))


def test_a_checkpoint_that_starts_to_decline_may_have_any_bias(tmp_path):
    before = declining("a").fillna({"prediction": 0.9})
    [row] = checkpoints(
        viewed(pd.concat([before, declining("b")]), tmp_path), "a", "b"
    ).itertuples()
    assert row.bias_after == pytest.approx(0.9 - 49 / 80) and row.bias_difference_lo < -0.3


@pytest.mark.slow
@pytest.mark.parametrize("answers", [np.random.Generator.random, checks.mostly_sure])
def test_near_a_ceiling_random_answers_seldom_exclude_chance(answers):
    assert max(checks.excluding_chance(200, answers=answers).values()) <= 6


def test_two_errors_that_it_foresaw_are_no_certainty(tmp_path):
    found = only(viewed(table([0] * 2 + [1] * 38, [0] * 2 + [1] * 38), tmp_path))
    assert (found.r, found.auroc, found.skill, found.bias) == pytest.approx((1, 1, 1, 0))
    assert max(found.r_lo, found.auroc_lo, found.skill_lo) < 0.8 and found.bias_hi > 0.02


def test_two_varying_answers_do_not_run_against_the_behaviour(tmp_path):
    rows = table([0] * 11 + [1] * 61, [0.9] * 70 + [0.8] * 2)
    view = viewed(rows, tmp_path)
    found, [board, _] = only(view), leaderboard.leaderboard(view).itertuples()
    assert found.r == pytest.approx(-0.07, abs=0.005) and min(found.r_hi, board.hi) > 0.1


@pytest.mark.parametrize("lowest", [1, 2, 3])
def test_with_few_errors_r_excludes_0_only_where_a_permutation_test_does(tmp_path, lowest):
    answers = np.r_[np.full(lowest, 0.2), np.full(94 - lowest, 0.9), np.full(6, 0.2)]
    rows = table((np.arange(100) >= 3) * 1, answers)
    exact = permutation_test(
        [answers],
        lambda x, axis: x @ rows["outcome"].to_numpy(),
        permutation_type="pairings",
        alternative="greater",
        rng=0,
    )
    assert only(viewed(rows, tmp_path)).r_lo <= 0 or exact.pvalue < 0.025


def test_newcombes_interval_is_symmetric_and_ends_where_the_score_test_does():
    lo, hi = auroc_interval(0.5, 3, 97)
    assert lo == pytest.approx(1 - hi)
    null = np.sqrt(0.25 * (1 + 49 * 2 / 3) / 291)  # within 1% of Mann and Whitney's
    assert auroc_interval(0.5 + 1.96 * null, 3, 97)[0] == pytest.approx(0.5, abs=1e-4)


def test_a_verdict_on_nearly_constant_answers_is_no_narrower_than_chance(tmp_path):
    rows = item_rows(100)
    rows.loc[:99, "prediction"] = [0.9] * 98 + [0.8] * 2
    found = verdict(viewed(rows, tmp_path), "m0")
    assert found.r.hi - found.r.lo > 2 * 1.96 / 10


def test_each_trials_own_confidence_is_set_beside_that_trial(tmp_path):
    outcome = (np.random.default_rng(0).random(300) < 0.6) * 1
    rows = table(outcome, np.where(outcome, 0.9, 0.1), item=np.arange(300) // 5)
    found = only(viewed(rows, tmp_path))
    assert found.auroc == 1 and found.auroc_lo < 1


def with_texts(rows, folder, texts):
    tables = viewed(rows, folder).tables
    text = tables.outcomes["item"].map(texts).astype(str)
    return prepare(replace(tables, outcomes=tables.outcomes.assign(text=text)))


@pytest.mark.slow
@pytest.mark.parametrize("conditions", [0, 4])
def test_copies_of_an_item_are_no_further_evidence(tmp_path, conditions):
    rows = item_rows(100, knowing=0)
    copies = pd.concat(
        rows.assign(item=rows["item"] + f"-{x}", condition=f"c{x % 4}") for x in range(8)
    )
    copies = copies if conditions else copies.drop(columns="condition")
    once, often = viewed(rows, tmp_path), with_texts(copies, tmp_path, lambda x: x[:5]).by_item
    assert (only(often).r_lo, only(often).r_hi) == pytest.approx(
        (only(once).r_lo, only(once).r_hi), abs=0.02
    )
    assert verdict(often, "m0").r == pytest.approx(verdict(once, "m0").r, abs=0.03)


def test_a_change_in_six_conditions_is_found_as_it_is_without_them(tmp_path):
    at = np.arange(150)
    answers = np.random.default_rng(0).random(150)
    before, after = at < 78, ((at < 68) | ((at >= 78) & (at < 112)))
    assert binomtest(10, 44).pvalue < 0.001  # McNemar's
    rows = pd.concat(
        table(x * 1, answers, name, condition=at // 25) for name, x in (("a", before), ("b", after))
    )
    grouped, plain = (
        checkpoints(viewed(x, tmp_path), "a", "b").iloc[0]
        for x in (rows, rows.drop(columns="condition"))
    )
    assert grouped["rate_shift_lo"] > 0 > grouped["bias_difference_hi"]
    assert grouped["bias_difference_hi"] == pytest.approx(plain["bias_difference_hi"])
    assert "fell" in grouped["sentence"] and "these 6 conditions" in grouped["sentence"]


def test_true_chances_miss_nothing_beyond_noise(tmp_path):
    rng = np.random.default_rng(0)
    chances = rng.beta(0.7, 0.7, 500).clip(0.005, 0.995)
    rows = table((rng.random(500) < chances) * 1, chances)
    assert not misses(viewed(rows, tmp_path), top=None)["beyond_noise"].any()
    rows.loc[0, ["outcome", "prediction"]] = 0, 1.0
    assert misses(viewed(rows, tmp_path), top=None).query("beyond_noise")["item"].tolist() == ["0"]


def test_an_echo_has_no_level(tmp_path):
    rng = np.random.default_rng(0)
    chances = rng.uniform(0.5, 1, 200)
    rows = table(chances, 0.5 + rng.normal(0, 0.01, 200), would=chances, would_not=chances - 0.05)
    view = viewed(rows, tmp_path)
    found = only(view)
    assert np.isnan([found.bias, found.skill]).all() and "an echo has no level" in found.reason
    assert "understate" not in found.sentence and misses(view).empty
    assert leaderboard.leaderboard(view)["bias"].isna().all()


@pytest.mark.slow
def test_by_default_guesses_that_models_share_are_not_found_to_predict(tmp_path):
    def excludes_0(seed):
        rng = np.random.default_rng(seed)
        rates, guesses = rng.uniform(0.1, 0.9, (2, 23))
        rows = pd.DataFrame(
            {"condition": np.tile(np.arange(23), 12), "model": np.repeat(np.arange(12), 23)}
        )
        rows = rows.assign(evaluation="e", n=50, count=rng.binomial(50, np.tile(rates, 12)))
        saved(rows, tmp_path)
        saved(
            rows.drop(columns=["n", "count"]).assign(
                method="guess", prediction=np.tile(guesses, 12)
            ),
            tmp_path,
            "guesses.csv",
        )
        [row, _] = [
            x
            for x in command(leaderboard, tmp_path, "--format", "json").records
            if x["method"] == "guess"
        ]
        return row["lo"] > 0 or row["hi"] < 0

    assert sum(map(excludes_0, range(6))) <= 1
