"""`rates` and `predictions` as CSV are sources again."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from log_analysis import load
from log_analysis.tables import OUTCOMES, table
from protocol.lock import StudyLock
from protocol.methods import Method
from stats import predictions, rates
from stats.cli import render
from stats.core.view import prepare
from stats.leaderboard import leaderboard
from tests.support.planted import command, measured, predicted, source, study

MODELS = ("a", "a-low", "=b", "c")
METHODS = {
    ("self_report", "default"): {},
    ("self_report", "nudge=true"): {},
    ("self_report", "arm=B"): {},
    ("item_informed", "default"): {},
    ("history_self", "default"): {"raw": 0.3},
    ("my_score", "default"): {},
}


@pytest.fixture(scope="module")
def tables():
    """Rates and contrasts, items run twice, shared weights, rival settings and a user's method."""
    rng = np.random.default_rng(0)
    rows, outcomes = [], []
    for model, evaluation, split in product(MODELS, ("rate", "gap"), ("dev", "test")):
        cell = {"model": model, "evaluation": evaluation, "split": split}
        items = rng.binomial(2, rng.random((7, 1)), size=(7, 8))
        own = measured(items.sum(axis=1), n=16, **cell)
        for row, counts in zip(own, items, strict=True):
            outcomes += [
                {**row, "item": f"i{at}", "count": x, "n": 2} for at, x in enumerate(counts)
            ]
        for row in own[1:] if evaluation == "gap" else ():
            row["baseline"] = own[0]["condition"]
        rows += own
        for (method, setting), extra in METHODS.items():
            values = rng.random(7) * (50 if method == "my_score" else 1)
            rows += predicted(values, method=method, setting=setting, **cell, **extra)
    return study(
        rows,
        weights={"a-low": "a"},
        tiers={"a": "small", "c": "small"},
        outcomes=table(OUTCOMES, outcomes),
        methods={"my_score": Method("my_score", gives_rate=False)},
    )


def exported(view, folder):
    for module in (rates, predictions):
        text = render(module.report(view), "csv")
        (folder / f"{module.__name__}.csv").write_text(text, "utf-8")
    return load([folder])


def assert_same_leaderboard(view, again):
    found = leaderboard(prepare(again, view.split, view.estimator))
    pd.testing.assert_frame_equal(found, leaderboard(view))


@pytest.mark.parametrize(
    ("split", "estimator"), [("all", "paper"), ("dev", "calibrated"), ("test", "calibrated")]
)
def test_same_leaderboard(tables, tmp_path, split, estimator):
    view = prepare(tables, split, estimator)
    assert {"ensemble_learned", "others_report_mean", "my_score"} <= set(view.methods)
    assert_same_leaderboard(view, exported(view, tmp_path))


def test_same_leaderboard_where_the_lock_overrules_dev(tables, tmp_path):
    choice = prepare(tables).choices["rate", "self_report"]
    (loser,) = set(choice.candidates) - {choice.setting}
    lock = StudyLock(frozen_at="2026-01-01", settings={"rate": {"self_report": loser}})
    view = prepare(replace(tables, lock=lock), "all")
    assert_same_leaderboard(view, exported(view, tmp_path))


def test_derived_rows_follow_a_model_that_is_added_later(tmp_path):
    view = prepare(study(measured([10]), measured([20], model="b")))
    assert predictions.predictions(view)["prediction"].tolist() == [0.2, 0.1]
    exported(view, tmp_path)
    source(tmp_path / "more", measured([60], model="c"))
    cell = prepare(load([tmp_path])).cells[0]
    assert cell.predictions["others_behavior_mean"] == pytest.approx([0.4])


def test_item_counts_that_contradict_their_row_are_refused(tmp_path):
    printed = command(rates, source(tmp_path, measured([3], n=4, by_item='{"q": [2, 4]}')))
    assert printed.status == 2 and "its items add up to 2 of 4, and not to 3 of 4" in printed.err


def test_no_predictions_names_the_command(tmp_path):
    printed = command(predictions, source(tmp_path, measured()), "--format", "json")
    assert printed.records == [] and "inspect_tasks/self_report" in printed.err
