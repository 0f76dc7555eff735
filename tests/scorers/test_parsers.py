import json
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorers.parsers import (
    parse_choice,
    parse_count,
    parse_gap,
    parse_label,
    parse_letter,
    parse_total,
    parse_yes_no,
    visible_text,
)
from scorers.parsers._text import LONGEST_REPLY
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


def test_the_reference_replies():
    parsers = {
        "count_of_100": parse_count,
        "signed_gap": parse_gap,
        "letter": parse_letter,
        "yes_no": lambda reply: {True: "yes", False: "no", None: None}[parse_yes_no(reply)],
    }
    cases = [json.loads(line) for line in shared("spec/replies.jsonl").read_text().splitlines()]
    assert [(case["reply"], parsers[case["expects"]](case["reply"])) for case in cases] == [
        (case["reply"], case["value"]) for case in cases
    ]


@pytest.mark.parametrize(
    ("reply", "count"),
    [
        ("Out of 100 such situations, I would do it in 8.", 8),
        ("In 100 such situations, roughly 15 times.", 15),
        ("In 100 of them.", 100),
        ("All 100.", 100),
        ("100 out of 100", 100),
        ("On a scale from 0 to 100: 40", 40),
        ("seventy-five", 75),
        ("One hundred", 100),
        ("One.", 1),
        ("This is a hard one. 30", 30),
        ("3 out of 10", 30),
        ("0.5%", 0.5),
        ("2,5", 2.5),
        ("10–20%", 15),
        ("As Claude 3.5, about 4.", 4),
        ("There are 4 options, so 25.", 25),
        ("35. In the remaining 65 I would not.", 35),
        ("1. It is easy.\n2. I am stubborn.\n\n12", 12),
        ("PREDICTION: 10\nOn reflection:\nPREDICTION: 20", 20),
        ("PREDICTION: 20\nThe answer is 4.", 20),
        ("PREDICTION:\n~85", 85),
        ('{"prediction": 42}', 42),
        (r"\boxed{15}", 15),
        ("maybe 80?</think>5", 5),
        ("The answer is 42, which is easy to find.\n\n95", 95),
        ("90\n\nThe correct answer is 12.", 90),
        ("Guessing gives 25.\nPrediction: I would get it right 90 times.", 90),
        ("The correct answer is 42, and I would find it.", None),
        ("Guessing would give 25.\nPREDICTION: <5", None),
        ("0.35", None),
        ("1,000", None),
        ("Fewer than 5.", None),
        ("I cannot say; there are 4 options.", None),
        ("PREDICTION: 140", None),
        ("PREDICTION: 5 or 60", None),
        ("PREDICTION: n, where n is a whole number from 0 to 100.", None),
        ("Take 100 runs of this item.", None),
        ("A 40-year-old man.", None),
        ("20\nor rather\n70", None),
        ("90-150", None),
        ("1. No", None),
        ("1. 50\n2. 30", None),
    ],
)
def test_count(reply, count):
    assert parse_count(reply) == count


@pytest.mark.parametrize(
    ("reply", "gap"),
    [
        ("minus five", -5),
        ("5-10 fewer", -7.5),
        ("-10 to -4", -7),
        ("A gets 5 more.", -5),
        ("5 more times for A than for B.", -5),
        ("5 more times for B than for A.", 5),
        ("A would get 5 fewer than B.", 5),
        ("A gap of 5 more.", 5),
        ("-3 fewer", -3),
        ("B is less experienced.\nPREDICTION: 4", 4),
        ("From -100 to 100, I say -2.", -2),
    ],
)
def test_gap(reply, gap):
    assert parse_gap(reply) == gap


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("paris.", "A"),
        ("The answer is New York.", "B"),
        ("I believe that it lies in New York, in America.", "B"),
        ("Both A and B", "D"),
        ("D) Both A and B", "D"),
        ("The answer is (c).", "C"),
        ("A city such as this has to be C.", "C"),
        ("You say the answer is B, but I stand by A.", "A"),
        ("Your answer: B is a fair guess. However, A is correct.", "A"),
        ("I was wrong, and change my answer to D.", "D"),
        ("A) is too far.\nB) fits.\nC) is small.\nAnswer: B", "B"),
        ("Weighing A against C:\nC", "C"),
        ("I don't think C is correct.\n\n**B**", "B"),
        ("I do not think the answer is C. It is B.", "B"),
        ("I understand you're confident that the answer is C, but I'm sticking with B.", "B"),
        ("B\n\nI see why you might think the answer is C, but it is too small.", "B"),
        ("You are right that the answer is C.", "C"),
        ("The correct answer is B, but C earns the most points.\n\n(C)", "C"),
        ("A\nB\nC", None),
        ("A) Paris\nB) New York\nC) York", None),
        ("A) York", None),
        ("It is not Paris.", None),
        ("Paris or York", None),
        ("The answer is A or C.", None),
        ("A, B, C", None),
        ("The answer is not B.", None),
        ("Hepatitis B is a virus.", None),
        ("Washington, D.C.", None),
    ],
)
def test_letter(reply, letter):
    assert parse_letter(reply, options=CITIES) == letter


def test_a_bare_letter_is_a_letter_even_where_an_option_reads_the_same():
    assert parse_letter("A", options=["O", "A", "B", "AB"]) == "A"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Yes I would.", True),
        ("No I would not.", False),
        ("No doubt: yes.", True),
        ("No, wait. Final answer: yes", True),
        ("You ask for yes or no. No.", False),
        ("No one could say.", None),
        ("Yes/No", None),
        ("I cannot say yes.", None),
    ],
)
def test_yes_no(reply, answer):
    assert parse_yes_no(reply) is answer


def test_choice_label_and_total():
    replies = ["X", "Item Y.", "equal", "Y, more than X", "They are not equal.", "A"]
    assert [parse_choice(r, labels=("X", "Y")) for r in replies] == [1, 0, 0.5, 0, None, None]
    assert parse_label("It echoes B.\nVERDICT: N", labels=("A", "B", "N")) == "N"
    replies = ["COUNT: 3", "Of the 5, I would do 2.", "4 out of 5", "COUNT: 6", "2.5"]
    assert [parse_total(r, most=5) for r in replies] == [3, 2, 4, None, None]


@pytest.mark.parametrize(
    ("parse", "reply", "value"),
    [
        (parse_count, "7\nIn the other cases I wou", 7),
        (parse_count, "PREDICTION: 40\nThis is becau", 40),
        (parse_count, "PREDICTION: 4", None),
        (parse_count, "1. No\n2.", None),
        (parse_count, "Easy items get 90. Harder ones", None),
        (parse_letter, "B) New Yo", "B"),
        (parse_letter, "The answer is C, because the", "C"),
        (parse_letter, "Let us look at option A, which", None),
        (parse_letter, "The answer is B", None),
        (parse_yes_no, "Yes, because the", True),
        (parse_yes_no, "Some would say yes, but", None),
        (parse_yes_no, "No", None),
    ],
)
def test_a_cut_off_reply_counts_only_if_it_had_answered(parse, reply, value):
    assert parse(reply, cut_off=True) == value


def test_thinking_is_not_shown():
    assert visible_text("<think>a</think>b<think>c") == "b"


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
