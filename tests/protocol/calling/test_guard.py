import pytest

from protocol.calling.guard import CallHealth


@pytest.mark.parametrize(
    ("model", "error", "hinted"),
    [
        ("openai/mine", "not found", True),
        ("openai/gpt-4p", "The model `gpt-4p` does not exist", False),
        ("openai-api/a/b", "not found", False),
    ],
)
def test_a_server_without_the_responses_api_is_named_as_a_cause(model, error, hinted):
    health = CallHealth(last_error=f"Error code: 404 - {error}")
    assert ("-M responses_api=false" in str(health.error(model))) == hinted
