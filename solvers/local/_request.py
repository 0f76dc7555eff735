"""What the provider hands to the engine. It needs no torch."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, NamedTuple

from inspect_ai.model import GenerateConfig, ModelOutput


@dataclass(frozen=True)
class Source:
    """Which weights to load, and how. Every field but the first is a model argument."""

    name: str
    """On the Hub, or a folder. Either may hold a LoRA adapter alone."""
    adapter: str | None = None
    revision: str | None = None
    dtype: str | None = None
    device: str | None = None
    trust_remote_code: bool = False
    cache_gb: float = 1.0
    """Memory for the prefixes that have been computed."""


class Request(NamedTuple):
    messages: list[dict[str, str]]
    template_arguments: dict[str, Any]
    config: GenerateConfig
    output: Future[ModelOutput]
