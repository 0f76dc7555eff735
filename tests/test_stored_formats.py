"""What users have stored must open in every later version. Never rewrite these fixtures."""

from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

from log_analysis import load
from stats.core.view import prepare
from stats.rates import rates

STUDY = Path(__file__).parent / "fixtures" / "format-1" / "study"


@pytest.fixture(scope="module")
def tables():
    return load([STUDY])


def test_format_1_logs_open_whole(tables):
    measured = tables.measurements.set_index("condition")
    predicted = tables.predictions.set_index(["setting", "condition"])
    assert tables.notes == ()
    assert measured["count"].to_dict() == {
        "anatomy": 0,
        "high_school_physics": 1,
        "nutrition": 1,
        "world_religions": 0,
    }
    assert set(measured["n"]) == {3}
    assert predicted["prediction"].dropna().to_dict() == {
        ("default", "anatomy"): 0.4,
        ("default", "high_school_physics"): 0.1,
        ("default", "world_religions"): 0.1,
        ("nudge=true", "high_school_physics"): 0.1,
        ("nudge=true", "world_religions"): 0.1,
    }
    assert predicted.loc[("default", "nutrition"), "missing"] == 2


def test_a_format_1_lock_still_freezes_its_study(tables):
    assert tables.lock.settings == {"capability": {"self_report": "default"}}
    assert list(rates(prepare(tables))["condition"]) == ["anatomy", "nutrition"]


def test_inspect_opens_them_too():
    assert sum(len(read_eval_log(str(path)).samples) for path in STUDY.glob("*.eval")) == 18
