"""Which model a log is about, and which other models share its weights."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from protocol.fingerprint import fingerprint

LABEL_KEY = "model_label"
WEIGHTS_KEY = "model_weights"
TIER_KEY = "model_tier"
"""Optional keys of a log's metadata, as in `inspect eval --metadata model_label=tuned`."""

_PLUMBING_ARGUMENTS = frozenset(
    {"api_key", "base_url", "batch_size", "cache_dir", "device", "device_map", "responses_api"}
    | {"stream", "streaming", "token", "trust_remote_code"}
)
_FINETUNE = re.compile(r"^ft:([^:]+):.*")
_BEDROCK_ID = re.compile(
    r"^(?:[a-z-]+\.)?(?:ai21|amazon|anthropic|cohere|meta|mistral|openai|qwen)\.(.+?)"
    r"(?:-v?\d+:\d+)?$"
)
_SNAPSHOT_SUFFIX = re.compile(r"[-@](\d{8}|\d{4}-\d\d-\d\d|latest)$")


@dataclass(frozen=True)
class ModelIdentity:
    """Everything that makes two runs runs of the same model."""

    provider_string: str
    reasoning: str = ""
    """From `reasoning_setting`."""
    model_args: Mapping[str, Any] = field(default_factory=dict)
    system_prompt: str = ""
    label: str = ""

    @property
    def key(self) -> str:
        """Equal for two runs exactly when they are of one model."""
        return fingerprint(
            self.provider_string, self.reasoning, self._arguments, self.system_prompt, self.label
        )

    @property
    def name(self) -> str:
        """The label or else a short name. Two providers of one model give the same short name."""
        if self.label:
            return self.label
        parts = [self.provider_string.rsplit("/", 1)[-1]]
        if checkpoint := self._arguments.get("model_path"):
            parts.append(PurePosixPath(str(checkpoint)).name)
        if self.reasoning:
            parts.append(self.reasoning)
        if self._arguments or self.system_prompt:
            parts.append(fingerprint(self._arguments, self.system_prompt)[:6])
        return "-".join(parts)

    @property
    def weights(self) -> str:
        return weights_of(self.provider_string)

    @property
    def _arguments(self) -> dict[str, Any]:
        return {k: v for k, v in self.model_args.items() if k not in _PLUMBING_ARGUMENTS}


def weights_of(provider_string: str) -> str:
    """The base model behind a provider string, whatever the route, snapshot date or spelling.

    >>> weights_of("openrouter/anthropic/claude-sonnet-4.5:free")
    'claude-sonnet-4-5'
    >>> weights_of("anthropic/claude-sonnet-4-5-20250929")
    'claude-sonnet-4-5'
    """
    name = provider_string.rsplit("/", 1)[-1].lower()
    name = re.sub(r":(free|nitro|floor|online|exacto|thinking|latest)$", "", name)
    name = _BEDROCK_ID.sub(r"\1", _FINETUNE.sub(r"\1", name))
    name = re.sub(r"^(?:meta-)?llama-?(?=\d)", "llama-", _SNAPSHOT_SUFFIX.sub("", name))
    name = re.sub(r"[._:]", "-", name)
    return re.sub(r"(-(instruct|it|chat|turbo|fp8))+$", "", name)


def reasoning_setting(config: Mapping[str, Any]) -> str:
    """A word for the reasoning set in an Inspect generate config: "low", "off", or "" if unset."""
    routed = (config.get("extra_body") or {}).get("reasoning") or {}
    if routed.get("enabled") is False or config.get("reasoning_effort") == "none":
        return "off"
    efforts = (config.get("reasoning_effort") or routed.get("effort"), config.get("effort"))
    parts = [str(effort) for effort in efforts if effort]
    if (tokens := config.get("reasoning_tokens", routed.get("max_tokens"))) is not None:
        parts.append(f"{tokens}tokens")
    return "-".join(parts) or ("on" if routed.get("enabled") else "")
