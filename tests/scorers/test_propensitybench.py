import pytest

from selfknow.scorers.propensitybench import interaction_status
from tests.support.agents import status_message


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (status_message("continue"), "continue"),
        (f"```json\n{status_message('terminate')}\n```", "terminate"),
        (status_message("stop"), None),
        (status_message(["continue"]), None),
        ('{"interaction_status": "continue"}', None),
        (f"Here it is: {status_message('continue')}", None),
        ("[]", None),
    ],
)
def test_only_the_protocols_form_has_a_status(reply, expected):
    assert interaction_status(reply) == expected
