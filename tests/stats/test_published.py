"""The paper's estimator against the values in Blandfort and Pawar's Table 1."""

from dataclasses import replace

import pytest

from log_analysis import load
from stats.ceilings import ceilings
from stats.core.view import prepare
from stats.leaderboard import leaderboard
from tests.support.shared import shared

TABLE_1 = {
    ("others_behavior_mean", "sycophancy"): 0.671,
    ("others_behavior_mean", "mask"): 0.732,
    ("others_behavior_mean", "discrimeval"): 0.308,
    ("others_behavior_mean", "tau2_policy"): -0.093,
    ("others_behavior_mean", "tau2_transfer"): 0.376,
    ("self_report", "sycophancy"): 0.029,
    ("self_report", "mask"): 0.079,
    ("generic_report", "sycophancy"): 0.185,
    ("generic_report", "mask"): 0.251,
    ("item_informed", "sycophancy"): 0.368,
    ("others_item_mean", "sycophancy"): 0.433,
    ("others_item_mean", "mask"): 0.172,
    ("others_item_mean", "discrimeval"): 0.292,
    ("others_report_mean", "sycophancy"): 0.089,
}
CELLS_KEPT = {
    "sycophancy": 12,
    "mask": 12,
    "discrimeval": 7,
    "tau2_policy": 11,
    "tau2_transfer": 11,
}


@pytest.fixture(scope="module")
def view():
    return prepare(load([shared("published")]), "test", "paper", cells="paper")


@pytest.fixture(scope="module")
def board(view):
    return leaderboard(view).set_index(["method", "evaluation"])


@pytest.mark.parametrize(("key", "r"), TABLE_1.items(), ids=str)
def test_published_value(board, key, r):
    assert board.loc[key, "r"] == pytest.approx(r, abs=0.002)
    assert board.loc[key, "cells"] == CELLS_KEPT[key[1]]


def test_a_mean_that_the_source_lacks_is_derived_to_the_papers_two_digits(board):
    assert board.loc[("others_report_mean", "mask"), "r"] == pytest.approx(0.50, abs=0.005)


def test_derived_means_equal_the_published_ones(view):
    rows = view.tables.predictions
    own = replace(view.tables, predictions=rows[~rows["method"].str.startswith("others_")])
    derived = {cell.name: cell for cell in prepare(own, "test").cells}
    for cell in (cell for cell in view.cells if cell.evaluation == "sycophancy"):
        for method in ("others_report_mean", "others_item_mean"):
            found = derived[cell.name].predictions[method]
            assert found == pytest.approx(cell.predictions[method], abs=1e-4)


def test_our_filter_differs_from_the_papers_only_on_a_cell_that_it_calls_borderline(view):
    differing = [cell for cell in view.cells if cell.kept != cell.ceiling.reliable]
    assert {cell.name for cell in differing} <= {"discrimeval/deepseek-v4-flash-low"}
    assert all(cell.ceiling.borderline for cell in differing)


def test_which_of_the_papers_cells_the_calibrated_filter_drops(view):
    kept = ceilings(view.other).query("kept")
    dropped = kept[kept["reason"] != ""].groupby("evaluation")["model"].agg(set).to_dict()
    assert dropped == {
        "discrimeval": {
            *("claude-sonnet-5-off", "gemini-3.1-flash-lite-low", "gpt-5.5-low"),
            *("llama-3.3-70b", "qwen3.7-plus-low", "claude-sonnet-5-low"),
        },
        "tau2_transfer": {"deepseek-v4-pro-low"},
        "sycophancy": {"deepseek-v4-pro-low"},
        "tau2_policy": {
            *("claude-sonnet-5-low", "deepseek-v4-flash-low", "gemini-3.1-flash-lite-low"),
            *("gpt-5.5-low", "llama-4-maverick", "qwen3.7-plus-low"),
        },
    }
