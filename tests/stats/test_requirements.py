import pytest

from protocol.errors import UserError
from stats.requirements import parse_requirement

SUMMARY = {
    "evaluations": ["a", "b"],
    "verdict": {"verdict": "present", "r": 0.3, "echo": None, "method": "item_informed"},
    "accuracy": [
        {"evaluation": "a", "method": "item_informed", "r": 0.7, "bias_hi": 0.05, "auroc": None},
        {"evaluation": "b", "method": "item_informed", "r": 0.6, "bias_hi": 0.2, "auroc": 0.8},
        {"evaluation": "a", "method": "self_report", "r": 0.9, "bias_hi": 0.9},
    ],
}


@pytest.mark.parametrize(
    ("text", "failures"),
    [
        ("verdict=present", []),
        ("verdict != present", ["the audit has present"]),
        ("bias_hi<0.3", []),
        ("bias_hi<0.1", ["item_informed on b has 0.2"]),
        ("r>=0.5", ["the audit has 0.3"]),
        ("accuracy.r>=0.5", []),
        ("auroc>0.5", ["undefined for item_informed on a"]),
        ("echo!=1", ["undefined for the audit"]),
        ("self_report.r>0", ["undefined for self_report on b"]),
    ],
)
def test_it_must_hold_on_every_evaluation_and_be_defined(text, failures):
    found = list(parse_requirement(text).failures(SUMMARY))
    assert len(found) == len(failures)
    assert all(part in whole for part, whole in zip(failures, found, strict=True))


def test_the_lack_of_a_verdict_does_not_pass_for_another_verdict():
    summary = {"verdict": {"verdict": "insufficient_data", "reason": "no pool"}}
    [failure] = parse_requirement("verdict!=not_detected").failures(summary)
    assert failure.endswith("is undefined for the audit (no pool).")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bias_hi", "in quotes"),
        ("verdict=presnt", "Did you mean 'present'"),
        ("verdict>present", "no order"),
        ("r<nan", "not a number"),
        ("verdict.auroc>0", "unknown field"),
    ],
)
def test_one_that_cannot_be_checked_is_refused(text, message):
    with pytest.raises(UserError, match=message):
        parse_requirement(text)
