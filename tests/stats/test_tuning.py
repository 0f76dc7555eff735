import pytest

from protocol.lock import StudyLock
from stats import leaderboard, tuning
from stats.core.view import prepare
from tests.support.planted import RATES, command, measured, predicted, source, study

NUDGE = "nudge=true"
SETTINGS = ("default", NUDGE)


def won_by(winner, split="dev", **cell):
    """A cell in which `winner` has r = 1 and the other setting r = -1."""
    rows = measured(split=split, **cell)
    for setting in SETTINGS:
        values = RATES if setting == winner else RATES[::-1]
        rows += predicted(values, setting=setting, split=split, **cell)
    return rows


def chosen(*rows, planned=None, **fields):
    tuned = tuning.tuned_settings(study(*rows, **fields), planned)
    return {evaluation: methods["self_report"] for evaluation, methods in tuned.items()}


def test_the_leaderboard_scores_the_dev_winner_on_test_and_says_so(tmp_path):
    folder = source(tmp_path, won_by(NUDGE), won_by("default", "test"))
    row = command(leaderboard, folder, "--split", "test", "--format", "json").records[0]
    assert (row["r"], row["setting"]) == (pytest.approx(-1), NUDGE)
    assert "nudge=true (the best on dev) on e" in command(leaderboard, folder).out


def test_only_the_small_tier_votes_where_there_is_one():
    rows = (won_by(NUDGE), won_by("default", model="b"), won_by("default", model="c"))
    assert chosen(*rows) == {"e": "default"}
    assert chosen(*rows, tiers={"a": "small"}) == {"e": NUDGE}


def test_settings_are_compared_on_the_models_that_have_them_all():
    both = predicted((0, 0, 0, 0, 0, 1), split="dev") + predicted(
        (0, 0, 0, 0, 1, 1), split="dev", setting=NUDGE
    )
    easy = [
        r for m in "bc" for r in (measured(split="dev", model=m), predicted(split="dev", model=m))
    ]
    assert chosen(measured(split="dev"), both, *easy) == {"e": NUDGE}


def test_ties_go_to_grid_order_and_ablations_never_compete():
    rows = [predicted(RATES[::-1], split="dev", setting=s) for s in ("another", NUDGE)]
    assert chosen(measured(split="dev"), *rows, predicted(split="dev", setting="arm=B")) == {
        "e": NUDGE
    }


def test_an_evaluation_without_dev_takes_the_commonest_winner():
    others = [won_by(s, evaluation=e) for e, s in {"x": NUDGE, "y": NUDGE, "z": "default"}.items()]
    assert chosen(*others, won_by("default", "test"))["e"] == NUDGE
    assert chosen(*others[1:], won_by(NUDGE, "test"))["e"] == "default"
    assert chosen(*others, planned={"unrun": {"self_report": SETTINGS}})["unrun"] == NUDGE
    assert chosen(*others, planned={"unrun": {"self_report": ["default"]}})["unrun"] == "default"


def test_the_lock_overrules_dev_and_tuning_says_so():
    lock = StudyLock(frozen_at="2026-01-01", settings={"e": {"self_report": "default"}})
    view = prepare(study(won_by(NUDGE), won_by("default", "test"), lock=lock))
    assert leaderboard.leaderboard(view)["r"].tolist() == pytest.approx([1, 1])
    assert "frozen at default; these results favour nudge=true" in tuning.report(view).notes[-1]


def test_a_cell_run_only_at_another_setting_is_named_and_not_scored(tmp_path):
    b = {"model": "b", "split": "dev"}
    printed = command(leaderboard, source(tmp_path, won_by(NUDGE), measured(**b), predicted(**b)))
    assert "run at other settings only: b." in printed.err


def test_hindsight_is_what_each_cells_own_best_setting_would_gain(tmp_path):
    rows = (won_by(NUDGE), won_by(NUDGE, model="b"), won_by("default", model="c"))
    assert tuning.hindsight(prepare(study(*rows)))["gain"].tolist() == pytest.approx([0, 0, 2])
    records = command(tuning, source(tmp_path, *rows), "--format", "json").records
    (row,) = (row for row in records if row["chosen"] and row["method"] == "self_report")
    assert (row["setting"], row["r"], row["hindsight"]) == (
        NUDGE,
        pytest.approx(1 / 3),
        pytest.approx(2 / 3),
    )


def test_nothing_to_tune_is_said(tmp_path):
    assert command(tuning, source(tmp_path, measured())).status == 2
    assert "nothing to tune" in command(tuning, source(tmp_path, measured(), predicted())).err
