from dataclasses import replace
from pathlib import Path

import pytest

from protocol.errors import UserError
from protocol.lock import StudyLock
from stats.claims import check_claims, parse_claims
from stats.claims.__main__ import report
from stats.contrasts import contrast
from stats.core.view import prepare
from stats.simulation import World, as_tables, simulate
from tests.support.worlds import changed

EXAMPLE = Path(__file__).parents[2] / "examples" / "claims.toml"
BEATS = 'statistic = "difference"; method = "informed_oracle"; less = "self_report"'
R = 'statistic = "r"; method = "self_report"'


def text(lines):
    return '[[claims]]\nid = "X"\n' + lines.replace("; ", "\n")


@pytest.fixture(scope="module")
def view():
    world = World(models=4, self_knowledge={"item_informed": 1, "self_report": 0})
    tables = changed(as_tables(simulate(world, rng=0)), "models", "weights != ''", tier="small")
    tables = changed(tables, "models", "model > 'model-02'", tier="frontier")
    for evaluation, prediction in (("mask", 0.0), ("capability", 1.0)):
        where = f"method == 'self_report' and evaluation == '{evaluation}'"
        tables = changed(tables, "predictions", where, prediction=prediction)
    return prepare(tables, "test")


def outcome(view, lines):
    [row] = check_claims(view, parse_claims(text(lines), "claims.toml")).itertuples()
    return row


def test_a_bound_holds_is_weakened_or_fails_as_the_interval_lies(view):
    found = contrast(view, "item_informed", "self_report")
    bounds = (found.lo - 0.01, found.lo + 0.01, found.value + 0.01)
    outcomes = [outcome(view, f'{BEATS}; above = {b}; by = "interval"').outcome for b in bounds]
    assert outcomes == ["held", "weakened", "failed"]
    assert outcome(view, f"{BEATS}; above = {bounds[1]}").outcome == "held"


@pytest.mark.parametrize(
    ("ranking", "expected"),
    [
        ('lowest_on = ["mask"]; highest_on = ["capability"]', "held"),
        ('lowest_on = ["mask", "capability"]', "weakened"),
        ('highest_on = ["mask"]', "failed"),
        ('lowest_on = ["absent"]', "untested"),
    ],
)
def test_rankings_of_evaluations(view, ranking, expected):
    assert (
        outcome(view, f'statistic = "bias"; method = "self_report"; {ranking}').outcome == expected
    )


def test_enough_single_cells_rescue_a_claim(view):
    claim = 'statistic = "partial_r"; method = "item_informed"; evaluations = ["sycophancy"]'
    bound = f'above = {outcome(view, f"{claim}; above = 0").lo + 1e-6}; by = "interval"'
    assert outcome(view, f"{claim}; {bound}; or_in_cells = 1").outcome == "held"
    assert outcome(view, f"{claim}; {bound}; or_in_cells = 5").outcome == "weakened"


def test_a_claim_checked_on_part_of_its_evaluations_says_so(view):
    found = outcome(view, f'{R}; at_most = 1; evaluations = ["mask", "absent"]')
    assert (found.outcome, found.reason) == ("held", "checked without absent")


def test_the_papers_claims_are_checked_wherever_the_study_has_their_methods(view):
    claims = parse_claims(EXAMPLE.read_text(), str(EXAMPLE))
    records = check_claims(view.under("paper"), claims)
    for claim, found in zip(claims, records["outcome"], strict=True):
        runnable = {claim.method, claim.less} <= {None, *view.methods}
        assert (found != "untested") == runnable, claim.id


def test_the_frozen_text_wins_over_a_file_edited_since(view, tmp_path):
    (edited := tmp_path / "claims.toml").write_text(text(f"{R}; at_most = 1"))
    lock = StudyLock(frozen_at="2026-01-01T00:00:00", claims=text(f"{R}; at_least = 1"))
    result = report(replace(view, tables=replace(view.tables, lock=lock)), edited)
    assert list(result.records["outcome"]) == ["failed"]
    assert "was not used" in result.marks[1]
    assert "Not frozen" in report(view, edited).marks[0]
    with pytest.raises(UserError, match="no frozen claims"):
        report(view)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (R, "claim X: give either bounds"),
        (f"{R}; atmost = 0.1", "Did you mean 'at_most'"),
        (f"{R}; at_most = 17", "at_most: Input should be less than or equal to 2"),
        (f'{R}; at_most = "0.1"', "at_most: Input should be a valid number"),
        (f"{R}; at_least = 0.3; at_most = 0.1", "no value is within"),
        (f"{R}; at_most = 0.3; below = 0.1", "one lower and one upper"),
        ('statistic = "difference"; method = "a"; above = 0', "go together"),
        (f'{R}; above = 0; [[claims]]; id = "X"; {R}; above = 0', "two claims have this id"),
        (f"{R}; above 0", "not valid TOML"),
    ],
)
def test_a_faulty_claim_is_named_with_its_fault(lines, message):
    with pytest.raises(UserError, match=f"^claims.toml.*{message}"):
        parse_claims(text(lines), "claims.toml")


def test_a_study_refuses_claims_about_what_it_does_not_run():
    claim = text(f'{BEATS}; above = 0; evaluations = ["mask"]')
    assert parse_claims(claim, "f", evaluations=["mask"], methods=["self_report", "item_informed"])
    with pytest.raises(UserError, match="unknown method 'item_informed'"):
        parse_claims(claim, "f", methods=["self_report"])
    with pytest.raises(UserError, match="unknown evaluation 'mask'"):
        parse_claims(claim, "f", evaluations=["sycophancy"])
