"""Stand between Inspect and each provider: reuse stored replies, keep the budget, store the rest.

This is below `Model.generate`, so it holds for any solver or scorer, a user's own too.
"""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import anyio
from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput, ModelUsage
from inspect_ai.tool import ToolChoice, ToolInfo

from protocol.calling.adapter import (
    RequestTimeoutError,
    Result,
    UnusableReplyError,
    disobeys,
    served_by,
)
from protocol.calling.calls import current_draw, is_block, lacks_probabilities
from protocol.calling.guard import note_served
from protocol.calling.inspect_internals import replace_generate
from selfknow.scorers.follow_up import FINAL_ANSWER
from selfknow.scorers.parsers import visible_text
from study._folder.replies import StoredReply, request_keys
from study._folder.served import ServedRecord
from study._folder.spend import Spend
from study._models import behaviour_key
from study._runner.attempt import Attempt, StoppedError, current_sample
from study._runner.budget import BudgetGate
from study._runner.probation import Probation
from study.config import ModelSpec
from study.costs import charged, tariff

_CHARACTERS_PER_TOKEN = 3
_UNSEEN_REPLY_TOKENS = 4096
_QUOTED_CHARACTERS = 120
_LONGEST_WAIT_SECONDS = 30
_OUT_OF_BUDGET = "The budget is spent."


class Meter:
    """Takes the place of one model's `ModelAPI.generate`.

    Args:
        model: The model to meter.
        spec: Its entry in the study.
        role: What it serves as.
        budget: Shared by all models of the process.
        probation: Shared by all uses of this model.
        served: What has served it in this folder.
    """

    def __init__(
        self,
        model: Model,
        spec: ModelSpec,
        role: str,
        budget: BudgetGate,
        probation: Probation,
        served: ServedRecord,
    ) -> None:
        self._name, self._key, self._spec = str(model), behaviour_key(spec), spec
        self._role, self._budget, self._probation = role, budget, probation
        self._served = served
        self._first_ended: anyio.Event | None = None
        self._longest_reply: int | None = None
        self._generate = replace_generate(model, self.generate)

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> Result:
        attempt, sample, epoch = current_sample()
        asker = (self._key, self._role, sample, epoch, current_draw())
        keys = request_keys(asker, input, tools, tool_choice, config)
        result: Result
        if stored := attempt.replies.take(keys, partial(self._may_serve, attempt, config)):
            result = stored
            if served := served_by(stored):
                note_served(self._name, served)
        else:
            async with self._after_first_call():
                result = await self._send(attempt, keys, input, tools, tool_choice, config)
        output = result[0] if isinstance(result, tuple) else result
        if isinstance(output, ModelOutput):
            attempt.tokens[self._name] += output.usage.total_tokens if output.usage else 0
            attempt.calls[sample, epoch] += 1
            self._hear(attempt, output, config)
        return result

    def _may_serve(self, attempt: Attempt, config: GenerateConfig, stored: ModelOutput) -> bool:
        return not disobeys(config, stored) and not self._conflict(attempt, stored)

    def _conflict(self, attempt: Attempt, output: ModelOutput) -> str:
        with attempt.writing():
            return self._served.admit(served) if (served := served_by(output)) else ""
        return attempt.stopped

    @asynccontextmanager
    async def _after_first_call(self) -> AsyncIterator[None]:
        """Only a reply shows that a model is still the folder's, so one call goes ahead."""
        if self._first_ended:
            if not self._first_ended.is_set():
                with anyio.move_on_after(_LONGEST_WAIT_SECONDS):
                    await self._first_ended.wait()
            yield
            return
        self._first_ended = anyio.Event()
        if not self._served.known:
            self._first_ended.set()
        try:
            yield
        finally:
            self._first_ended.set()

    def _hear(self, attempt: Attempt, output: ModelOutput, config: GenerateConfig) -> None:
        if not output.choices or output.stop_reason in ("content_filter", "model_length"):
            return
        if self._role != "grader":
            attempt.probation.last_reply = output.completion[:_QUOTED_CHARACTERS]
        if self._probation.passed:
            return
        if config.logprobs:  # one token is all that was asked for
            self._probation.passed = True
        elif output.stop_reason == "max_tokens":
            self._probation.cut_off += 1
        elif _is_empty(output):
            self._probation.empty += 1
        else:
            self._probation.passed = True

    async def _send(
        self,
        attempt: Attempt,
        keys: tuple[str, str],
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> Result:
        expected, margin = self._forecast(input, tools, config)
        expected = replace(expected, follow_ups=int(_is_follow_up()))
        await self._admit(attempt, expected, margin)
        actual = expected  # stands if the call is cancelled: it may well be charged
        try:
            with attempt.calling():
                result = await self._generate(input, tools, tool_choice, config)
        except Exception as error:
            actual = self._failed(attempt, error, expected)
            raise
        else:
            output, call = result if isinstance(result, tuple) else (result, None)
            if isinstance(output, Exception):
                actual = self._failed(attempt, output, expected)
            else:
                actual = self._charged(output.usage, expected, (call and call.response) or {})
                actual = replace(actual, unanswered_calls=0)
                if self._is_worth_keeping(output, config):
                    self._keep(attempt, keys, output)
                if conflict := self._conflict(attempt, output):
                    raise StoppedError(attempt.halt(conflict))
            return result
        finally:
            with attempt.writing():
                self._budget.settle(expected, margin, actual)

    async def _admit(self, attempt: Attempt, expected: Spend, margin: float) -> None:
        with attempt.writing():
            if not attempt.must_stop() and await self._budget.admit(expected, margin):
                return
        raise StoppedError(attempt.stop(_OUT_OF_BUDGET))

    def _forecast(
        self, messages: list[ChatMessage], tools: list[ToolInfo], config: GenerateConfig
    ) -> tuple[Spend, float]:
        """A call's likely cost, and the dollars by which it might exceed that."""
        texts = [*(message.text for message in messages), *map(ToolInfo.model_dump_json, tools)]
        prompt = sum(map(len, texts)) / _CHARACTERS_PER_TOKEN
        if (prices := tariff(self._spec, prompt)) is None:
            return Spend(calls=1, unpriced_calls=1, unanswered_calls=1), 0.0
        seen = self._longest_reply
        longest = _UNSEEN_REPLY_TOKENS if seen is None else 2 * seen
        likely = prices.estimate(prompt, seen or 0)
        cautious = prices.estimate(2 * prompt, min(longest, config.max_tokens or longest))
        return Spend(calls=1, dollars=likely, unanswered_calls=1), max(cautious - likely, 0)

    def _charged(
        self, usage: ModelUsage | None, expected: Spend, response: Mapping[str, Any]
    ) -> Spend:
        if usage is None or (cost := charged(self._spec, usage, response)) is None:
            return expected
        self._longest_reply = max(self._longest_reply or 0, usage.output_tokens)
        usage.total_cost = cost
        return replace(expected, dollars=cost, dearest_call=cost, unpriced_calls=0)

    def _failed(self, attempt: Attempt, error: Exception, expected: Spend) -> Spend:
        """A refusal is free. A provider may charge for a reply that it began."""
        if not is_block(error):
            attempt.last_error = f"{self._name}: {error}"
        if isinstance(error, UnusableReplyError):
            return self._charged(error.usage, expected, {})
        return expected if isinstance(error, RequestTimeoutError) else Spend()

    def _is_worth_keeping(self, output: ModelOutput, config: GenerateConfig) -> bool:
        """What is the server's fault must not outlast its repair."""
        if output.error or not output.choices:
            return False
        if output.stop_reason == "model_length" and not served_by(output):
            return False  # the prompt was refused or cut, and the server may get a longer context
        if config.logprobs:
            return not lacks_probabilities(output)
        return self._probation.passed or not _is_empty(output)

    def _keep(self, attempt: Attempt, keys: tuple[str, str], output: ModelOutput) -> None:
        _, sample, epoch = current_sample()
        stored = StoredReply(
            keys[0],
            self._key,
            self._role,
            *attempt.condition_of(sample),
            output.model_dump(exclude_none=True, exclude={"completion"}),
            f"{sample}/{epoch}",
            _is_follow_up(),
            keys[1],
        )
        with attempt.writing():
            attempt.replies.keep(stored)


def _is_follow_up() -> bool:
    return current_draw().endswith(FINAL_ANSWER)


def _is_empty(output: ModelOutput) -> bool:
    """Whole by its stop reason, and yet without a word or a tool call."""
    said = output.message.tool_calls or visible_text(output.completion).strip()
    return output.stop_reason == "stop" and not said
