"""Fit each request to its provider, and make each response say truly how it ended.

This lies below `Model.generate` and a study's meter. So it holds for any solver, a user's own too,
and what it changes in a request is no part of the key under which the reply is stored.
"""

import logging
import math
import random
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import cache, cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import anyio
from inspect_ai.model import (
    ChatMessage,
    ContentReasoning,
    ContentText,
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
from protocol.calling.guard import note_served, stop_run
from protocol.calling.inspect_internals import (
    endpoint,
    replace_generate,
    replace_method,
    running_sample,
)
from protocol.calling.settings import fitted, unsent
from protocol.errors import UserError
from protocol.fingerprint import fingerprint
from protocol.served import SERVED_KEY, Served, source_of
from protocol.thinking import decoded, holds_thinking, opened_by, set_apart

Result = ModelOutput | tuple[ModelOutput | Exception, ModelCall]

draw_name: ContextVar[str] = ContextVar("draw", default="")
"""Set by `protocol.calling.calls.call`."""

logger = logging.getLogger(__name__)

_LONGEST_THROTTLE = 600
_LONGEST_PAUSE = 20
_EMPTY_THINKING_TOKENS = 4

_notifiers: WeakKeyDictionary[ModelAPI, Callable[[str], None]] = WeakKeyDictionary()


class UnusableReplyError(RuntimeError):
    """The provider answered, with a reply that must be neither read nor stored."""

    def __init__(self, cause: str, usage: ModelUsage | None) -> None:
        super().__init__(cause)
        self.usage = usage
        """What the provider may charge for it."""


class BrokenReplyError(UnusableReplyError):
    """The provider broke its reply off. Inspect tries such a call again."""


class RequestTimeoutError(TimeoutError):
    """A request was not answered in full in time. Inspect tries such a call again."""


class ThrottledError(RuntimeError):
    """A rate limit has outlasted all waiting."""


def adapt(
    model: Model,
    *,
    timeout: float | None = None,
    notify: Callable[[str], None] = logger.warning,
    planned: bool = False,
) -> Model:
    """Put the adapter in place, if it is not yet.

    Args:
        model: Whose requests to adapt.
        timeout: Seconds for one whole request. By default `providers.DEFAULT_TIMEOUT`, where the
            request goes straight to a server.
        notify: Gets each thing that the user should know, once.
        planned: A study's plan has decided which settings to refuse.
    """
    if model.api not in _notifiers:
        _notifiers[model.api] = cache(notify)
        _Adapter(model, timeout, _notifiers[model.api], planned)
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


def served_by(output: ModelOutput) -> Served | None:
    """None for a prompt that was refused, and for a reply from before this was recorded."""
    recorded = (output.metadata or {}).get(SERVED_KEY)
    return Served(*recorded) if recorded else None


def holds_reasoning(output: ModelOutput) -> bool:
    """Whether a model thought before this reply, in any of the ways that providers show it."""
    if output.usage and output.usage.reasoning_tokens:
        return True
    return bool(output.choices and (_thoughts(output) or holds_thinking(output.message.text)))


def disobeys(config: GenerateConfig, output: ModelOutput) -> bool:
    """Whether a model that is set not to reason did. Tags in its text may be the prompt's wish."""
    counted = (output.usage and output.usage.reasoning_tokens) or 0
    reasoned = counted > _EMPTY_THINKING_TOKENS or any(not x.redacted for x in _thoughts(output))
    return reasoned and providers.reasoning_is_off(dict(config))


def _thoughts(output: ModelOutput) -> list[ContentReasoning]:
    parts = output.message.content
    return (
        [x for x in parts if isinstance(x, ContentReasoning) and x.reasoning.strip()]
        if isinstance(parts, list)
        else []
    )


class _Adapter:
    def __init__(
        self, model: Model, timeout: float | None, notify: Callable[[str], None], planned: bool
    ) -> None:
        self._model, self._name, self._api = model, str(model), model.api
        self._provider = self._name.partition("/")[0]
        self._timeout, self._notify, self._planned = timeout, notify, planned
        self._unsent: dict[str, str | None] = {}
        self._system_prompts: set[int] = set()
        self._most_alternatives = math.inf
        self._generate = replace_generate(model, self.generate)
        self._retries = replace_method(model.api, "should_retry", self.should_retry)
        if hasattr(model.api, "tools_to_openai"):
            self._tools = replace_method(model.api, "tools_to_openai", self.tools_to_openai)
        if self._provider == "hf":  # which would drop the markers of thinking, as special tokens
            tokenizer = vars(model.api)["tokenizer"]
            tokenizer.batch_decode = lambda sequences, **_: [
                decoded(tokenizer, each) for each in sequences
            ]

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> Result:
        self._check(config)
        sent = self._fitted(config, input, tools)
        try:
            send = partial(self._generate, input, tools, tool_choice, sent)
            result = await self._patiently(send, self._timeout_of(config))
        except Exception as error:
            if self._takes_fewer(error, sent):
                return await self.generate(input, tools, tool_choice, config)
            if rejected := self._rejected(error):
                return rejected
            raise
        output, call = result if isinstance(result, tuple) else (result, None)
        if isinstance(output, Exception):
            if self._takes_fewer(output, sent):
                return await self.generate(input, tools, tool_choice, config)
            return (self._rejected(output) or output, call) if call else result
        if output.choices:
            output = self._ended(output, call, sent)
            output = self._if_read_whole(output, input, tools)
            _make_finite(output)
            if self._provider in providers.IN_PROCESS:
                self._set_thinking_apart(output, input, tools)
            if disobeys(config, output):
                raise UnusableReplyError(
                    f"{self._name} is set not to reason, and its reply holds reasoning. Remove "
                    "that setting, or turn reasoning off in extra_body, in the server's own words.",
                    output.usage,
                )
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
        starting = self._provider in providers.SERVER_STARTING and not self._api.base_url
        queued = self._provider in providers.IN_PROCESS or starting or config.batch
        return self._timeout or (
            None if queued or config.attempt_timeout else providers.DEFAULT_TIMEOUT
        )

    def _say(self, notice: str | None) -> None:
        if notice:
            self._notify(notice)

    def _check(self, config: GenerateConfig) -> None:
        """The temperature may be a method's own, and so it is named and not refused."""
        key = repr(
            (config.reasoning_effort, config.reasoning_tokens, config.effort, config.extra_body)
        )
        if key not in self._unsent:
            settings = config.model_copy(update={"temperature": None})
            self._unsent[key] = unsent(self._name, self._api, settings)
        if (fault := self._unsent[key]) and not self._planned:
            stop_run(error := UserError(fault))
            raise error
        self._say(fault and f"{fault} This folder was begun with it, and so goes on as it was.")
        if config.temperature is not None:
            self._say(providers.temperature_notice(self._name, dict(config)))

    def _fitted(
        self, config: GenerateConfig, input: list[ChatMessage], tools: list[ToolInfo]
    ) -> GenerateConfig:
        config = fitted(self._provider, self._api, config)
        if config.seed is not None:
            config.seed = _own_seed(config.seed)
        if config.extra_body and config.extra_body.get("seed") is not None:
            config.extra_body["seed"] = _own_seed(config.extra_body["seed"])
        if config.top_logprobs:
            config.top_logprobs = int(min(config.top_logprobs, self._most_alternatives))
        if config.cache_prompt is None and ("claude" in self._name or "anthropic" in self._name):
            config.cache_prompt = None if tools or self._will_be_read_again(input) else False
        return config

    def _will_be_read_again(self, input: list[ChatMessage]) -> bool:
        """Claude's cache costs a quarter more to write, and nine tenths less to read."""
        system = "".join(each.text for each in input if each.role == "system")
        seen = hash(system) in self._system_prompts
        self._system_prompts.add(hash(system))
        dialogue = sum(each.role == "assistant" for each in input) > 1
        return dialogue or (seen and 4 * len(system) > sum(len(each.text) for each in input))

    def _takes_fewer(self, error: Exception, sent: GenerateConfig) -> bool:
        fewer = sent.top_logprobs and providers.fewer_alternatives(error, sent.top_logprobs)
        self._most_alternatives = min(self._most_alternatives, fewer or math.inf)
        return bool(fewer)

    @cached_property
    def _source(self) -> str:
        model = self._model
        return source_of(self._name, model.model_args, model.explicit_base_url, endpoint(self._api))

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
        response = (call and call.response) or {}
        word, ending = providers.ending(response)
        if choice.stop_reason == "unknown" or (
            choice.stop_reason in ("stop", "tool_calls") and word in providers.BROKEN_OFF
        ):
            if ending == "error":
                cause = f"The provider broke off its reply, with the stop reason {word!r}."
                raise BrokenReplyError(cause, output.usage)
            choice.stop_reason = ending or stop_reason(output, config.max_tokens)
        name = output.model if response else self._api.model_name
        served = Served(name, self._source, str(response.get("provider") or ""))
        output.metadata = {**(output.metadata or {}), SERVED_KEY: list(served)}
        note_served(self._name, served)
        return output

    def _if_read_whole(
        self, output: ModelOutput, input: list[ChatMessage], tools: list[ToolInfo]
    ) -> ModelOutput:
        if not (usage := output.usage):
            return output
        read = usage.input_tokens + (usage.input_tokens_cache_read or 0)
        read += usage.input_tokens_cache_write or 0
        texts = [*(each.text for each in input), *(each.description for each in tools)]
        texts += [p.description or "" for x in tools for p in x.parameters.properties.values()]
        if not providers.lost_input(self._name, " ".join(texts), read):
            return output
        cause = (
            f"{self._name} cut a longer prompt down to its context. Give its server a larger one"
        )
        self._say(f"{cause} (for Ollama, OLLAMA_CONTEXT_LENGTH). Such trials count as a limit.")
        return self._empty("model_length", f"{cause}.").model_copy(update={"usage": usage})

    def _set_thinking_apart(
        self, output: ModelOutput, input: list[ChatMessage], tools: list[ToolInfo]
    ) -> None:
        """As a server would, so that a user's own scorer sees the answer alone."""
        text = output.message.text
        if self._provider == "hf":
            text = opened_by(getattr(self._api, "hf_chat")(input, tools)) + text  # noqa: B009
        thinking, output.completion = set_apart(text)
        if thinking:
            answer = ContentText(text=output.completion)
            output.message.content = [ContentReasoning(reasoning=thinking), answer]
        elif text != output.message.text:
            output.message.content = text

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
