"""One call to a model, which ends in a reply or in the reason why there is none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from json import JSONDecodeError

import anyio
from inspect_ai.model import (
    CachePolicy,
    ChatMessage,
    ChatMessageAssistant,
    GenerateConfig,
    Logprob,
    Model,
    ModelName,
    ModelOutput,
    ModelRefusalError,
)
from inspect_ai.tool import Tool, ToolDef, ToolInfo
from inspect_ai.util import LimitExceededError
from tenacity import RetryError

from protocol import providers
from protocol.calling.adapter import adapt, draw_name, holds_reasoning, stop_reason
from protocol.calling.guard import call_health, run_config
from protocol.identity import reasoning_setting
from protocol.thinking import shows_nothing, visible_text
from protocol.trials import Missing

NO_PROBABILITIES = "The reply came with no logprobs."

_LONGEST_ERROR = 500
_OPENS_A_MARKER = re.compile(r"\s*[<\[◁]")
_GARBLED_PAUSES = (0.1, 0.4, 1.6)
_MISSING = {
    "max_tokens": Missing.TRUNCATED,
    "content_filter": Missing.BLOCKED,
    "model_length": Missing.LIMIT,
}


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

    @property
    def tokens(self) -> list[Logprob]:
        logprobs = self.output.choices[0].logprobs if self.output and self.message else None
        return logprobs.content if logprobs else []

    @property
    def cut_while_thinking(self) -> bool:
        """A cap of one token may leave no more than the first piece of a marker."""
        if self.output is None or self.stopped is not Missing.TRUNCATED:
            return False
        begun = "".join(each.token for each in self.tokens), self.text
        return holds_reasoning(self.output) or any(map(_OPENS_A_MARKER.match, begun))


async def call(
    model: Model,
    messages: Sequence[ChatMessage],
    *,
    draw: str,
    temperature: float | None = 1.0,
    max_tokens: int | None = None,
    tools: Sequence[Tool | ToolDef | ToolInfo] = (),
    probabilities: bool = False,
) -> Reply:
    """Call a model once. Provider failures come back as a `Reply`; Inspect's limits still raise.

    Args:
        model: Whom to call.
        messages: The conversation so far.
        draw: Names this call within the task, so that a cache keeps equal prompts apart.
        temperature: The protocol's, which one set by the user overrides; None for the provider's.
            0 becomes 1 for a model with a reasoning setting, as such models refuse anything else.
        max_tokens: The protocol's, which a cap set by the user overrides. It is for the visible
            reply, so a model that reasons gets none, and one that turns out to is asked again.
        tools: What the model may call.
        probabilities: Ask for each token's likeliest alternatives, as the model gives them. The
            user's temperature and top-p then have no bearing, nor has a cap above `max_tokens`.
    """
    chosen = run_config(adapt(model))
    config = _unaltered(chosen) if probabilities else _sampling(model, chosen, temperature)
    if max_tokens and providers.reasons(str(model), dict(chosen)):
        max_tokens = None
    config.max_tokens = (probabilities and max_tokens) or chosen.max_tokens or max_tokens
    health = call_health(str(model))
    health.started += 1
    naming = draw_name.set(draw)
    try:
        output = await _generate(model, messages, tools, config, _cache_policy(chosen, draw))
    except LimitExceededError:
        raise
    except Exception as error:
        reply = _failure(error)
    else:
        reply = read_output(output, config.max_tokens or model.api.max_tokens())
        if probabilities and lacks_probabilities(output):
            reply = Reply(None, Missing.ERROR, NO_PROBABILITIES)
    finally:
        draw_name.reset(naming)
    if reply.stopped is Missing.ERROR:
        health.fail(reply.error)
    else:
        health.succeed()
    ours = max_tokens and not (probabilities or chosen.max_tokens)
    if ours and reply.cut_while_thinking and shows_nothing(reply.text):
        again = f"thinking/{draw}"
        return await call(model, messages, draw=again, temperature=temperature, tools=tools)
    return reply


def current_draw() -> str:
    """The `draw` of the call under way; "" for one that did not come through `call`."""
    return draw_name.get()


async def _generate(
    model: Model,
    messages: Sequence[ChatMessage],
    tools: Sequence[Tool | ToolDef | ToolInfo],
    config: GenerateConfig,
    cache: CachePolicy | bool,
) -> ModelOutput:
    """Inspect retries rate limits, server errors and lost connections, but not garbled JSON."""
    send = partial(model.generate, list(messages), tools=tools, config=config, cache=cache)
    if not tools and (past := _past_tools(messages)):
        send = partial(send, tools=past, tool_choice="none")
    for pause in _GARBLED_PAUSES:
        try:
            return await send()
        except (JSONDecodeError, UnicodeDecodeError):
            await anyio.sleep(pause)
    return await send()


def _sampling(model: Model, chosen: GenerateConfig, protocol: float | None) -> GenerateConfig:
    temperature = chosen.temperature
    if temperature is None:
        # Not a chat template's switch: servers that take one also take any temperature.
        routed = {"reasoning": (chosen.extra_body or {}).get("reasoning")}
        reasons = reasoning_setting({**dict(chosen), "extra_body": routed})
        temperature = 1.0 if protocol == 0 and reasons else protocol
    if temperature == 0 and ModelName(model).api == "hf":
        return GenerateConfig(temperature=1.0, top_k=1)  # transformers refuses temperature 0
    return GenerateConfig(temperature=temperature)


def _unaltered(chosen: GenerateConfig) -> GenerateConfig:
    """Some servers apply temperature and top-p before they report probabilities."""
    alternatives = chosen.top_logprobs or providers.MOST_ALTERNATIVES
    return GenerateConfig(temperature=1.0, top_p=1.0, logprobs=True, top_logprobs=alternatives)


def _cache_policy(chosen: GenerateConfig, draw: str) -> CachePolicy | bool:
    if not chosen.cache:
        return False
    policy = chosen.cache if isinstance(chosen.cache, CachePolicy) else CachePolicy()
    return policy.model_copy(update={"scopes": {**policy.scopes, "draw": draw}, "per_epoch": True})


def _past_tools(messages: Sequence[ChatMessage]) -> list[ToolInfo]:
    """Anthropic and Bedrock refuse a conversation with calls to tools that are not declared."""
    calls = (
        call for each in messages if each.role == "assistant" for call in each.tool_calls or ()
    )
    names = dict.fromkeys(call.function for call in calls)
    return [ToolInfo(name=name, description="It cannot be called any more.") for name in names]


def read_output(output: ModelOutput, max_tokens: int | None = None) -> Reply:
    """Whether a model's output is a whole reply and, if it is not, why."""
    stopped = _MISSING.get(stop_reason(output, max_tokens)) if output.choices else None
    if stopped or (output.choices and not output.error):
        return Reply(output, stopped)
    return Reply(None, Missing.ERROR, output.error or "The provider returned no reply.")


def lacks_probabilities(output: ModelOutput) -> bool:
    """Whether a reply shows an answer and has no token probabilities. Asking again may get them."""
    reply = read_output(output)
    if reply.stopped not in (None, Missing.TRUNCATED):
        return False
    only_thinking = holds_reasoning(output) and not visible_text(reply.text)
    return not reply.tokens and not only_thinking


def is_block(error: BaseException) -> bool:
    """Whether a provider's error is its refusal of this prompt, and so a result."""
    return isinstance(error, ModelRefusalError) or providers.rejection(error) == "content_filter"


def _failure(error: BaseException) -> Reply:
    if isinstance(error, RetryError):
        error = error.last_attempt.exception() or error
    message = providers.error_message(error)[:_LONGEST_ERROR]
    if providers.error_status(error) == 400 and "temperature" in message:
        none = f'{{"temperature": "{providers.NO_TEMPERATURE}"}}'
        message += f" To send none, set extra_body (--extra-body) to {none}."
    return Reply(None, Missing.BLOCKED if is_block(error) else Missing.ERROR, message)
