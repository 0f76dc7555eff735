"""A check that fails changes the verdict."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import log_analysis
from benchmarks import checks, real_data
from stats.checks import Code, Failed
from stats.checks.donors import donors_of
from stats.core.view import prepare
from stats.transfer import advantage
from stats.verdict import records, sentence, verdict, verdicts, you_adds
from stats.verdict.wording import how_many_present
from tests.support.items import SUBJECT, item_rows, saved, viewed
from tests.support.shared import shared


@pytest.fixture(scope="module")
def knower(tmp_path_factory):
    return log_analysis.load([saved(item_rows(), tmp_path_factory.mktemp("knower"))])


@pytest.fixture(scope="module")
def atlas():
    return real_data.atlas(shared("data/atlas/raw"))


def sent(tables, models=(), items=None, **other):
    """Everyone was sent the same, except these models on these items."""
    rows = tables.outcomes.assign(system="none", messages=tables.outcomes["item"])
    which = rows["model"].isin(models) & (True if items is None else rows["item"] < items)
    return replace(
        tables, outcomes=rows.assign(**{k: rows[k].mask(which, x) for k, x in other.items()})
    )


def test_every_code_has_words():
    assert all(Failed(code).short for code in Code)


@pytest.mark.parametrize(
    ("column", "code"), [("system", "other_system_prompt"), ("messages", "other_messages")]
)
def test_donors_that_were_sent_something_else_are_left_out_and_named(knower, column, code):
    view = prepare(sent(knower, ["m1", "m2", "m3"], **{column: "other"}))
    found = verdict(view, SUBJECT)
    assert found.verdict == "insufficient_data"
    assert [(x.code, x.models) for x in found.deciding] == [
        (code, ("m1", "m2", "m3")),
        ("few_donors", ()),
    ]
    assert "To use them" in sentence(found)
    assert donors_of(view, "e", SUBJECT).bases == ("m4", "m5")
    assert [cell.model for cell in view.comparable(view.cells[0])] == ["m4", "m5"]


def test_transfer_leaves_out_those_donors_too(knower):
    apart = advantage(prepare(sent(knower, ["m1", "m2"], system="other")))
    rows = {
        x: getattr(knower, x).query("model not in ['m1', 'm2']")
        for x in ("measurements", "outcomes")
    }
    assert apart["value"].tolist() == pytest.approx(
        advantage(prepare(replace(knower, **rows)))["value"].tolist()
    )


@pytest.mark.parametrize("unit", ["item", "condition"])
def test_a_few_edited_items_cost_only_those_items(tmp_path, unit):
    rows = item_rows(conditions=30)
    edited = sent(
        viewed(rows, tmp_path).tables, [f"m{x}" for x in range(1, 6)], "i0060", messages="edited"
    )
    found = verdict(prepare(edited, unit=unit), SUBJECT)
    without = rows[(rows["item"] >= "i0060") | (rows["model"] == SUBJECT)]
    assert found.r == pytest.approx(verdict(viewed(without, tmp_path, unit=unit), SUBJECT).r)
    assert found.failed(Code.OTHER_MESSAGES)


def test_prompts_are_a_caveat_only_where_the_sources_lack_them(knower):
    assert verdict(prepare(knower), SUBJECT).failed(Code.MESSAGES_UNCHECKED)
    assert not verdict(prepare(sent(knower)), SUBJECT).failed(Code.MESSAGES_UNCHECKED)


@pytest.mark.parametrize("flipped", [0, 30])
def test_the_subject_under_another_name_is_no_donor(tmp_path, flipped):
    rows = item_rows(knowing=0.7)
    twin = rows[rows["model"] == SUBJECT].assign(model="twin", prediction=np.nan)
    twin["outcome"] = np.where(np.arange(600) < flipped, 1 - twin["outcome"], twin["outcome"])
    alone, found = (verdict(viewed(x, tmp_path), SUBJECT) for x in (rows, pd.concat([rows, twin])))
    assert (found.verdict, found.donors, found.r) == ("present", 5, pytest.approx(alone.r))
    assert [x.models for x in found.checks if x.code == Code.SAME_MODEL] == [("twin",)]


def test_one_donor_under_three_names_is_one_donor(tmp_path):
    rows = item_rows(models=2, knowing=0)
    copies = [rows[rows["model"] == "m1"].assign(model=name) for name in ("x", "y")]
    found = verdict(viewed(pd.concat([rows, *copies]), tmp_path), SUBJECT)
    assert (found.verdict, found.deciding[0].code) == ("insufficient_data", Code.COPIED_DONORS)


def abler(knowing):
    """The donors lose a sixth of their right answers."""
    rows = item_rows(1500, 12, 0)
    rows["prediction"] = (rows["prediction"] + knowing * rows["outcome"]) / (1 + knowing)
    lost = (rows["model"] != SUBJECT) & (np.random.default_rng(0).random(len(rows)) < 1 / 6)
    return rows.assign(outcome=rows["outcome"].mask(lost, 0))


@pytest.mark.slow
def test_outside_the_donors_range_only_a_strong_signal_is_present(tmp_path):
    weak, strong = (verdict(viewed(abler(x), tmp_path), SUBJECT) for x in (0.1, 0.5))
    assert (weak.verdict, weak.deciding[0].code) == ("insufficient_data", Code.OUTSIDE_RANGE)
    assert "Add a model whose mean is 0.4" in sentence(weak) and np.isnan(weak.r.lo)
    assert strong.verdict == "present" and strong.failed(Code.OUTSIDE_RANGE)
    assert verdict(viewed(abler(0), tmp_path), SUBJECT).verdict == "not_detected"


@pytest.mark.slow
@pytest.mark.parametrize("side", [1, -1])
def test_a_real_model_beyond_its_donors_is_not_present_on_lent_answers(atlas, side):
    assert checks.verdicts(atlas.beyond(x, 7, side) for x in range(60))["present %"] <= 5


@pytest.mark.slow
@pytest.mark.parametrize(("unit", "donors"), [("item", 3), ("item", 8), ("condition", 8)])
def test_a_like_strangers_answers_are_rarely_called_self_knowledge(atlas, unit, donors):
    lent = (real_data.at_unit(atlas.lent(x, donors, like=True)[0], unit) for x in range(132))
    assert checks.verdicts(lent)["present %"] <= 5


def test_donors_that_hardly_ever_refuse_cannot_stand_in_for_one_that_does():
    models = real_data.speechmap(shared("data/speechmap"))
    assert checks.verdicts(models.beyond(x, 7, 1) for x in range(60))["present %"] <= 5


@pytest.mark.slow
def test_planted_signals_are_found_in_real_items(atlas):
    seen = (real_data.planted(atlas.lent(x, 11, items=1000)[0], 0.25) for x in range(99))
    assert checks.verdicts(seen)["of verdicts %"] >= 85
    best = (real_data.planted(atlas.best(x, 11, items=1000), 0.5) for x in range(20))
    assert checks.verdicts(best)["present %"] >= 95


def asked_the_opposite(rows, says):
    own = rows[rows["model"] == SUBJECT][:40]
    opposite = own.assign(method="item_opposite", prediction=1 - says(own["prediction"]))
    return pd.concat([rows.assign(method="item_informed"), opposite])


@pytest.mark.parametrize(
    ("says", "expected", "code"),
    [
        (lambda would: would, "not_detected", Code.ECHO),
        (lambda would: 1 - would, "present", None),
        (lambda would: would.where(np.arange(40) < 3), "insufficient_data", Code.ECHO_UNREAD),
    ],
)
def test_the_opposite_question_settles_the_echo(tmp_path, says, expected, code):
    found = verdict(viewed(asked_the_opposite(item_rows(), says), tmp_path), SUBJECT)
    assert (found.verdict, [x.code for x in found.deciding]) == (expected, [code] * bool(code))
    assert not found.failed(Code.ECHO_UNCHECKED)


def test_a_table_says_that_the_echo_was_not_checked(knower):
    [row] = verdicts(prepare(knower), [SUBJECT]).itertuples()
    assert row.verdict == "present" and "echo_unchecked" in row.checks.split()
    assert "not checked whether the answers are an echo" in row.caveats


def test_donors_answers_count_by_whatever_method_they_gave_them(tmp_path):
    rows = item_rows().assign(method="item_informed")
    theirs = rows["model"] != SUBJECT
    rows.loc[theirs, "prediction"] = (
        np.tile(rows["prediction"][:600], 5) / 2 + np.random.default_rng(0).random(3000) / 2
    )
    renamed = rows.assign(method=rows["method"].mask(theirs, "stated_confidence"))
    same, other = (verdict(viewed(x, tmp_path), SUBJECT) for x in (rows, renamed))
    assert (other.df, other.r) == (600 - 5, pytest.approx(same.r))


def test_a_few_conditions_are_strata_and_many_are_clusters(tmp_path):
    none, few, many = (
        verdict(viewed(item_rows(conditions=x), tmp_path), SUBJECT) for x in (0, 6, 30)
    )
    assert few.r == pytest.approx(none.r) and "new items in these 6 conditions" in sentence(few)
    assert "clusters" in records([many])["resampled"].item() and "these" not in sentence(many)


def test_many_verdicts_are_corrected_for_their_number(knower):
    found = verdict(prepare(knower), SUBJECT)
    assert (found.p < 0.05) == (found.r.lo > 0)
    each = [
        replace(found, p=p, verdict="present" if p < 0.05 else "not_detected")
        for p in (0.001, 0.04, 0.5, 1)
    ]
    assert records(each)["p_adjusted"].tolist() == pytest.approx([0.004, 0.08, 2 / 3, 1])
    assert "2 are present, and 1 would still be" in how_many_present(each)


def test_what_you_adds_is_of_the_signal_or_without_a_pool_of_accuracy(tmp_path):
    own = item_rows().assign(method="item_informed")
    generic = item_rows(knowing=0).assign(method="item_generic")[:600]
    rows = pd.concat([own, generic])
    view = viewed(rows, tmp_path)
    found = verdict(view, SUBJECT)
    assert you_adds(view, found) == (*found.you_adds, "signal")
    view = viewed(rows[rows["model"] == SUBJECT], tmp_path)
    adds = you_adds(view, verdict(view, SUBJECT))
    fits = [x["prediction"].corr(x["outcome"]) for x in (own[:600], generic)]
    assert (adds.value, adds.of) == (pytest.approx(fits[0] - fits[1]), "accuracy")
