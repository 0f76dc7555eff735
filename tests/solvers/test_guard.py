import pytest

from solvers.guard import CallHealth


@pytest.mark.parametrize(("model", "hinted"), [("openai/mine", True), ("openai-api/a/b", False)])
def test_a_server_without_the_responses_api_is_named_as_a_cause(model, hinted):
    health = CallHealth(last_error="Error code: 404 - not found")
    assert ("-M responses_api=false" in str(health.error(model))) == hinted
