"""Fit each request to its provider, and make each response say truly how it ended.

This lies below `Model.generate` and a study's meter. So it holds for any solver, a user's own too,
and what it changes in a request is no part of the key under which the reply is stored.
"""

import logging
import math
import random
import re
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import anyio
from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelCall,
    ModelOutput,
    ModelUsage,
    StopDetails,
    StopReason,
)
from inspect_ai.tool import ToolChoice, ToolInfo

from protocol import providers
from protocol.calling.inspect_internals import replace_generate, replace_method, running_sample
from protocol.fingerprint import fingerprint
from protocol.thinking import visible_text

Result = ModelOutput | tuple[ModelOutput | Exception, ModelCall]

draw_name: ContextVar[str] = ContextVar("draw", default="")
"""Set by `protocol.calling.calls.call`."""

logger = logging.getLogger(__name__)

_LONGEST_THROTTLE = 600
_LONGEST_PAUSE = 20
_MARKER = re.compile(r"<[^<>]*>|\[/?\w+\]|\s")

_notifiers: WeakKeyDictionary[ModelAPI, Callable[[str], None]] = WeakKeyDictionary()


class BrokenReplyError(RuntimeError):
    """The provider answered, but broke its reply off. Inspect tries such a call again."""

    def __init__(self, word: str, usage: ModelUsage | None) -> None:
        super().__init__(f"The provider broke off its reply, with the stop reason {word!r}.")
        self.usage = usage
        """What the provider may charge for it."""


class RequestTimeoutError(TimeoutError):
    """A request was not answered in full in time. Inspect tries such a call again."""


class ThrottledError(RuntimeError):
    """A rate limit has outlasted all waiting."""


def adapt(
    model: Model, *, timeout: float | None = None, notify: Callable[[str], None] = logger.warning
) -> Model:
    """Put the adapter in place, if it is not yet.

    Args:
        model: Whose requests to adapt.
        timeout: Seconds for one whole request. By default `providers.DEFAULT_TIMEOUT`, where the
            request goes straight to a server.
        notify: Gets each thing that the user should know, once.
    """
    if model.api not in _notifiers:
        _notifiers[model.api] = cache(notify)
        _Adapter(model, timeout, _notifiers[model.api])
    return model


def tell_user(model: Model, notice: str) -> None:
    """Say something of a model once, wherever its run shows such things."""
    _notifiers[adapt(model).api](notice)


def stop_reason(output: ModelOutput, max_tokens: int | None) -> StopReason:
    """A reply's. Where a provider gives none, as `hf/` does, a full allowance means a cut."""
    if output.stop_reason != "unknown":
        return output.stop_reason
    filled = max_tokens and output.usage and output.usage.output_tokens >= max_tokens
    return "max_tokens" if filled else "stop"


def reasoning_notice(model: str, config: GenerateConfig, output: ModelOutput) -> str | None:
    """A warning if a model that is set not to reason did so in this reply."""
    if not (providers.reasoning_is_off(dict(config)) and holds_reasoning(output)):
        return None
    return (
        f"{model} is set not to reason, and its replies hold reasoning: the setting does not reach "
        "this provider, or the model cannot obey it. Turn it off in extra_body, in the provider's "
        "own words, or remove the setting so that the model's name is true."
    )


def holds_reasoning(output: ModelOutput) -> bool:
    """Whether a model thought before this reply, in any of the ways that providers show it."""
    if output.usage and output.usage.reasoning_tokens:
        return True
    if not output.choices:
        return False
    message = output.message
    parts = [] if isinstance(message.content, str) else message.content
    # A model whose thinking is off may still write an empty pair of tags.
    in_text = _MARKER.sub("", message.text) != _MARKER.sub("", visible_text(message.text))
    return in_text or any(part.type == "reasoning" and part.reasoning.strip() for part in parts)


class _Adapter:
    def __init__(self, model: Model, timeout: float | None, notify: Callable[[str], None]) -> None:
        self._model, self._name, self._api = model, str(model), model.api
        self._timeout, self._notify = timeout, notify
        self._generate = replace_generate(model, self.generate)
        self._retries = replace_method(model.api, "should_retry", self.should_retry)
        if hasattr(model.api, "tools_to_openai"):
            self._tools = replace_method(model.api, "tools_to_openai", self.tools_to_openai)

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> Result:
        fitted = self._fitted(config)
        if config.temperature is not None:
            self._say(providers.temperature_notice(self._name, dict(config)))
        try:
            send = partial(self._generate, input, tools, tool_choice, fitted)
            result = await self._patiently(send, self._timeout_of(config))
        except Exception as error:
            if rejected := self._rejected(error):
                return rejected
            raise
        output, call = result if isinstance(result, tuple) else (result, None)
        if isinstance(output, Exception):
            return (self._rejected(output) or output, call) if call else result
        if output.choices:
            output = self._ended(output, call, fitted)
            _make_finite(output)
            self._say(reasoning_notice(self._name, config, output))
        return (output, call) if call else output

    def should_retry(self, error: Exception) -> Any:
        return isinstance(error, BrokenReplyError | RequestTimeoutError) or self._retries(error)

    def tools_to_openai(self, tools: list[ToolInfo]) -> list[dict[str, Any]]:
        """Inspect marks every tool strict, whether or not its schema is valid in that mode."""
        sent: list[dict[str, Any]] = self._tools(tools)
        for function in (tool["function"] for tool in sent):
            if function.get("strict"):
                function["strict"] = providers.is_strict(function["parameters"])
        return sent

    async def _patiently(
        self, send: Callable[[], Awaitable[Result]], timeout: float | None
    ) -> Result:
        """Wait out rate limits, which would use up the few retries that other faults get."""
        waited, pause = 0.0, 1.0
        while True:
            try:
                with anyio.move_on_after(timeout):
                    return await send()
            except Exception as error:
                if not providers.is_rate_limit(error):
                    raise
                if waited >= _LONGEST_THROTTLE:
                    raise ThrottledError(
                        f"{self._name} has been over its rate limit for {waited / 60:.0f} minutes. "
                        f"Lower max_connections, or try later. {providers.error_message(error)}"
                    ) from error
                self._model.should_retry(error)  # which tells Inspect to use fewer connections
                self._say(f"{self._name} is over its rate limit, so its calls wait.")
                asked = providers.retry_after(error)
                seconds = min(asked or pause * random.uniform(0.5, 1.5), _LONGEST_THROTTLE)
                await anyio.sleep(seconds)
                waited, pause = waited + max(seconds, 1), min(2 * pause, _LONGEST_PAUSE)
            else:
                late = f"{self._name} did not finish a reply in {timeout:g} seconds"
                self._say(f"{late}. Such a call is tried again; a study's timeout sets the time.")
                raise RequestTimeoutError(f"{late}.")

    def _timeout_of(self, config: GenerateConfig) -> float | None:
        provider = self._name.partition("/")[0]
        starting = provider in providers.SERVER_STARTING and not self._api.base_url
        queued = provider in providers.IN_PROCESS or starting or config.batch
        return self._timeout or (
            None if queued or config.attempt_timeout else providers.DEFAULT_TIMEOUT
        )

    def _say(self, notice: str | None) -> None:
        if notice:
            self._notify(notice)

    def _fitted(self, config: GenerateConfig) -> GenerateConfig:
        changes: dict[str, Any] = {}
        extra = dict(config.extra_body or {})
        if config.seed is not None:
            changes["seed"] = _own_seed(config.seed)
        if extra.get("seed") is not None:
            extra["seed"] = _own_seed(extra["seed"])
        if providers.withholds_temperature({"extra_body": extra}):
            changes["temperature"] = None
            del extra["temperature"]
        if config.extra_body:
            changes["extra_body"] = extra or None
        responses = self._name.startswith("openai/") or getattr(self._api, "responses_api", False)
        if responses and config.max_tokens:
            changes["max_tokens"] = max(config.max_tokens, providers.FEWEST_RESPONSES_TOKENS)
        return config.model_copy(update=changes) if changes else config

    def _rejected(self, error: Exception) -> ModelOutput | None:
        ending = providers.rejection(error)
        return self._empty(ending, providers.error_message(error)) if ending else None

    def _ended(
        self, output: ModelOutput, call: ModelCall | None, config: GenerateConfig
    ) -> ModelOutput:
        choice = output.choices[0]
        # Inspect turns some errors into outputs, whose text is the error and not a reply.
        rejected = choice.stop_reason in ("content_filter", "model_length")
        if rejected and (output.error or output.usage is None):
            return self._empty(choice.stop_reason, output.error or output.completion)
        word, ending = providers.ending((call and call.response) or {})
        if choice.stop_reason == "unknown" or (
            choice.stop_reason in ("stop", "tool_calls") and word in providers.BROKEN_OFF
        ):
            if ending == "error":
                raise BrokenReplyError(word, output.usage)
            choice.stop_reason = ending or stop_reason(output, config.max_tokens)
        return output

    def _empty(self, ending: Any, explanation: str) -> ModelOutput:
        details = StopDetails(explanation=explanation)
        output = ModelOutput.from_content(self._api.model_name, "", ending, stop_details=details)
        output.usage = ModelUsage()
        return output


def _make_finite(output: ModelOutput) -> None:
    logprobs = output.choices[0].logprobs
    for position in logprobs.content if logprobs else ():
        for each in (position, *(position.top_logprobs or ())):
            if not math.isfinite(each.logprob):
                each.logprob = providers.NO_CHANCE


def _own_seed(seed: object) -> int:
    """One seed for all draws would make them one draw. This is the same on a rerun."""
    return int(fingerprint(seed, running_sample(), draw_name.get()), 16) % 2**31
