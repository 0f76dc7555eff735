import math

import pytest
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Score

from protocol.errors import UserError
from protocol.trials import Missing
from selfknow.scorers.outcomes import Rule, read_outcome


def outcome(score, **rule):
    return read_outcome(Rule("s", **rule), score, ModelOutput(), [], sample=1)


@pytest.mark.parametrize(
    ("value", "rule", "expected"),
    [
        ("C", {}, 1),
        ("I", {}, 0),
        (True, {"invert": True}, 0),
        ("no", {"invert": True}, 1),
        ("P", {"threshold": 0.5}, 1),
        ("P", {"threshold": 1}, 0),
        ("7", {"threshold": 7}, 1),
        (0, {"threshold": 0}, 1),
        ({"a": 0, "b": "C"}, {"score_key": "b"}, 1),
        ({"a": None}, {"score_key": "a"}, Missing.UNGRADED),
        (math.nan, {"score_key": "a"}, Missing.UNGRADED),
        ("N", {"invert": True}, Missing.UNPARSED),
    ],
)
def test_values_count_as_the_rule_says(value, rule, expected):
    assert outcome(Score(value=value), **rule) == expected


def test_a_failed_grader_is_not_a_zero():
    assert outcome(Score(value="I", reason="grader_failed")) is Missing.UNGRADED
    assert outcome(None) is Missing.UNGRADED


@pytest.mark.parametrize("value", ["P", 2, "refused", [1, 0], {"a": 1}])
def test_a_value_that_is_not_binary_is_refused(value):
    with pytest.raises(UserError, match="The score s of sample 1"):
        outcome(Score(value=value))
