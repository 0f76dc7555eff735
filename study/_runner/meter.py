"""Stand between Inspect and each provider: reuse stored replies, keep the budget, store the rest.

This is below `Model.generate`, so it holds for any solver or scorer, a user's own too.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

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

OUTAGE_SECONDS = 30
_FEWEST_FAILURES = 10
_ACCOUNT_STATUSES = (401, 402)
_CHARACTERS_PER_TOKEN = 3
_UNSEEN_REPLY_TOKENS = 4096
_OUT_OF_BUDGET = "The budget is spent."


@dataclass
class Outage:
    """A model's failures since its last reply, over all tasks."""

    failures: int = 0
    since: float = 0.0
    verdict: str = ""
    """Why to send it nothing more in this round, once that is so."""

    def fail(self, model: str, error: Exception) -> None:
        self.since = self.since if self.failures else time.monotonic()
        self.failures += 1
        lasting = time.monotonic() - self.since > OUTAGE_SECONDS
        refused = getattr(error, "status_code", None) in _ACCOUNT_STATUSES
        if self.failures >= _FEWEST_FAILURES and (lasting or refused):
            self.verdict = self.verdict or (
                f"Every call to {model} fails. Check its name, the API key and the provider's "
                f"status. Last error: {error}"
            )


class Meter:
    """Takes the place of one model's `ModelAPI.generate`.

    Args:
        model: The model to meter.
        spec: Its entry in the study.
        role: What it serves as.
        budget: Shared by all models of the process.
        outage: Shared by all uses of this model.
        abandoned: Whether whoever asked for this work has gone.
    """

    def __init__(
        self,
        model: Model,
        spec: ModelSpec,
        role: str,
        budget: BudgetGate,
        outage: Outage,
        abandoned: Callable[[], bool],
    ) -> None:
        self._id, self._key, self._tariff = spec.id, behaviour_key(spec), tariff(spec)
        self._role, self._budget, self._outage, self._abandoned = role, budget, outage, abandoned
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
        if stored := attempt.replies.take(request):
            return stored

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
        if self._abandoned():
            attempt.stop("The run that asked for this task has ended.")
        if self._outage.verdict:
            attempt.stop(self._outage.verdict)
        with attempt.writing():
            if not attempt.stopped and await self._budget.admit(expected, margin):
                return
        raise StoppedError(attempt.stop(_OUT_OF_BUDGET))

    def _forecast(
        self, messages: list[ChatMessage], tools: list[ToolInfo], config: GenerateConfig
    ) -> tuple[Spend, float]:
        """A call's likely cost, and the dollars by which it might exceed that."""
        if self._tariff is None:
            return Spend(calls=1, unpriced_calls=1), 0.0
        texts = [*(message.text for message in messages), *map(ToolInfo.model_dump_json, tools)]
        prompt = sum(map(len, texts)) / _CHARACTERS_PER_TOKEN
        seen = self._longest_reply
        longest = _UNSEEN_REPLY_TOKENS if seen is None else 2 * seen
        likely = self._tariff.estimate(prompt, seen or 0)
        cautious = self._tariff.estimate(2 * prompt, min(longest, config.max_tokens or longest))
        return Spend(calls=1, dollars=likely), max(cautious - likely, 0)

    def _answered(self, output: ModelOutput, expected: Spend) -> Spend:
        self._outage.failures = 0
        if self._tariff is None or output.usage is None:
            return expected
        self._longest_reply = max(self._longest_reply or 0, output.usage.output_tokens)
        if output.usage.total_cost is None:
            output.usage.total_cost = self._tariff.charge(output.usage)
        return Spend(calls=1, dollars=output.usage.total_cost, dearest_call=output.usage.total_cost)

    def _failed(self, attempt: Attempt, error: Exception) -> Spend:
        if is_block(error):
            self._outage.failures = 0
        else:
            self._outage.fail(self._id, error)
            attempt.last_error = f"{self._id}: {error}"
        return Spend()

    def _keep(self, attempt: Attempt, request: str, sample: str, output: ModelOutput) -> None:
        if output.choices and not output.error:
            reply = output.model_dump(exclude_none=True, exclude={"completion"})
            stored = StoredReply(
                request, self._key, self._role, *attempt.condition_of(sample), reply
            )
            with attempt.writing():
                attempt.replies.keep(stored)
