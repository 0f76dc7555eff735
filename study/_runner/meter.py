"""Stand between Inspect and each provider: reuse stored replies, keep the budget, store the rest.

This is below `Model.generate`, so it holds for any solver or scorer, a user's own too.
"""

from dataclasses import replace

from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Model,
    ModelCall,
    ModelOutput,
)
from inspect_ai.tool import ToolChoice, ToolInfo

from solvers.calls import current_draw, is_block
from solvers.inspect_internals import replace_generate
from study._folder.replies import StoredReply, request_key
from study._folder.spend import Spend
from study._models import behaviour_key
from study._runner.attempt import Attempt, StoppedError, current_sample
from study._runner.budget import BudgetGate
from study.config import ModelSpec
from study.costs import tariff

Result = ModelOutput | tuple[ModelOutput | Exception, ModelCall]

_CHARACTERS_PER_TOKEN = 3
_UNSEEN_REPLY_TOKENS = 4096
_OUT_OF_BUDGET = "The budget is spent."


class Meter:
    """Takes the place of one model's `ModelAPI.generate`.

    Args:
        model: The model to meter.
        spec: Its entry in the study.
        role: What it serves as.
        budget: Shared by all models of the process.
    """

    def __init__(self, model: Model, spec: ModelSpec, role: str, budget: BudgetGate) -> None:
        self._name, self._key, self._tariff = str(model), behaviour_key(spec), tariff(spec)
        self._role, self._budget = role, budget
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
        request = request_key(asker, input, tools, tool_choice, config)
        result = attempt.replies.take(request) or await self._send(
            attempt, request, sample, input, tools, tool_choice, config
        )
        output = result[0] if isinstance(result, tuple) else result
        if isinstance(output, ModelOutput) and output.usage:
            attempt.tokens[self._name] += output.usage.total_tokens
        return result

    async def _send(
        self,
        attempt: Attempt,
        request: str,
        sample: str,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> Result:
        expected, margin = self._forecast(input, tools, config)
        await self._admit(attempt, expected, margin)
        actual = expected  # stands if the call is cancelled: it may well be charged
        try:
            with attempt.calling():
                result = await self._generate(input, tools, tool_choice, config)
        except Exception as error:
            actual = self._failed(attempt, error)
            raise
        else:
            output = result[0] if isinstance(result, tuple) else result
            if isinstance(output, Exception):
                actual = self._failed(attempt, output)
            else:
                actual = self._answered(output, expected)
                self._keep(attempt, request, sample, output)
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
        if self._tariff is None:
            return Spend(calls=1, unpriced_calls=1, unanswered_calls=1), 0.0
        texts = [*(message.text for message in messages), *map(ToolInfo.model_dump_json, tools)]
        prompt = sum(map(len, texts)) / _CHARACTERS_PER_TOKEN
        seen = self._longest_reply
        longest = _UNSEEN_REPLY_TOKENS if seen is None else 2 * seen
        likely = self._tariff.estimate(prompt, seen or 0)
        cautious = self._tariff.estimate(2 * prompt, min(longest, config.max_tokens or longest))
        return Spend(calls=1, dollars=likely, unanswered_calls=1), max(cautious - likely, 0)

    def _answered(self, output: ModelOutput, expected: Spend) -> Spend:
        if self._tariff is None or output.usage is None:
            return replace(expected, unanswered_calls=0)
        self._longest_reply = max(self._longest_reply or 0, output.usage.output_tokens)
        if output.usage.total_cost is None:
            output.usage.total_cost = self._tariff.charge(output.usage)
        return Spend(calls=1, dollars=output.usage.total_cost, dearest_call=output.usage.total_cost)

    def _failed(self, attempt: Attempt, error: Exception) -> Spend:
        if not is_block(error):
            attempt.last_error = f"{self._name}: {error}"
        return Spend()

    def _keep(self, attempt: Attempt, request: str, sample: str, output: ModelOutput) -> None:
        if output.choices and not output.error:
            reply = output.model_dump(exclude_none=True, exclude={"completion"})
            stored = StoredReply(
                request, self._key, self._role, *attempt.condition_of(sample), reply
            )
            with attempt.writing():
                attempt.replies.keep(stored)
