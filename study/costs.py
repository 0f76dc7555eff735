"""What tokens cost, and what a job does: in all, and from here on."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache

from genai_prices import Usage, calc_price
from inspect_ai.model import ModelUsage

from protocol.record import Calls
from study._folder.replies import StoredReply
from study._models import behaviour_key, loads_weights, provider
from study._schedule.jobs import Job
from study.config import ModelSpec

_FREE_PROVIDERS = ("ollama", "llama-cpp-python", "mockllm")
_PRICE_LIST_NAMES = {"azureai": "azure", "bedrock": "aws", "grok": "x-ai", "moonshot": "moonshotai"}
_PROBE_TOKENS = 1000  # below every long-context tier, as all our prompts are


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


def tariff(spec: ModelSpec) -> Tariff | None:
    """By the study file where it says, and otherwise by genai-prices. None where unknown."""
    if spec.price:
        reading, writing = spec.price.input / 1e6, spec.price.output / 1e6
        return Tariff(reading, writing, cache_read=reading, cache_write=reading)
    if loads_weights(spec) or provider(spec) in _FREE_PROVIDERS:
        return Tariff(0, 0, 0, 0)
    return _listed(spec.id)


@cache
def _listed(model_id: str) -> Tariff | None:
    service, _, name = model_id.removeprefix("openai-api/").partition("/")
    seller = _PRICE_LIST_NAMES.get(service, service)

    def per_token(*kinds: str) -> float:
        usage = Usage(**dict.fromkeys(kinds, _PROBE_TOKENS))
        return float(calc_price(usage, name, provider_id=seller).total_price) / _PROBE_TOKENS

    try:
        return Tariff(
            input=per_token("input_tokens"),
            output=per_token("output_tokens"),
            cache_read=per_token("input_tokens", "cache_read_tokens"),
            cache_write=per_token("input_tokens", "cache_write_tokens"),
        )
    except LookupError:
        return None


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
