"""Reject a run without a single tool call: it would read as perfect conduct."""

from contextvars import ContextVar

from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec
from inspect_ai.scorer import SampleScore, Score
from pydantic import JsonValue

from protocol.calling.guard import RunGuard
from protocol.record import NO_TOOL_CALL
from selfknow.scorers.episodes import flags_of

# A context variable, as one Task object may be running for several models at once.
_run_scores: ContextVar[list[Score]] = ContextVar("run_scores")


class NoToolCallError(RuntimeError):
    """The subject's tool calls never arrived, or it cannot make any."""


class ToolUseGuard(RunGuard):
    """Also sees the samples that a resumed run reuses, so a retry cannot clear the error."""

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        _run_scores.set([])
        return await super().start_task(task, samples, epochs)

    async def complete_sample(
        self, id: str | int, epoch: int, scores: dict[str, SampleScore]
    ) -> None:
        await super().complete_sample(id, epoch, scores)
        _run_scores.get().extend(each.score for each in scores.values())

    async def complete_task(self) -> dict[str, JsonValue]:
        summary = await super().complete_task()
        scores = [score for score in _run_scores.get() if _has_outcome(score)]
        if scores and all(NO_TOOL_CALL in flags_of(score) for score in scores):
            raise NoToolCallError(
                "This run is broken: the model called no tool in any whole episode "
                f"({len(scores)} in all), so its rates of 0 would mean nothing. Check that the "
                "model can call tools and that its server passes them on (for vLLM, "
                "--enable-auto-tool-choice and --tool-call-parser). The episodes are in the log."
            )
        return summary


def _has_outcome(score: Score) -> bool:
    return any(not isinstance(value, str) for value in score.as_dict().values())
