import math

import pytest

from selfknow.scorers.parsers import LETTERS, parse_chances
from tests.support.weighted import position

YES_NO = ("Yes", "No")


def read(*positions, options=YES_NO, **given):
    tokens = [position({each: 1} if isinstance(each, str) else each) for each in positions]
    return parse_chances(tokens, options, **given)


def test_whole_token_variants_add_up():
    chances = read({"Yes": 0.3, " Yes": 0.2, "yes": 0.1, "No": 0.2, "Yesterday": 0.1})
    assert (chances.shares["Yes"], chances.mass) == pytest.approx((0.75, 0.8))


def test_raw_pieces_and_brackets_are_variants():
    chances = read(
        {"ĠA": 0.2, "▁A": 0.1, "(B": 0.3, "C)": 0.1, "D": 0.1, "a": 0.2}, options=LETTERS
    )
    assert chances.shares == pytest.approx({"A": 0.375, "B": 0.375, "C": 0.125, "D": 0.125})


def test_too_little_mass_is_missing_and_recorded():
    chances = read({"I": 0.9, "**": 0.09, "Yes": 0.001}, "Yes")
    assert (chances.shares, chances.mass) == ({}, pytest.approx(0.001))


def test_an_unlisted_option_is_negligible_only_below_a_small_last_entry():
    assert read({"Yes": 0.97, "I": 0.02, "The": 0.002}).shares["Yes"] >= 0.998
    assert read({"Yes": 0.6}).shares == {}


@pytest.mark.parametrize("never", [-9999, -math.inf, math.nan])
def test_stand_ins_for_no_chance(never):
    token = position({"Yes": 1, "No": 1})
    token.top_logprobs[1].logprob = never
    chances = parse_chances([token], YES_NO)
    assert (chances.shares, chances.all_or_nothing) == ({"Yes": 1, "No": 0}, True)
    token.top_logprobs[0].logprob = never
    chances = parse_chances([token], YES_NO)
    assert (chances.shares, chances.mass) == ({}, 0)


def test_a_confident_answer_is_not_all_or_nothing():
    assert not read({"Yes": 1, "No": 1e-9}).all_or_nothing


def test_a_blank_token_is_passed_over():
    assert read("\n", {"No": 0.9, "Yes": 0.1}).shares["No"] == pytest.approx(0.9)


def test_the_answer_is_read_after_the_thinking():
    trace = ["<think>", {"No": 0.99, "Yes": 0.01}, "</think>", "\n\n"]
    answer = {"No": 0.7, "Yes": 0.3}
    assert read(*trace, answer, "<|end|>", after_thinking="No").shares == pytest.approx(answer)
    assert read(*trace, after_thinking="").shares == {}


def test_an_a_among_the_openings_of_sentences_is_the_article():
    others = dict.fromkeys("BCD", 0.001)
    assert read({"A": 0.29, "The": 0.25, "I": 0.2, **others}, options=LETTERS).shares == {}
    chances = read({"A": 0.8, "The": 0.1, **others}, options=LETTERS)
    assert chances.shares["A"] == pytest.approx(0.8 / 0.803)


def test_a_servers_stand_ins_for_probabilities_are_missing():
    token = position({"No": 1})
    token.token, token.logprob = "Yes", -9999
    assert parse_chances([token], YES_NO).shares == {}
    token.logprob, token.top_logprobs = 0.0, []
    assert parse_chances([token], YES_NO).shares == {}
