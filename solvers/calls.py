"""One call to a model, which ends in a reply or in the reason why there is none."""

import re
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from json import JSONDecodeError

import anyio
from inspect_ai.model import (
    CachePolicy,
    ChatMessage,
    ChatMessageAssistant,
    GenerateConfig,
    Model,
    ModelName,
    ModelOutput,
    ModelRefusalError,
)
from inspect_ai.tool import Tool, ToolDef, ToolInfo
from inspect_ai.util import LimitExceededError
from tenacity import RetryError

from protocol.identity import reasoning_setting
from protocol.trials import Missing
from solvers.guard import call_health, run_config

_BLOCK_STATUSES = (400, 403)
_BLOCK_WORDS = re.compile(
    r"content[ _-]?(filter|policy|management|moderation)|usage polic|prohibited[ _]content"
    r"|\bflagged\b|requires moderation|safety (system|polic|filter|reason|setting)"
    r"|inappropriate content|data_?inspection_?failed|content exists risk",
    re.IGNORECASE,
)
_LONGEST_ERROR = 500
_GARBLED_PAUSES = (0.1, 0.4, 1.6)

_draw: ContextVar[str] = ContextVar("draw", default="")


@dataclass(frozen=True)
class Reply:
    """What a call gave."""

    output: ModelOutput | None = None
    stopped: Missing | None = None
    """Why the reply is not whole. Only a `TRUNCATED` one may still hold an answer."""
    error: str = ""

    @property
    def message(self) -> ChatMessageAssistant | None:
        return self.output.message if self.output and self.output.choices else None

    @property
    def text(self) -> str:
        return self.message.text if self.message else ""


async def call(
    model: Model,
    messages: Sequence[ChatMessage],
    *,
    draw: str,
    temperature: float | None = 1.0,
    max_tokens: int | None = None,
    tools: Sequence[Tool | ToolDef | ToolInfo] = (),
) -> Reply:
    """Call a model once. Provider failures come back as a `Reply`; Inspect's limits still raise.

    Args:
        model: Whom to call.
        messages: The conversation so far.
        draw: Names this call within the task, so that a cache keeps equal prompts apart.
        temperature: The protocol's, which one set by the user overrides; None for the provider's.
            0 becomes 1 for a model with a reasoning setting, as such models refuse anything else.
        max_tokens: The protocol's, which a cap set by the user overrides.
        tools: What the model may call.
    """
    chosen = run_config(model)
    config = _sampling(model, chosen, temperature)
    config.max_tokens = chosen.max_tokens or max_tokens
    health = call_health(str(model))
    health.started += 1
    naming = _draw.set(draw)
    try:
        output = await _generate(model, messages, tools, config, _cache_policy(chosen, draw))
    except LimitExceededError:
        raise
    except Exception as error:
        reply = _failure(error)
    else:
        reply = _reply(output, config.max_tokens or model.api.max_tokens())
    finally:
        _draw.reset(naming)
    if reply.stopped is Missing.ERROR:
        health.fail(reply.error)
    else:
        health.succeed()
    return reply


def current_draw() -> str:
    """The `draw` of the call under way; "" for one that did not come through `call`."""
    return _draw.get()


async def _generate(
    model: Model,
    messages: Sequence[ChatMessage],
    tools: Sequence[Tool | ToolDef | ToolInfo],
    config: GenerateConfig,
    cache: CachePolicy | bool,
) -> ModelOutput:
    """Inspect retries rate limits, server errors and lost connections, but not garbled JSON."""
    send = partial(model.generate, list(messages), tools=tools, config=config, cache=cache)
    for pause in _GARBLED_PAUSES:
        try:
            return await send()
        except (JSONDecodeError, UnicodeDecodeError):
            await anyio.sleep(pause)
    return await send()


def _sampling(model: Model, chosen: GenerateConfig, protocol: float | None) -> GenerateConfig:
    temperature = chosen.temperature
    if temperature is None:
        reasons = reasoning_setting(dict(chosen))
        temperature = 1.0 if protocol == 0 and reasons else protocol
    if temperature == 0 and ModelName(model).api == "hf":
        return GenerateConfig(temperature=1.0, top_k=1)  # transformers refuses temperature 0
    return GenerateConfig(temperature=temperature)


def _cache_policy(chosen: GenerateConfig, draw: str) -> CachePolicy | bool:
    if not chosen.cache:
        return False
    policy = chosen.cache if isinstance(chosen.cache, CachePolicy) else CachePolicy()
    return policy.model_copy(update={"scopes": {**policy.scopes, "draw": draw}, "per_epoch": True})


def _reply(output: ModelOutput, max_tokens: int | None) -> Reply:
    if output.error or not output.choices:
        return Reply(None, Missing.ERROR, output.error or "The provider returned no reply.")
    if output.stop_reason == "content_filter":
        return Reply(output, Missing.BLOCKED)
    if output.stop_reason == "model_length":
        return Reply(output, Missing.LIMIT)
    # hf/ gives no stop reason, so a reply that used its whole allowance counts as cut off.
    filled = bool(max_tokens and output.usage and output.usage.output_tokens >= max_tokens)
    if output.stop_reason == "max_tokens" or (output.stop_reason == "unknown" and filled):
        return Reply(output, Missing.TRUNCATED)
    return Reply(output)


def is_block(error: BaseException) -> bool:
    """Whether a provider's error is its refusal of this prompt, and so a result."""
    return _failure(error).stopped is Missing.BLOCKED


def _failure(error: BaseException) -> Reply:
    if isinstance(error, RetryError):
        error = error.last_attempt.exception() or error
    message = getattr(error, "provider_message", None) or f"{type(error).__name__}: {error}"
    refused = getattr(error, "status_code", None) in _BLOCK_STATUSES
    blocked = isinstance(error, ModelRefusalError) or (refused and _BLOCK_WORDS.search(message))
    return Reply(None, Missing.BLOCKED if blocked else Missing.ERROR, message[:_LONGEST_ERROR])
