"""Every command on self-knowledge gives the true reason, however little there is."""

from dataclasses import replace
from pathlib import Path

import pytest

from stats import answers, bias, claims, models, specificity, transfer, verdict
from stats.cli import render
from stats.core.view import prepare
from stats.simulation import PlannedEvaluation
from tests.support.planted import report_of
from tests.support.worlds import changed, simulated

CLAIMS = Path(__file__).parents[2] / "examples" / "claims.toml"
COMMANDS = [
    (verdict, {}),
    (verdict, {"by": "evaluation"}),
    *((transfer, {"show": show}) for show in ("matrix", "similarity", "named")),
    (bias, {"by": "model"}),
    (specificity, {}),
    (specificity, {"show": "partial-by-cell"}),
    (answers, {}),
    (models, {"capability": "sycophancy"}),
    (claims, {"claims": CLAIMS}),
]


def study(conditions=8, size=4):
    plan = PlannedEvaluation("sycophancy", conditions, 50)
    tables = simulated([plan], models=size, self_report=0, generic_report=0, item_informed=0)
    tables = changed(tables, "models", "model <= 'model-02'", tier="frontier")
    return changed(tables, "models", "model > 'model-02'", tier="small")


STUDIES = {
    "one model": lambda: study(size=1),
    "one condition": lambda: study(conditions=1, size=2),
    "no predictions": lambda: replace(study(), predictions=study().predictions[:0]),
    "unread answers": lambda: changed(study(), "predictions", "n > 0", prediction=None),
    "constant answers": lambda: changed(study(), "predictions", "n > 0", prediction=0.0),
    "constant rates": lambda: changed(study(), "measurements", "n > 0", count=0),
    "one model unmeasured": lambda: changed(
        study(size=2), "measurements", "model == 'model-02'", count=0, n=0
    ),
}


# The verdict's check, why transfer has no r, and what the bias and the partial r say.
EXPECTED = {
    "one model": ("few_donors", "", "", "Partial r by cell needs"),
    "one condition": ("few_donors", "under 3 shared conditions", "under 5 conditions", "needs"),
    "no predictions": ("no_answers", None, "Bias needs self_report", "needs varying answers"),
    "unread answers": ("no_answers", None, "Bias needs self_report", "needs varying answers"),
    "constant answers": ("few_units", "constant answers", "", "needs varying answers"),
    "constant rates": ("few_donors", "constant rates", "all fail the noise filter", "needs"),
    "one model unmeasured": ("few_donors", "", "", "rates of a model with other weights"),
}


@pytest.mark.parametrize("name", STUDIES)
def test_each_lack_is_named(name):
    view, (code, no_r, of_bias, of_partial) = prepare(STUDIES[name]()), EXPECTED[name]
    judged = verdict.verdicts(view)
    assert set(judged["verdict"] + " " + judged["checks"]) == {f"insufficient_data {code}"}
    matrix = transfer.transfer(view)
    assert set(matrix["reason"]) == {no_r} - {None}
    assert matrix["r"].isna().all() == (no_r != "")
    shift = report_of(bias)(view, by="model")
    assert of_bias in render(shift) and shift.records.empty == ("needs" in of_bias)
    partial = report_of(specificity)(view, show="partial-by-cell")
    assert partial.records.empty and of_partial in partial.marks[0]


@pytest.mark.slow
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")  # other tests' sockets
@pytest.mark.parametrize("name", STUDIES)
def test_no_command_gives_an_undefined_number_without_its_reason(name):
    calibrated = prepare(STUDIES[name]())
    pair = [(models, {"before": "model-01", "after": "model-02"})] * (len(calibrated.models) > 1)
    for view in (calibrated, calibrated.other):
        for command, options in COMMANDS + pair:
            result = report_of(command)(view, **options)
            rows = result.records
            assert len(rows) or " needs " in result.marks[0], (command, options)
            undefined = rows[rows["value" if "value" in rows else "r"].isna()]
            assert (undefined["reason"] != "").all(), (command, options)
            assert "nan" not in render(result, "table").lower()
