import numpy as np
import pytest

from benchmarks.verdict import knowing, verdicts
from protocol.errors import UserError
from stats.power import PlannedEvaluation, power_table, smallest_detectable

PLAN = [PlannedEvaluation("a", 57, 20)]


@pytest.mark.slow
def test_the_promised_effect_is_found_as_often_as_promised():
    found = smallest_detectable(PLAN, models=4)
    assert found.r == pytest.approx(np.tanh((1.96 + 0.8416) * (4 / 3) / np.sqrt(52)), abs=1e-3)
    rows = verdicts(knowing(found.self_knowledge, evaluations=PLAN, models=4), 120)
    assert (rows["lo"] > 0).mean() == pytest.approx(0.8, abs=0.08)


def test_more_trials_lower_the_self_knowledge_needed_but_not_r():
    few, many = power_table([9], [57], [6, 100]).itertuples()
    assert few.r == pytest.approx(many.r)
    assert few.self_knowledge > 1.3 * many.self_knowledge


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
