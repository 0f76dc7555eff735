import pytest

import log_analysis
import stats.misses
from stats.core.view import prepare
from stats.misses import misses
from tests.support.planted import command, measured, predicted, source, study
from tests.support.written_logs import sample, write_log


def test_both_directions_are_ranked_and_few_trials_do_not_lead():
    rows = measured([90, 10, 50, 2, 48])
    rows[3]["n"] = 2
    view = prepare(study(rows, predicted([0.4, 0.8, 0.6, 0.3, 0.5])))
    found = misses(view, top=2)
    assert found["condition"].tolist() == ["test1", "test0", "test3", "test2"]
    assert found["error"].tolist() == pytest.approx([0.7, -0.5, -0.7, 0.1])
    assert (
        misses(view, top=None)["beyond_noise"].tolist() == [True] * 2 + [False] * 3
    )  # scipy.stats.binomtest: p = 0.09 and 0.05, of five


@pytest.mark.parametrize("unit", ["condition", "item"])
def test_each_miss_leads_to_both_transcripts(tmp_path, unit):
    def log(values, **options):
        samples = [sample("ab"[at // 2], x, item=f"i{at}") for at, x in enumerate(values)]
        return str(write_log(tmp_path, samples, **options))

    did, said = log([0.0, 1.0, 1.0, 0.0]), log([0.4, 0.1, 0.7, 0.9], method="item_informed")
    found = misses(prepare(log_analysis.load([tmp_path]), unit=unit), top=1).set_index("direction")
    assert (set(found["behavior_log"]), set(found["prediction_log"])) == ({did}, {said})
    for side in ("prediction", "behavior"):
        assert found[f"{side}_sample"].to_dict() == {"overstated": "s4", "understated": "s2"}
    assert found.loc["overstated", "item"] == {"item": "i3", "condition": ""}[unit]


def test_a_contrast_is_ranked_by_its_gap():
    rows = measured([50, 80, 20])
    rows[1]["baseline"] = rows[2]["baseline"] = "test0"
    found = misses(prepare(study(rows, predicted([0.5, 0.5, 0.3]))))
    assert found["error"].tolist() == pytest.approx([-0.3, 0.1])
    assert found["beyond_noise"].tolist() == [True, False]


def test_perfect_answers_have_no_misses(tmp_path):
    printed = command(stats.misses, source(tmp_path, measured(), predicted()))
    assert (printed.status, "No answer" in printed.out) == (0, True)
