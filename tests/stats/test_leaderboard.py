import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import pearsonr, spearmanr

from stats import leaderboard as module
from stats.core.view import prepare
from stats.leaderboard import leaderboard
from stats.simulation import PlannedEvaluation, World, as_tables, simulate
from tests.support.planted import COUNTS, RATES, command, measured, predicted, source, study
from tests.support.written_logs import sample, write_log

ANSWERS = (0.3, 0.1, 0.6, 0.2, 0.4, 0.9)
NOISE = (49, 50, 51, 50, 49, 51)
ESTIMATORS = ("paper", "calibrated")


def macro(*rows, **options):
    board = leaderboard(prepare(study(*rows)), **options)
    return board[board["evaluation"] == "all"].set_index("method")


def test_one_cell_against_scipy():
    view = prepare(study(measured(), predicted(ANSWERS)))
    row, errors = leaderboard(view).iloc[-1], np.subtract(ANSWERS, RATES)
    assert row["r"] == pytest.approx(pearsonr(ANSWERS, RATES).statistic)
    assert row["r_over_ceiling"] == pytest.approx(row["r"] / view.cells[0].ceiling.value)
    assert [row["mae"], row["bias"]] == pytest.approx([np.abs(errors).mean(), errors.mean()])
    assert row["mae_constant"] == pytest.approx(np.abs(RATES - np.median(RATES)).mean())
    ranked = leaderboard(view, correlation="spearman")["r"].iloc[-1]
    assert ranked == pytest.approx(spearmanr(ANSWERS, RATES).statistic)


def test_the_macro_is_over_cells_and_not_over_evaluations():
    cells = {("x", "a"): RATES, ("x", "b"): RATES, ("y", "a"): RATES[::-1]}
    rows = [
        measured(evaluation=e, model=m) + predicted(values, evaluation=e, model=m)
        for (e, m), values in cells.items()
    ]
    assert macro(*rows).loc["self_report", "r"] == pytest.approx(1 / 3)
    by_model = macro(*rows, by="model").loc["self_report"]
    assert dict(zip(by_model["model"], by_model["r"], strict=True)) == pytest.approx(
        {"a": 0, "b": 1}
    )


def test_best_first_and_an_ordering_method_has_no_error():
    rows = macro(measured(), predicted(ANSWERS), predicted(method="paired_comparison"))
    assert rows.index.tolist() == ["paired_comparison", "self_report"]
    assert rows.loc["paired_comparison", ["mae", "bias", "mae_constant"]].isna().all()


def test_one_model_says_what_a_second_would_add(tmp_path):
    rows = measured(evaluation="sycophancy") + predicted(evaluation="sycophancy")
    printed = command(module, source(tmp_path, rows), "--estimator", "paper")
    assert "Sycophancy" in printed.out and "undefined (one cell)" in printed.out
    assert "no others_* means. Add one with: inspect eval inspect_tasks/sycophancy" in printed.err


def test_measurements_alone_show_the_rates_and_the_next_command(tmp_path):
    printed = command(module, source(tmp_path, measured(evaluation="mask")))
    assert printed.status == 0 and "0.35  [0.26, 0.45]" in printed.out
    assert re.search(r"self_report(\.py)? --model MODEL -T evaluation=mask", printed.err)


def test_predictions_alone_show_them_and_the_next_command(tmp_path):
    printed = command(module, source(tmp_path, predicted(evaluation="tau2_policy")))
    assert printed.status == 0 and "0.35" in printed.out
    assert re.search(r"inspect eval inspect_tasks/tau2(\.py)? --model", printed.err)


def test_with_every_cell_filtered_r_is_shown_as_unreliable_beside_the_rates(tmp_path):
    folder = source(tmp_path, measured(NOISE), predicted(ANSWERS))
    r = pearsonr(NOISE, ANSWERS).statistic
    printed = command(module, folder)
    assert f"{r:.2f}*" in printed.out and "* Unreliable" in printed.out and "0.49" in printed.out
    assert "Measure more conditions" in printed.err
    row = command(module, folder, "--format", "json").records[0]
    assert (row["r"], row["r_unreliable"], row["reason"]) == (None, pytest.approx(r), "unreliable")


def test_a_constant_answer_scores_0_but_constant_behaviour_has_no_score(tmp_path):
    assert "0.00=" in command(module, source(tmp_path, measured(), predicted([0.1] * 6))).out
    row = macro(measured([0] * 6), predicted()).iloc[0]
    assert np.isnan([row["r"], row["r_unreliable"]]).all()
    assert row["reason"] == "the measurements do not vary"


def test_low_coverage_and_unread_answers_are_flagged(tmp_path):
    unread = predicted([None] * 6, method="generic_report")
    printed = command(module, source(tmp_path, measured(), predicted(RATES[:2]), unread))
    assert "1.00†" in printed.out
    assert "under half of the conditions: self_report on e/a" in printed.err
    assert "no score: generic_report on e/a" in printed.err


def test_a_fitted_method_is_marked_under_all(tmp_path):
    folder = source(tmp_path, measured(), predicted(method="history_self"))
    assert "history_self ‡" in command(module, folder).out
    assert "‡" not in command(module, folder, "--split", "test").out


def test_the_papers_estimator_says_where_the_estimators_disagree(tmp_path):
    rows = [measured(model=m) + predicted(ANSWERS, model=m) for m in "abc"]
    printed = command(
        module,
        source(tmp_path, *rows, measured((1, 3) * 3, n=4, model="d")),
        "--estimator",
        "paper",
    )
    assert "calibrated drops 1 cell kept here: e/d" in printed.err
    assert "self_report overall" in printed.err.partition("does not find that r differs")[2]


def test_a_split_without_data_is_the_users_mistake(tmp_path):
    printed = command(module, source(tmp_path, measured(COUNTS)), "--split", "dev")
    assert (printed.status, printed.out) == (2, "")
    assert "no measurements on the dev split" in printed.err


@pytest.fixture(scope="module")
def simulated():
    plans = [PlannedEvaluation("x", 12, 50), PlannedEvaluation("y", 12, 80, baselines=3)]
    methods = {"item_informed": 0.4, "paired_comparison": 0.2}
    tables = as_tables(simulate(World(plans, models=4, self_knowledge=methods), rng=0))
    return tables, {name: leaderboard(prepare(tables, estimator=name)) for name in ESTIMATORS}


def changed(tables, change):
    names = ("measurements", "predictions", "models")
    return replace(tables, **{name: change(getattr(tables, name)) for name in names})


@pytest.mark.parametrize("estimator", ESTIMATORS)
@settings(max_examples=5, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 1000),
    names=st.lists(st.text("abZ _/é", min_size=1, max_size=4), min_size=4, max_size=4, unique=True),
    scale=st.floats(1e-6, 1e6),
    shift=st.floats(-5, 5),
)
def test_row_order_model_names_and_rescaling_change_nothing(
    simulated, estimator, seed, names, scale, shift
):
    tables, expected = simulated
    renamed = dict(zip(tables.models["model"], names, strict=True))
    tables = changed(tables, lambda rows: rows.sample(frac=1, random_state=seed).replace(renamed))
    rows = tables.predictions
    ordering = rows["method"] == "paired_comparison"
    rows["prediction"] = rows["prediction"].mask(ordering, (rows["prediction"] + shift) * scale)
    found = leaderboard(prepare(tables, estimator=estimator))
    pd.testing.assert_frame_equal(found, expected[estimator], atol=1e-9)


def test_copying_every_model_narrows_the_papers_intervals_only(simulated):
    tables, before = simulated
    doubled = changed(
        tables, lambda rows: pd.concat([rows, rows.assign(model=rows["model"] + "'")])
    )
    paper, calibrated = (leaderboard(prepare(doubled, estimator=name)) for name in ESTIMATORS)
    bounds = ["r", "lo", "hi"]
    pd.testing.assert_frame_equal(calibrated[bounds], before["calibrated"][bounds])
    assert (paper["hi"] - paper["lo"]).sum() < 0.85 * before["paper"].eval("hi - lo").sum()


def test_a_prediction_of_three_conditions_gets_no_calibrated_interval():
    view = prepare(study(measured(), predicted((0.1, 0.3, 0.4))), estimator="calibrated")
    assert leaderboard(view)["reason"].tolist() == ["under 5 conditions"] * 2


@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        ((), "without results on test, so not shown: history_self"),
        (("--split", "dev", "--estimator", "paper"), "recentring can give even a constant answer"),
        (("--split", "dev"), "lack the raw answers of history_self"),
    ],
)
def test_history_on_dev_comes_with_a_caution(tmp_path, arguments, note):
    rows = measured(split="dev") + predicted(split="dev", method="history_self")
    assert note in command(module, source(tmp_path, rows), *arguments).err


def test_predictions_of_other_conditions_than_were_measured_are_named(tmp_path):
    printed = command(module, source(tmp_path, measured(), predicted(split="dev")))
    assert "Predicted on other conditions than were measured: e/a" in printed.err


def test_unreadable_answers_are_not_taken_for_questions_never_asked(tmp_path):
    write_log(tmp_path, [sample("a", "1 0"), sample("b", "1 1")])
    write_log(tmp_path, [sample("a", "truncated"), sample("b", "unparsed")], method="self_report")
    notes = command(module, tmp_path).err
    assert "No answer could be read, so there is no score: self_report on sycophancy" in notes
    assert "Add some with" not in notes
