"""What tokens cost: by the study file where it says, and otherwise by genai-prices."""

from dataclasses import dataclass
from functools import cache

from genai_prices import Usage, calc_price
from inspect_ai.model import ModelUsage

from study.config import ModelSpec
from study.models import loads_weights, provider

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
    """None where the price is unknown."""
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
