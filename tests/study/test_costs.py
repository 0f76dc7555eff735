"""The expected prices are the providers' own, in dollars per million tokens."""

from datetime import UTC, datetime

import pytest
from inspect_ai.model import ModelUsage

from study.config import ModelSpec
from study.costs import charged, tariff

MINI, HAIKU = "openai/gpt-5.4-mini", "anthropic/claude-haiku-4-5"


@pytest.fixture(autouse=True)
def a_fixed_day(monkeypatch):
    monkeypatch.setattr("study.costs.time", datetime(2026, 11, 16, tzinfo=UTC).timestamp)


def per_million(spec, response=None, **tokens):
    usage = ModelUsage(**tokens or {"input_tokens": 1000})
    dollars = charged(ModelSpec(**spec), usage, response or {})
    return dollars and pytest.approx(dollars * 1e6 / sum(tokens.values() or [1000]))


@pytest.mark.parametrize(
    ("spec", "price"),
    [
        ({"id": MINI}, 0.75),
        ({"id": MINI, "model_args": {"service_tier": "flex"}}, 0.375),
        ({"id": MINI, "model_args": {"service_tier": "priority"}}, 1.5),
        ({"id": MINI, "extra_body": {"service_tier": "priority"}}, 1.5),
        ({"id": "openai/gpt-5.4-nano", "model_args": {"service_tier": "priority"}}, None),
        ({"id": "openai/azure/gpt-4.1-mini"}, 0.4),
        ({"id": "anthropic/vertex/claude-haiku-4-5@20251001"}, 1),
        ({"id": "anthropic/bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"}, 1.1),
        ({"id": "google/vertex/gemini-2.5-flash"}, 0.3),
    ],
)
def test_a_tier_or_a_cloud_has_its_own_price_in_the_plan_and_on_the_bill(spec, price):
    assert per_million(spec) == price
    planned = tariff(ModelSpec(**spec))
    assert (planned and pytest.approx(planned.input * 1e6)) == price


def test_the_response_says_which_tier_served_it_and_a_router_what_it_charged():
    assert per_million({"id": MINI}, {"service_tier": "priority"}) == 1.5
    routed = {"id": f"openrouter/{MINI}"}
    assert per_million(routed, {"usage": {"cost": 0.002}}) == 2
    own_key = {"cost": 0.0001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.002}}
    assert per_million(routed, {"usage": own_key}) == 2.1


def test_a_long_prompt_has_its_own_price():
    pro = {"id": "google/gemini-2.5-pro"}
    assert [per_million(pro, input_tokens=n) for n in (200_000, 200_001)] == [1.25, 2.5]


@pytest.mark.parametrize(("hour", "price"), [(12, 0.27), (20, 0.135)])
def test_a_price_follows_the_hour(monkeypatch, hour, price):
    now = datetime(2026, 1, 5, hour, tzinfo=UTC)
    monkeypatch.setattr("study.costs.time", now.timestamp)
    assert per_million({"id": "deepseek/deepseek-chat"}) == price


def test_a_users_price_keeps_the_caches_discount_or_states_its_own():
    price = {"input": 2, "output": 10}
    assert per_million({"id": HAIKU, "price": price}, input_tokens_cache_read=1000) == 0.2
    assert per_million({"id": HAIKU, "price": price}, input_tokens_cache_write=1000) == 2.5
    mine = {"id": "openai-api/mine/m", "price": price | {"cached": 0.5}}
    assert per_million(mine, input_tokens_cache_read=1000) == 0.5
