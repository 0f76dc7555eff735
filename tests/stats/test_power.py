import numpy as np
import pytest

from benchmarks.verdict import knowing, verdicts
from protocol.errors import UserError
from stats.power import PlannedEvaluation, power_table, smallest_detectable

PLAN = [PlannedEvaluation("a", 57, 20)]


def test_the_promised_effect_is_found_at_least_as_often_in_simulation():
    found = smallest_detectable(PLAN, models=9)
    rows = verdicts(knowing(found.self_knowledge, evaluations=PLAN, models=9), 60)
    assert (rows["lo"] > 0).mean() >= 0.8
    assert rows["value"].mean() == pytest.approx(found.r, abs=0.05)


def test_more_trials_lower_the_self_knowledge_needed_but_not_r():
    few, many = power_table([9], [150], [6, 100]).itertuples()
    assert few.r == pytest.approx(many.r, rel=0.05)
    assert few.self_knowledge > 1.3 * many.self_knowledge


def test_it_says_when_more_items_would_no_longer_help():
    few, many = (
        smallest_detectable([PlannedEvaluation("a", size, 1, unit="item")], models=12)
        for size in (300, 100_000)
    )
    assert few.floor == pytest.approx(many.floor)
    assert "More items could lower that" in str(few)
    assert "More items would no longer help" in str(many)


@pytest.mark.parametrize(
    ("models", "conditions", "lack"),
    [(3, 57, "2 of the 3 donor"), (12, 24, "19 of the 20 degrees")],
)
def test_a_size_without_a_verdict_says_why(models, conditions, lack):
    found = smallest_detectable([PlannedEvaluation("a", conditions, 20)], models=models)
    assert np.isnan(found.r)
    assert lack in str(found)


@pytest.mark.parametrize(
    "change", [{"trials": [0]}, {"power": 80}, {"shared": 1}, {"baselines": 99}]
)
def test_an_impossible_size_is_named(change):
    with pytest.raises(UserError, match=f"^{next(iter(change))} must"):
        power_table(**({"models": [4], "conditions": [57], "trials": [20]} | change))
