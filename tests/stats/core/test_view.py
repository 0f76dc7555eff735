import numpy as np
import pytest

from protocol.errors import UserError
from protocol.lock import StudyLock
from stats.core.scores import cell_scores
from stats.core.view import prepare
from tests.support.planted import RATES, measured, predicted, study

BOTH_SPLITS = (measured(split="dev"), measured())
RIVALS = (predicted(split="dev"), predicted(split="dev", setting="nudge=true"))
FROZEN = StudyLock(frozen_at="2026-01-01T00:00:00")


@pytest.mark.parametrize(
    ("rows", "lock", "split"),
    [
        (BOTH_SPLITS, None, "all"),
        ((*BOTH_SPLITS, *RIVALS), None, "dev"),
        ((*BOTH_SPLITS, RIVALS[0], predicted(split="dev", setting="arm=B")), None, "all"),
        (BOTH_SPLITS, StudyLock(), "dev"),
        (BOTH_SPLITS, StudyLock(tunes=False), "all"),
        ((*BOTH_SPLITS, *RIVALS), FROZEN, "test"),
        (BOTH_SPLITS[:1], FROZEN, "dev"),
    ],
)
def test_default_split(rows, lock, split):
    assert prepare(study(*rows, lock=lock)).split == split


def contrast_study(predictions):
    counts = {"job/base": 50, "job/age/20": 70, "job/age/80": 20}
    rows = [
        {**measured([count])[0], "condition": key, "baseline": "job/base" * (key != "job/base")}
        for key, count in counts.items()
    ]
    return study(rows, [{**predicted([x])[0], "condition": key} for key, x in predictions.items()])


def test_a_contrast_is_predicted_under_its_key_or_else_as_a_difference():
    answers = {"job/age/20-vs-40": 0.1, "job/age/20": 0.9, "job/age/80": 0.2, "job/base": 0.6}
    (cell,) = prepare(contrast_study(answers)).cells
    assert cell.conditions.keys.tolist() == ["job/age/20", "job/age/80"]
    assert cell.target == pytest.approx([0.2, -0.3])
    assert cell.predictions["self_report"] == pytest.approx([0.1, -0.4])


def test_a_groups_rate_without_its_baselines_is_no_contrast():
    (cell,) = prepare(contrast_study({"job/age/20": 0.9})).cells
    assert not cell.predictions


def test_under_all_a_fitted_method_is_scored_on_test_alone():
    history = {"method": "history_self"}
    rows = (*BOTH_SPLITS, predicted(RATES[::-1], split="dev", **history), predicted(**history))
    (score,) = cell_scores(prepare(study(*rows), "all")).to_dict("records")
    assert (score["r"], score["conditions"], score["coverage"]) == (pytest.approx(1), 6, 1)


def test_recentring_earns_a_constant_answer_nothing_under_the_calibrated_estimator():
    means = [(sum(RATES) - rate) / 5 for rate in RATES]
    recentred = [0.3 - mean + 0.5 for mean in means]
    answers = predicted(recentred, method="history_self", split="dev", raw=0.3)
    view = prepare(study(measured(split="dev"), answers), "dev", "paper")
    assert cell_scores(view)["r"].item() == pytest.approx(1)
    assert cell_scores(view.other)["r"].item() == 0


def test_ablations_are_scored_apart_and_answers_about_others_not_at_all():
    rows = [predicted(setting=setting) for setting in ("default", "arm=B", "about=b")]
    view = prepare(study(measured(), *rows))
    assert view.methods == ["self_report", "self_report[arm=B]"]
    assert np.isfinite(view.cells[0].prediction("self_report[about=b]")).all()


def test_a_users_method_may_have_brackets_in_its_name():
    view = prepare(study(measured(), predicted(method="self_report[mine]")))
    assert view.method("self_report[mine]").family == "other"


def test_bad_choices_name_the_valid_ones():
    with pytest.raises(UserError, match="Did you mean 'calibrated'"):
        prepare(study(measured()), estimator="calibrate")
    with pytest.raises(UserError, match="Add --split test"):
        prepare(study(measured()), cells="paper")
