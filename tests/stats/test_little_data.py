"""Every command on self-knowledge says something, in every format, however little there is."""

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


@pytest.mark.slow
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")  # other tests' sockets
@pytest.mark.parametrize("name", STUDIES)
def test_no_command_fails_or_stays_silent(name):
    paper = prepare(STUDIES[name]())
    pair = [(models, {"before": "model-01", "after": "model-02"})] * (len(paper.models) > 1)
    for view in (paper, paper.other):
        for command, options in COMMANDS + pair:
            result = report_of(command)(view, **options)
            assert len(result.records) or result.marks, (command, options)
            for format in ("table", "latex", "json"):
                assert "nan" not in render(result, format).lower()
