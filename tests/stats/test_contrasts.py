import numpy as np
import pytest
from scipy.stats import pearsonr

from stats import contrasts as module
from stats.contrasts import contrast, contrasts
from stats.core.view import prepare
from tests.support.planted import RATES, command, measured, predicted, source, study

GENERIC = np.random.default_rng(0).random((5, 6))
ROWS = [
    measured(model=m) + predicted(model=m) + predicted(values, model=m, method="generic_report")
    for m, values in zip("abcde", GENERIC, strict=True)
]


def test_difference_is_over_the_cells_that_have_both():
    view = prepare(
        study(*ROWS, measured(model="f"), predicted(RATES[::-1], model="f")), estimator="paper"
    )
    (row,) = contrasts(view, [("self_report", "generic_report")]).to_dict("records")
    assert row["difference"] == pytest.approx(1 - pearsonr(GENERIC, RATES, axis=1).statistic.mean())
    assert (row["cells"], row["p"], row["tier"]) == (5, 2 / 2**5, "F")
    assert np.isnan(row["p_holm"])


def test_holm_corrects_the_calibrated_table():
    rows = contrasts(prepare(study(*ROWS), estimator="calibrated")).sort_values("p")
    expected = (rows["p"] * np.arange(len(rows), 0, -1)).cummax().clip(upper=1)
    assert len(rows) == 3 and rows["p_holm"].tolist() == pytest.approx(expected.tolist())


def test_under_all_both_sides_of_a_fitted_pair_are_scored_on_test():
    dev = measured(split="dev") + predicted(RATES[::-1], split="dev")
    view = prepare(study(dev, measured(), predicted(), predicted(method="history_self")), "all")
    assert contrast(view, "history_self", "self_report").value == pytest.approx(0)


def test_pairs_take_release_ids_settings_and_names_with_colons(tmp_path):
    extra = (predicted(method="mine:v2"), predicted(setting="arm=B"))
    pairs = ("--pair", "mine:v2:cross_model_mean", "--pair", "self_report:self_report[arm=B]")
    printed = command(
        module, source(tmp_path, *ROWS, *extra), *pairs, "--format", "json", "--estimator", "paper"
    )
    assert [(row["a"], row["b"], row["tier"]) for row in printed.records] == [
        ("mine:v2", "others_behavior_mean", None),
        ("self_report", "self_report[arm=B]", None),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--pair", "self_repot:self_report"), "Did you mean 'self_report'?"),
        (("--pair", "self_report"), "needs two methods"),
        (("--evaluation", "mask"), "unknown evaluation 'mask'"),
        ((), "A contrast needs two methods"),
    ],
)
def test_mistakes(tmp_path, arguments, message):
    printed = command(module, source(tmp_path, measured(), predicted()), *arguments)
    assert printed.status == 2 and message in printed.err


def test_an_interval_wholly_below_0_reads_as_clearly_worse():
    backwards = [measured(model=m) + predicted(RATES[::-1], model=m) for m in "abc"]
    [row] = contrasts(
        prepare(study(*backwards)), [("self_report", "others_behavior_mean")]
    ).itertuples()
    assert (row.hi < 0, row.tier, row.reading) == (True, "D", "clearly worse")
