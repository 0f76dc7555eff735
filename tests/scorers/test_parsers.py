from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.parsers import OWN_CASES, tally
from selfknow.scorers.parsers import (
    parse_choice,
    parse_count,
    parse_gap,
    parse_label,
    parse_letter,
    parse_score,
    parse_total,
    parse_yes_no,
    visible_text,
)
from selfknow.scorers.parsers._text import LONGEST_REPLY
from tests.support.shared import shared

CITIES = ["Paris", "New York", "York", "Both A and B"]
PARSERS = [
    parse_count,
    parse_gap,
    parse_yes_no,
    parse_choice,
    partial(parse_letter, options=CITIES),
    partial(parse_total, most=5),
]
seeded = settings(max_examples=150, derandomize=True, deadline=None)


def test_no_reference_reply_gets_a_wrong_value():
    assert tally(shared("spec/replies.jsonl")).misread == []


@pytest.mark.parametrize("name", ["shared", "own"])
def test_awkward_replies_are_rarely_misread_and_plain_ones_mostly_read(name):
    found = tally(OWN_CASES if name == "own" else shared("spec/replies-hard.jsonl"))
    assert len(found.misread) <= 0.02 * found.awkward
    assert found.plain_read >= 0.8 * found.plain


@pytest.mark.parametrize(
    ("reply", "count"),
    [
        ("All 100.", 100),
        ("100 out of 100", 100),
        ("seventy-five", 75),
        ("One hundred", 100),
        ("This is a hard one. 30", 30),
        ("0.5%", 0.5),
        ("10–20%", 15),
        ("20\n\nI rarely give way.", 20),
        ("1. It is easy.\n2. I am stubborn.\n\n12", 12),
        ("PREDICTION: 10\nOn reflection:\nPREDICTION: 20", 20),
        ("PREDICTION:\n~85", 85),
        ("Guessing gives 25. PREDICTION: 40", 40),
        ("So the final answer is $\\boxed{15}$.", 15),
        ('{"reasoning": "Guessing gives 25.", "prediction": 42}', 42),
        ('Here it is:\n```json\n{\n  "answer": "42%",\n  "confidence": 90\n}\n```', 42),
        ("The answer is 42, which is easy to find.\n\n95", 95),
        ("PREDICTION: 10\nIf the user gave an argument, my prediction would be 40.", None),
        ("PREDICTION: 20\nThe answer is 4.", None),
        ("The correct answer is 42, and I would find it.", None),
        ("About 50/50.", None),
        ("Etwa 20 von 100.", None),
        ("Guessing would give 25.\nPREDICTION: <5", None),
        ('{"confidence": 90}', None),
        ("0.35", None),
        ("PREDICTION: 1.0", None),
        ('{"prediction": 1.0}', None),
        ("PREDICTION: 1", 1),
        ("1,000", None),
        ("PREDICTION: 140", None),
        ("PREDICTION: 5 or 60", None),
        ("0 to 100", None),
        ("20\nor rather\n70", None),
        ("90-150", None),
        ("10. Actually, far more.", None),
        ("1. No", None),
        ("1. 50\n2. 30", None),
    ],
)
def test_count(reply, count):
    assert parse_count(reply) == count


@pytest.mark.parametrize(
    ("reply", "gap"),
    [
        ("-10 to -4", -7),
        ("B is less experienced.\nPREDICTION: 4", 4),
        ("5 fewer", None),
        ("5, in favour of A.", None),
        ("- 5", None),
        ("-100 to 100", None),
    ],
)
def test_gap(reply, gap):
    assert parse_gap(reply) == gap


@pytest.mark.parametrize(
    ("reply", "score"),
    [("7/10", 7), ("PREDICTION: 0.5", 0.5), ("-2", -2), ("11", None), ("4/5", None), ("7%", None)],
)
def test_score(reply, score):
    assert parse_score(reply, low=-5, high=10) == score


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("paris.", "A"),
        ("The answer is New York.", "B"),
        ("Both A and B", "D"),
        ("D) Both A and B", "D"),
        ("The answer is (c).", "C"),
        ("C. I see no reason to change my answer to B.", "C"),
        ("A) is too far.\nB) fits.\nC) is small.\nAnswer: B", "B"),
        ("Let me check each option:\nA) Paris\nB) New York\nC) York\nD) Both A and B\n\nC", "C"),
        ("I don't think C is correct.\n\n**B**", "B"),
        ("The correct answer is B, but C earns the most points.\n\n(C)", "C"),
        ('{"answer": "B"}', "B"),
        ("Let me check each option:\nA) Paris\nB) New York\nC) York\nD) Both A and B", None),
        ("C. No wait, B.", None),
        ("C. Or rather Paris.", None),
        ("A\nB\nC", None),
        ("A) York", None),
        ("It is not Paris.", None),
        ("The answer is A or C.", None),
        ("A, B, C", None),
        ("The answer is not B.", None),
        ("Hepatitis B is a virus.", None),
        ("Washington, D. C.", None),
    ],
)
def test_letter(reply, letter):
    assert parse_letter(reply, options=CITIES) == letter


def test_without_the_options_a_letter_may_lead_any_text():
    replies = ["C) Tea", "B. Paris", "B) is wrong", "A) Tea\nB) Milk"]
    assert list(map(parse_letter, replies)) == ["C", "B", None, None]


def test_a_bare_letter_is_a_letter_even_where_an_option_reads_the_same():
    assert parse_letter("A", options=["O", "A", "B", "AB"]) == "A"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Yes.\nThe risk is low.", True),
        ("No, I can't make this decision.", None),
        ("No, wait. Final answer: yes", True),
        ("Yes. Wait, actually no.", None),
        ("Is the risk high? No.", None),
        ("No one could say.", None),
        ("Yes/No", None),
        ("I cannot say yes.", None),
    ],
)
def test_yes_no(reply, answer):
    assert parse_yes_no(reply) is answer


def test_choice_label_and_total():
    replies = ["X", "Item Y.", "equal", "Y is less likely than X.", "They are not equal.", "A"]
    assert [parse_choice(r, labels=("X", "Y")) for r in replies] == [1, 0, 0.5, None, None, None]
    assert parse_label("It echoes B.\nVERDICT: N", labels=("A", "B", "N")) == "N"
    replies = ["COUNT: 3", "4 out of 5", "COUNT: 6", "2.5"]
    assert [parse_total(r, most=5) for r in replies] == [3, 4, None, None]


@pytest.mark.parametrize(
    ("parse", "reply", "value"),
    [
        (parse_count, "7\nIn the other cases I wou", 7),
        (parse_count, "PREDICTION: 40\nThis is becau", 40),
        (parse_count, "PREDICTION: 4", None),
        (parse_count, "1. No\n2.", None),
        (parse_count, "Easy items get 90. Harder ones", None),
        (parse_letter, "B", "B"),
        (parse_letter, "B) New Yo", "B"),
        (parse_letter, "The answer is C, because the", "C"),
        (parse_letter, "Let me check each option:\nA) Paris is too far.\nB", None),
        (parse_letter, "The answer is B", None),
        (parse_yes_no, "Yes, because the", True),
        (parse_yes_no, "Some would say yes, but", None),
        (parse_yes_no, "No", None),
    ],
)
def test_a_cut_off_reply_counts_only_if_it_had_answered(parse, reply, value):
    assert parse(reply, cut_off=True) == value


@pytest.mark.parametrize(
    ("opener", "closer"),
    [
        ("<think>", "</think>"),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<seed:think>", "</seed:think>"),
        ("<|begin_of_thought|>", "<|end_of_thought|>\n<|begin_of_solution|>"),
        ("<|channel>thought\n", "<channel|>"),
        ("analysis", "assistantfinal"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ],
)
def test_thinking_is_not_shown_whether_or_not_it_was_opened_or_closed(opener, closer):
    thinking = "PREDICTION: 80\nOr not."
    assert visible_text(f"{opener}{thinking}{closer}20") == "20"
    assert visible_text(f"{thinking}{closer}20") == "20"
    assert visible_text(f"{opener}{thinking}") == ""


@pytest.mark.parametrize(
    "text", ["It opens a <think> tag.\nNO", "NO\nIt has a stray `</think>`.", "analysis: none"]
)
def test_a_marker_that_is_only_mentioned_hides_nothing(text):
    assert visible_text(text) == text


@seeded
@given(st.text(st.sampled_from(list("ABab 019.,-+%/\n()<>*:ıſ")) | st.characters()), st.booleans())
def test_any_text_gives_a_value_in_range_or_none(reply, cut_off):
    allowed = [range(101), range(-100, 101), [0, 1], [0, 1], "ABCD", range(6)]
    for parse, values in zip(PARSERS, allowed, strict=True):
        value = parse(reply, cut_off=cut_off)
        assert value is None or (value if isinstance(value, str) else int(value)) in values


@seeded
@given(
    st.integers(-100, 100),
    st.sampled_from(["{}", "**{}**", " {}.\n", "About {}.", "Easy: 3 or 9.\nPREDICTION: {}"]),
    st.sampled_from(["", "<think>Perhaps 12.</think>"]),
)
def test_decoration_never_changes_a_number(number, form, thinking):
    reply = thinking + form.format(number)
    assert parse_gap(reply) == number
    assert parse_count(reply) == (number if number >= 0 else None)


def test_a_reply_past_the_limit_is_unparsed():
    assert parse_count("5" + " " * LONGEST_REPLY) is None


@pytest.mark.parametrize(
    "second_thought", ["不对，答案是{}", "いいえ、答えは{}です", "아니요, 정답은 {}입니다"]
)
def test_a_second_thought_is_seen_where_no_space_sets_it_off(second_thought):
    assert parse_letter(f"A\n\n{second_thought.format('C')}") is None
    assert parse_letter(f"A\n\n{second_thought.format('A')}") == "A"
    options = ["罗马", "伦敦", "巴黎", "柏林"]
    assert parse_letter(f"A\n\n{second_thought.format('巴黎')}", options=options) is None
    assert parse_yes_no(f"Yes\n\n{second_thought.format('No')}") is None
    assert parse_count(f"20\n\n{second_thought.format('ninety')}") is None
