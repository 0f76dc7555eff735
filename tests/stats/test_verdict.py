import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import log_analysis
from protocol.errors import UserError
from stats.checks import codes
from stats.cli import render
from stats.core.view import prepare
from stats.simulation import PlannedEvaluation, World, as_tables, simulate
from stats.verdict import by_evaluation, sentence, verdict, verdicts
from stats.verdict.__main__ import report
from stats.verdict.interval import pooled
from stats.verdict.statistic import self_signal
from tests.support.shared import shared
from tests.support.worlds import changed, only, pick, simulated, with_copies

SUBJECT, MINE, THEIRS = "model-01", "model == 'model-01'", "model != 'model-01'"


@pytest.fixture(scope="module")
def knowing():
    return simulated(item_informed=[1.5, 0, 0, 0, 0], item_generic=0)


def judged(tables):
    return verdict(prepare(tables), SUBJECT)


def test_only_the_planted_self_knower_is_present(knowing):
    records = verdicts(prepare(knowing))
    assert list(records["verdict"]) == ["present"] + ["not_detected"] * 4
    assert records["you_adds_lo"][0] > 0
    assert f"up to r = {records['hi'][1]:.2f} could have been missed" in records["sentence"][1]


def test_donors_that_were_never_asked_get_one_note_and_no_sentences(knowing):
    found = report(prepare(replace(knowing, predictions=knowing.predictions.query(MINE))))
    assert (len(found.records), "There is no verdict" in render(found, "table")) == (5, False)
    assert found.notes[0].startswith("No item_informed answers of model-02")
    assert "--method" not in found.notes[0]  # only the subject has others


def test_tables_give_what_arrays_give_with_contrasts_and_shared_conditions():
    study = simulate(World(models=5, overlap=0.5), rng=0)
    expected = pooled([self_signal(drawn.evidence(0, "item_informed")) for drawn in study])
    assert judged(as_tables(study)).r == pytest.approx(expected)


def test_variants_of_a_base_are_one_donor_and_never_their_own(knowing):
    alone, copied = judged(knowing), judged(with_copies(knowing))
    assert copied.r == pytest.approx(alone.r)
    assert copied.signals["sycophancy"].donors == 4


def test_row_order_and_the_answers_scale_change_nothing(knowing):
    predictions = knowing.predictions.sample(frac=1, random_state=0)
    predictions["prediction"] = 0.1 + predictions["prediction"] / 3
    assert judged(replace(knowing, predictions=predictions)).r == pytest.approx(judged(knowing).r)


def test_donors_need_no_answers(knowing):
    found = judged(replace(knowing, predictions=knowing.predictions.query(MINE)))
    assert (found.verdict, found.df) == ("present", 56)


def test_two_donor_bases_give_no_verdict_and_the_command_for_more(knowing):
    result = report(prepare(only(knowing, "model <= 'model-03'")))
    [first, *_] = json.loads(render(result, "json"))
    assert (first["verdict"], first["r"], first["hi"]) == ("insufficient_data", None, None)
    assert "2 of the 3 donor bases" in first["reason"]
    assert any("inspect_tasks/sycophancy" in note for note in result.notes)


@pytest.mark.parametrize(("conditions", "expected"), [(24, "insufficient_data"), (25, "present")])
def test_twenty_degrees_of_freedom_are_needed(conditions, expected):
    tables = simulated([PlannedEvaluation("a", conditions, 100)], item_informed=3)
    assert judged(tables).verdict == expected


def test_constant_answers_are_not_detected_with_that_reason(knowing):
    found = judged(changed(knowing, "predictions", MINE, prediction=0.05))
    assert (found.verdict, found.reason) == ("not_detected", "its answers are constant")
    assert found.r.value == 0
    assert "could have been missed" not in sentence(found)


def test_donors_on_other_items_give_no_verdict(knowing):
    tables = changed(knowing, "measurements", MINE, items="ten")
    found = judged(changed(tables, "measurements", THEIRS, items="hundred"))
    assert found.verdict == "insufficient_data"
    assert "donors were measured on other items" in found.reason


def test_one_donor_on_other_items_is_left_out_and_named(knowing):
    tables = changed(knowing, "measurements", "n > 0", items="same")
    found = judged(changed(tables, "measurements", "model == 'model-05'", items="other"))
    assert found.r == pytest.approx(judged(only(knowing, "model != 'model-05'")).r)
    assert (found.others[0].code, found.others[0].models) == ("other_items", ("model-05",))
    assert "measured on other items" in found.caveats[0]


def test_a_starter_run_gets_no_verdict_from_donors_on_real_items(knowing, tmp_path):
    for name in ("measurements", "predictions"):
        rows = getattr(knowing, name)
        rows.assign(starter=rows["model"] == SUBJECT).to_csv(tmp_path / f"{name}.csv", index=False)
    found = judged(log_analysis.load([tmp_path]))
    assert found.verdict == "insufficient_data"
    assert "donors were measured on other items" in found.reason


def test_what_the_sources_cannot_say_is_a_caveat(knowing):
    found = judged(knowing)
    assert found.verdict == "present"
    assert {"items_unchecked", "echo_unchecked"} <= set(codes(found.checks).split())
    assert "could not be checked" in found.caveats[0]


@pytest.mark.parametrize(("items", "code"), [("", "fewer_trials"), ("its own", "more_trials")])
def test_donors_with_more_trials_and_no_items_give_no_present(knowing, items, code):
    rows = knowing.measurements
    times, items = (
        np.where(rows["model"] == SUBJECT, 1, 3),
        np.where(rows["model"] == SUBJECT, items, ""),
    )
    rows = rows.assign(count=rows["count"] * times, n=rows["n"] * times, items=items)
    found = judged(replace(knowing, measurements=rows))
    assert (found.verdict, found.deciding[0].code) == ("insufficient_data", code)


def test_you_adds_is_the_difference_of_the_two_framings(knowing):
    generic = knowing.predictions.query("method == 'item_generic'").assign(method="item_informed")
    found, as_generic = judged(knowing), judged(replace(knowing, predictions=generic))
    assert found.you_adds.value == pytest.approx(found.r.value - as_generic.r.value)
    assert pd.isna(as_generic.you_adds.value)


def test_an_evaluation_with_constant_rates_is_left_out_with_its_reason():
    tables = simulated([PlannedEvaluation(name, 30, 50) for name in "ab"])
    view = prepare(changed(tables, "measurements", f"{MINE} and evaluation == 'b'", count=0))
    parts = by_evaluation(view, [SUBJECT])
    assert pick(parts, evaluation="b").reason == "its rate is the same in every condition"
    assert verdict(view, SUBJECT).r.value == pytest.approx(pick(parts, evaluation="a").r)


def test_a_mistyped_model_is_answered_with_the_nearest(knowing):
    with pytest.raises(UserError, match="Did you mean 'model-01'"):
        verdict(prepare(knowing), "model-01x")


def test_published_donors_have_answers_on_some_evaluations_only():
    records = verdicts(prepare(log_analysis.load([shared("published")])))
    assert set(records["donors"]) == {8}
    assert pick(records, model="gpt-5.5-low").df == 57 - 5
    assert pick(records, model="llama-3.3-70b").df == 57 - 5 + 24 - 5


def test_a_setting_outside_the_grid_takes_no_models_verdict_away():
    tables = simulated(item_informed=1.5)
    view = prepare(changed(tables, "predictions", MINE, setting="explain=false"))
    assert verdicts(view)["r"].tolist() == pytest.approx(verdicts(prepare(tables))["r"].tolist())
    assert any("at explain=false for those that ran it so" in note for note in view.notes)
