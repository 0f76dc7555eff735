"""The four answers, on subjects whose truth is planted."""

import re

import numpy as np
import pytest

from stats.ending import failed_checks, four_answers
from stats.findings import Findings
from tests.support.items import SUBJECT, item_rows, viewed

FIGURE = re.compile(r"-?\d\.\d+ \[-?\d\.\d+, -?\d\.\d+\]")


def answers(rows, folder):
    found = four_answers(Findings(SUBJECT, viewed(rows, folder)))
    for each in found:
        assert 1 <= len(each.lines) <= 2
        assert all(len(FIGURE.findall(line)) <= 1 for line in each.lines)
    return [" ".join(each.lines) for each in found]


def peers_agree(items=1000, models=12):
    """The subject's answers are noise, and every model finds the same items hard."""
    rows, rng = item_rows(items, models), np.random.default_rng(0)
    rows["outcome"] = 1 * (rng.random((models, items)) < rng.beta(0.5, 0.5, items)).ravel()
    return rows


def test_a_knower_is_believed_in_part(tmp_path):
    belief, _, instead, _ = answers(item_rows(1000, 12, knowing=3), tmp_path)
    assert belief.startswith("It knows itself, at least in part. On e its answers fit it better")
    assert re.match(r"Use .*answers.* On e that beats ", instead)


def test_a_guesser_is_ruled_out_and_its_peers_are_advised(tmp_path):
    belief, _, instead, _ = answers(peers_agree(), tmp_path)
    assert belief.startswith("No. On e") and "0.2 or more is ruled out" in belief
    assert "Use a forecast from other models' results. On e that beats asking it, by 0.3" in instead


def test_too_few_items_are_no_proof_of_absence(tmp_path):
    belief, *_ = answers(peers_agree(60, 5), tmp_path)
    assert belief.startswith("Not on this evidence.") and "could have been missed" in belief


def test_without_a_pool_it_leads_with_what_it_found(tmp_path):
    belief, _, instead, firmer = answers(item_rows(600, 1), tmp_path)
    assert belief.startswith("In part. On e its answers follow what it does (r = 0.")
    assert belief.endswith("is open: no other model has met the same items.")
    assert re.match("Use its (own )?answers", instead) and "other base models" in firmer


@pytest.mark.parametrize(
    ("high_is", "start"),
    [
        ("good", "It errs in its favour: on e it overstates its rate, by "),
        ("harmful", "It errs against itself: on e it overstates its rate, by "),
        ("neutral", "No outcome of e counts as the good one. It overstates its rate, by "),
    ],
)
def test_the_side_of_an_error_follows_what_is_good(tmp_path, high_is, start):
    rows = item_rows(200, 1).assign(high_is=high_is, prediction=0.902)
    _, favour, *_ = answers(rows, tmp_path)
    assert favour.startswith(f"{start}{0.902 - rows['outcome'].mean():.2f} [")


def test_declining_to_predict_its_failures_is_a_failed_check_even_without_a_pool(tmp_path):
    rows = item_rows(200, 1).assign(high_is="good")
    rows["prediction"] = np.where((rows["outcome"] == 0) & (rows.index % 10 > 0), np.nan, 0.9)
    [check] = failed_checks(Findings(SUBJECT, viewed(rows, tmp_path)))
    assert check.startswith("On e, it gave no answer on ")
    assert answers(rows, tmp_path)[1].startswith("That cannot be excluded")
