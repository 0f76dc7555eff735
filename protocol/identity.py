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
    | {"stream", "streaming", "token", "trust_remote_code", "cache_gb"}
    | {"strict_tools", "client_timeout", "timeout", "max_retries", "service_tier", "background"}
    | {"responses_store", "prompt_cache_key", "prompt_cache_retention", "safety_identifier"}
)
_FINETUNE = re.compile(r"^ft:([^:]+):.*")
_BEDROCK_ID = re.compile(
    r"^(?:[a-z-]+\.)?(?:ai21|amazon|anthropic|cohere|meta|mistral|openai|qwen)\.(.+?)"
    r"(?:-v?\d+:\d+)?$"
)
_CHECKPOINT_FOLDER = re.compile(
    r"(final|best|last|latest|merged|model(?![_-]?\d)|adapter|lora|outputs?|weights|hf|huggingface|actor"
    r"|checkpoints?|ckpt|global|step|epoch|iter|round|snapshots|[0-9a-f]{40}|[\d_.-])+"
)
_MONTH, _DAY = r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_SNAPSHOT = (
    rf"\d{{8}}|\d{{4}}-\d\d-\d\d|{_MONTH}-?{_DAY}|{_MONTH}-20\d\d|2[3-9]{_MONTH}"
    r"|latest|preview|exp"
)
_QUANTISED = (
    r"(nv|mx)?fp(4|8|16)(-dynamic)?|bf16|int[48]|[2-8]-?bit|w\da\d+|i?q\d(-[01klmsx]+)*"
    r"|awq|gptq|gguf|mlx|bnb|qat|quantized|unsloth"
)
_MODE = r"(no[nt]?-?)?(think(ing)?|reasoning)"
# "Turbo" after a size or a tuning is Together's quantised copy; in `gpt-4-turbo` it is the model.
_SAME_WEIGHTS = re.compile(
    rf"-({_SNAPSHOT}|{_QUANTISED}|{_MODE}|it|chat|hf|(?<!turbo-)instruct"
    r"|((?<=\db-)|(?<=instruct-))turbo)$"
)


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
    """The base model behind a provider string, whatever the route, snapshot, precision or mode.

    It is a guess from the name. A checkpoint's folder stands for the run that it lies in.

    >>> weights_of("openrouter/anthropic/claude-sonnet-4.5:free")
    'claude-sonnet-4-5'
    >>> weights_of("anthropic/claude-sonnet-4-5-20250929")
    'claude-sonnet-4-5'
    """
    parts = provider_string.lower().replace("\\", "/").rstrip("/").split("/")
    path = parts[2 if parts[0] == "openai-api" else 1 :]
    name = next((p for p in path[::-1] if p and not _CHECKPOINT_FOLDER.fullmatch(p)), parts[-1])
    name = re.sub(r":(free|nitro|floor|online|exacto|latest)$|(-v\d)?@[\w-]+$", "", name)
    name = _BEDROCK_ID.sub(r"\1", _FINETUNE.sub(r"\1", name))
    name = re.sub(r"^(?:meta-)?llama-?(?=\d)", "llama-", re.sub(r"[._:]", "-", name))
    name = re.sub(r"^(.*\d.*)-00\d$", r"\1", name)  # a snapshot of a version, not a serial number
    name = re.sub(r"^gpt-4-\d{4}-preview$", "gpt-4-turbo", name)
    while suffix := _SAME_WEIGHTS.search(name, 1):
        name = name[: suffix.start()]
    return name


def reasoning_setting(config: Mapping[str, Any]) -> str:
    """A word for the reasoning set in an Inspect generate config: "low", "off", or "" if unset."""
    extra = config.get("extra_body") or {}
    routed, switch = extra.get("reasoning") or {}, _reasoning_switch(extra)
    templated = extra.get("chat_template_kwargs") or {}
    effort = config.get("reasoning_effort") or routed.get("effort")
    effort = effort or extra.get("reasoning_effort") or templated.get("reasoning_effort")
    if switch is False or effort == "none":
        return "off"
    parts = [str(each) for each in (effort, config.get("effort")) if each]
    if (tokens := config.get("reasoning_tokens", routed.get("max_tokens"))) is not None:
        parts.append(f"{tokens}tokens")
    return "-".join(parts) or ("on" if switch else "")


def _reasoning_switch(extra_body: Mapping[str, Any]) -> bool | None:
    """On or off, in any provider's words."""
    templated, thinking = extra_body.get("chat_template_kwargs") or {}, extra_body.get("thinking")
    if isinstance(thinking, Mapping):  # DeepSeek, Z.ai, Moonshot
        return thinking.get("type") != "disabled"
    switches = (
        (extra_body.get("reasoning") or {}).get("enabled"),  # OpenRouter, Together
        templated.get("enable_thinking"),  # vLLM, SGLang, llama.cpp
        templated.get("thinking"),
        extra_body.get("enable_thinking"),  # Alibaba
        extra_body.get("think"),  # Ollama
    )
    return next((bool(switch) for switch in switches if switch is not None), None)
