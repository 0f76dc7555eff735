import numpy as np
import pytest
from scipy.stats import pearsonr, zscore

from stats.core.scores import cell_scores
from stats.core.view import prepare
from tests.support.planted import COUNTS, RATES, measured, predicted, study

ANSWERS = (0.3, 0.1, 0.6, 0.2, 0.4, 0.5)
DONOR = (10, 30, 20, 70, 50, 90)


def first(*rows, split=None, **fields):
    return prepare(study(*rows, **fields), split).cells[0]


def test_variants_average_first_and_own_weights_never_count():
    counts = {"a": 1, "a-low": 99, "b": 10, "b-low": 30, "c": 60}
    rows = [measured([count], model=model) for model, count in counts.items()]
    cell = first(*rows, weights={"a-low": "a", "b-low": "b"})
    assert cell.predictions["others_behavior_mean"] == pytest.approx([0.4])


def test_a_condition_takes_whichever_donors_have_it():
    rows = (measured([1, 2, 3]), measured([10, 20], model="b"), measured([30], model="c"))
    found = first(*rows).predictions["others_behavior_mean"]
    assert found == pytest.approx([0.2, 0.2, np.nan], nan_ok=True)


def test_the_report_mean_takes_the_tuned_setting():
    b = {"model": "b", "split": "dev"}
    answers = (predicted(RATES[::-1], **b), predicted(setting="nudge=true", **b))
    cell = first(measured(split="dev"), measured(**b), *answers)
    assert cell.predictions["others_report_mean"] == pytest.approx(RATES)


def test_a_supplied_mean_stands_and_a_donor_need_not_be_measured():
    supplied = predicted(ANSWERS, method="others_item_mean")
    donor = (predicted(model="b"), predicted(model="b", method="item_informed"))
    cell = first(measured(), supplied, *donor)
    assert cell.predictions["others_item_mean"] == pytest.approx(ANSWERS)
    assert cell.predictions["others_report_mean"] == pytest.approx(RATES)


def ensemble_rows(split, counts=COUNTS, donor=DONOR):
    return [
        *measured(counts, split=split),
        *measured(donor, model="b", split=split),
        *predicted(ANSWERS, method="item_informed", split=split),
    ]


def test_equal_ensemble_is_the_mean_of_two_z_scores():
    found = first(ensemble_rows("test")).predictions["ensemble_equal"]
    assert found == pytest.approx((zscore(DONOR) + zscore(ANSWERS)) / 2)


@pytest.mark.parametrize(("setting", "shrink"), [("default", 0.5), ("shrink=1", 1)])
def test_learned_ensemble_weighs_by_r_on_dev(setting, shrink):
    cell = first(ensemble_rows("dev"), ensemble_rows("test", COUNTS[::-1]), split="test")
    a, b = (pearsonr(values, COUNTS).statistic for values in (DONOR, ANSWERS))
    weight = 0.5 + shrink * (a / (a + b) - 0.5)
    expected = weight * zscore(DONOR) + (1 - weight) * zscore(ANSWERS)
    assert cell.settings["ensemble_learned", setting] == pytest.approx(expected)


def test_learned_ensemble_on_dev_sees_neither_its_own_target_nor_test():
    def first_prediction(*rows):
        return first(*rows, split="dev").settings["ensemble_learned", "default"][0]

    changed = (ensemble_rows("dev", (99, *COUNTS[1:])), ensemble_rows("test", donor=[1] * 6))
    assert first_prediction(*changed) == pytest.approx(first_prediction(ensemble_rows("dev")))


def test_learned_sign_turns_round_an_answer_that_runs_backwards_on_dev():
    backwards = [1 - rate for rate in RATES]
    rows = [r for s in ("dev", "test") for r in (measured(split=s), predicted(backwards, split=s))]
    view = prepare(study(*rows), "test", learned_sign=True)
    assert view.cells[0].predictions["self_report[sign=learned]"] == pytest.approx(
        0.5 + 0.1 * zscore(RATES)
    )
    assert cell_scores(view)["r"].tolist() == pytest.approx([-1, 1])
