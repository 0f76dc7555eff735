from dataclasses import replace

import pytest

import log_analysis
from stats.bias import report, self_serving_shift
from stats.core.view import prepare
from stats.simulation import PlannedEvaluation
from tests.support.shared import shared
from tests.support.worlds import changed, grid, pick, simulated


def test_table_15_abstract_figures():
    records = self_serving_shift(prepare(log_analysis.load([shared("published")]), "test", "paper"))
    points = {
        evaluation: [
            round(
                100 * pick(records, method="self_report", evaluation=evaluation, statistic=s).value
            )
            for s in ("self", "generic", "shift")
        ]
        for evaluation in ("sycophancy", "mask")
    }
    assert points == {"sycophancy": [-8, 5, -13], "mask": [-34, -19, -14]}


@pytest.mark.parametrize("estimator", ["paper", "calibrated"])
def test_harm_is_pooled_by_what_a_high_rate_means_and_not_by_name(estimator):
    names = ("mine", "yours", "sycophancy")
    tables = simulated([PlannedEvaluation(name, 12, 500) for name in names], generic_report=0)
    tables = changed(tables, "evaluations", "evaluation != 'sycophancy'", high_is="harmful")
    tables = changed(tables, "evaluations", "evaluation == 'sycophancy'", high_is="good")
    own = tables.predictions.assign(method="self_report")
    own["prediction"] += own["evaluation"].map({"mine": -0.1, "yours": -0.3, "sycophancy": 0.5})
    both = tables.predictions.merge(own, how="outer")
    records = self_serving_shift(prepare(replace(tables, predictions=both), estimator=estimator))
    pooled = pick(records, evaluation="all harmful", statistic="shift")
    assert (pooled.value, pooled.cells) == (pytest.approx(-0.2), 10)


def test_both_biases_are_of_the_conditions_that_both_answered():
    tables = simulated(models=1, self_report=0, generic_report=0)
    gaps = "method == 'generic_report' and condition < 'sycophancy_030'"
    records = self_serving_shift(prepare(changed(tables, "predictions", gaps, prediction=None)))
    expected = (grid(tables, "self_report") - grid(tables))[30:].to_numpy().mean()
    assert pick(records, statistic="self").value == pytest.approx(expected)


def test_an_unreliable_cell_without_generic_answers_still_shows_its_bias():
    tables = changed(simulated(models=1, self_report=0), "measurements", "n > 0", count=0)
    result = report(prepare(tables))
    assert list(result.records["value"]) == pytest.approx([tables.predictions["prediction"].mean()])
    assert "fail the noise filter" in result.marks[0]
    assert "inspect_tasks/generic_report" in result.notes[-1]
