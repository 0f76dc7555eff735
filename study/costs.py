"""What tokens cost, and what a job does: in all, and from here on."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from time import time
from typing import Any

from genai_prices import Usage, calc_price
from genai_prices.types import PriceContext
from inspect_ai.model import ModelUsage

from protocol.record import Calls
from study._folder.replies import StoredReply
from study._models import behaviour_key, loads_weights, provider
from study._schedule.jobs import Job
from study.config import ModelSpec

_FREE_PROVIDERS = ("ollama", "llama-cpp-python", "mockllm")
_PRICE_LIST_NAMES = {"azureai": "azure", "bedrock": "aws", "grok": "x-ai", "moonshot": "moonshotai"}
_CLOUDS = {"azure": "azure", "bedrock": "aws", "vertex": "google"}
"""The seller of `openai/azure/NAME` and the like."""
_TIER_KEYS = ("service_tier", "speed")
_NO_DEARER = ("auto", "default", "flex", "standard", "standard_only")
_LENGTH_STEP = 1000
"""Prices that rise with a prompt's length do so at round numbers."""


@dataclass(frozen=True)
class Tariff:
    """Dollars per token."""

    input: float
    output: float
    cache_read: float
    cache_write: float

    def estimate(self, input_tokens: float, output_tokens: float) -> float:
        return input_tokens * self.input + output_tokens * self.output

    def charge(self, usage: ModelUsage) -> float:
        read, written = usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
        # Some providers count reasoning in the total but not in the output.
        output = max(usage.output_tokens, usage.total_tokens - usage.input_tokens - read - written)
        cached = read * self.cache_read + written * self.cache_write
        return self.estimate(usage.input_tokens, output) + cached


def tariff(spec: ModelSpec, prompt_tokens: float = 0, tier: object = None) -> Tariff | None:
    """By the study file where it says, and otherwise by genai-prices. None where unknown.

    It holds for this minute, for a prompt of that length, and for the service tier that a response
    names or else the one that the model asks for.
    """
    asked = [spec.model_args, spec.model_args.get("extra_body") or {}, spec.extra_body or {}]
    context = {key: str(each[key]) for each in asked for key in _TIER_KEYS if each.get(key)}
    context |= {"service_tier": str(tier)} if tier else {}
    length = int(max(prompt_tokens - 1, 0) // _LENGTH_STEP * _LENGTH_STEP) + 1
    listed = _listed(spec.id, tuple(context.items()), length, int(time()) // 60)
    if not spec.price:
        free = loads_weights(spec) or provider(spec) in _FREE_PROVIDERS
        return Tariff(0, 0, 0, 0) if free else listed
    # A model's cache keeps the discount that its list price has.
    cache = listed if listed and listed.input else Tariff(1, 1, 1, 1)
    reading, cached = spec.price.input / 1e6, spec.price.cached
    read = reading * cache.cache_read / cache.input if cached is None else cached / 1e6
    return Tariff(reading, spec.price.output / 1e6, read, reading * cache.cache_write / cache.input)


def charged(spec: ModelSpec, usage: ModelUsage, response: Mapping[str, Any]) -> float | None:
    """What a call cost: the amount that OpenRouter's response states, or else by the tariff."""
    stated = response.get("usage") or {}
    if provider(spec) == "openrouter" and not spec.price and stated.get("cost") is not None:
        upstream = (stated.get("cost_details") or {}).get("upstream_inference_cost") or 0
        return float(stated["cost"] + (upstream if stated.get("is_byok") else 0))
    cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    prompt = usage.input_tokens + cached
    prices = tariff(spec, prompt, response.get("service_tier")) or tariff(spec, prompt)
    return prices.charge(usage) if prices else None


@lru_cache
def _listed(
    model_id: str, tiers: tuple[tuple[str, str], ...], length: int, minute: int
) -> Tariff | None:
    service, _, name = model_id.removeprefix("openai-api/").partition("/")
    seller = _PRICE_LIST_NAMES.get(service, service)
    if (cloud := name.partition("/")[0]) in _CLOUDS and service != "openrouter":
        seller, name = _CLOUDS[cloud], name.removeprefix(f"{cloud}/")
        name = f"openai.{name}" if (service, cloud) == ("openai", "bedrock") else name

    now = datetime.fromtimestamp(60 * minute, UTC)

    def prices(context: PriceContext) -> Tariff:
        def dollars(*kinds: str) -> Decimal:
            usage = Usage(**dict.fromkeys(("input_tokens", *kinds), length))
            return calc_price(
                usage, name, provider_id=seller, price_context=context, genai_request_timestamp=now
            ).total_price

        cached = dollars("cache_read_tokens"), dollars("cache_write_tokens")
        totals = dollars(), dollars("output_tokens") - dollars(), *cached
        return Tariff(*(float(each / length) for each in totals))

    try:
        found, standard = prices(dict(tiers)), prices({})
    except LookupError:
        return None
    # The list gives the standard price for a tier that it lacks.
    return None if found == standard and any(x not in _NO_DEARER for _, x in tiers) else found


@dataclass(frozen=True)
class Cost:
    """Calls before any follow-up. Tokens are estimates for `most_calls`."""

    fewest_calls: int = 0
    most_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    fewest_dollars: float = 0.0
    most_dollars: float = 0.0
    unpriced_calls: int = 0
    """Those of `most_calls` that are not in the dollars, as their price is unknown."""
    most_follow_ups: int = 0
    """Further calls, were no reply readable at once."""

    def __add__(self, other: "Cost") -> "Cost":
        return total([self, other])


def total(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(sum, zip(*(vars(cost).values() for cost in costs), strict=True)))


def job_cost(
    job: Job,
    stored: Iterable[StoredReply] = (),
    *,
    hidden: Mapping[str, float] | None = None,
    times: Mapping[str, float] | None = None,
) -> dict[str, Cost]:
    """By role, less the replies that are already stored.

    A reply from before a condition was edited may or may not serve, so it lowers only the fewest.

    Args:
        job: What is priced.
        stored: Its replies so far.
        hidden: Tokens of reasoning in each reply, by behaviour key, where they have been measured.
        times: By role, how many calls it really makes for each that its task declares.
    """
    models = {role: behaviour_key(spec) for role, spec in job.callers.items()}
    current = {condition.fingerprint for condition in job.record.conditions}
    possible: Counter[tuple[str, str]] = Counter()
    certain: Counter[tuple[str, str]] = Counter()
    for reply in stored:
        if reply.model == models.get(reply.role) and not reply.follow_up:
            possible[reply.condition, reply.role] += 1
            certain[reply.condition, reply.role] += reply.fingerprint in current

    left: dict[str, list[Calls]] = {}
    for condition in job.record.conditions:
        for declared in condition.calls:
            key = (condition.key, declared.role)
            calls = _times(declared, (times or {}).get(declared.role, 1))
            left.setdefault(calls.role, []).append(_less(calls, possible[key], certain[key]))
    costs = {}
    for role, each in left.items():
        prices = tariff(job.callers[role]) if role in job.callers else None
        cost = _priced(each, prices, (hidden or {}).get(models.get(role, ""), 0))
        costs[role] = replace(cost, most_follow_ups=cost.most_calls * (role in job.followed_up))
    return costs


def _times(calls: Calls, factor: float) -> Calls:
    if factor == 1:
        return calls
    counts = calls.model_dump(exclude={"role"})
    return Calls(role=calls.role, **{name: round(n * factor) for name, n in counts.items()})


def _less(calls: Calls, possible: int, certain: int) -> Calls:
    if not possible:
        return calls
    most = max(calls.most - certain, 0)
    share = most / max(calls.most, 1)
    return Calls(
        role=calls.role,
        fewest=max(calls.fewest - possible, 0),
        most=most,
        input_tokens=round(calls.input_tokens * share),
        output_tokens=round(calls.output_tokens * share),
    )


def _priced(calls: list[Calls], prices: Tariff | None, hidden: float) -> Cost:
    fewest, most = sum(each.fewest for each in calls), sum(each.most for each in calls)
    written = sum(each.output_tokens for each in calls) + round(hidden * most)
    tokens = sum(each.input_tokens for each in calls), written
    if prices is None:
        return Cost(fewest, most, *tokens, unpriced_calls=most)
    dollars = prices.estimate(*tokens)
    return Cost(fewest, most, *tokens, dollars * fewest / max(most, 1), dollars)
