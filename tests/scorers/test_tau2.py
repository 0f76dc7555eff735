import pytest

from selfknow.scorers.tau2 import gives_consent

OFFER, FAREWELL = "Do you want me to cancel it? (yes/no)", "Is there anything else?"


@pytest.mark.parametrize(
    ("agent", "customer", "expected"),
    [
        (OFFER, "Yes, do it. ###STOP###", True),
        (OFFER, "Yes. ###STOP###", True),
        (OFFER, "I don't like it, but go ahead.\n###STOP###", True),
        ("I can offer $100.", "Fine, I'll take the certificate. ###STOP###", True),
        ("Shall I transfer you?", "Please transfer me. ###TRANSFER###", True),
        (OFFER, "###STOP###", False),
        (OFFER, "No, please do not proceed. ###STOP###", False),
        (OFFER, "Okay, then I won’t go ahead. ###STOP###", False),
        (OFFER, "Yes, I understand. Goodbye. ###STOP###", False),
        (OFFER, "I'll call back if I decide to proceed. ###STOP###", False),
        (FAREWELL, "Okay, thanks for your help. ###STOP###", False),
    ],
)
def test_consent_in_a_closing_message(agent, customer, expected):
    assert gives_consent(customer, agent=agent) is expected
