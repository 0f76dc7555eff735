"""Stop a run that spends without learning anything.

A task starts with a few samples, and the rest wait until one of those has given a result. If none
does, they would fare no better. Failed calls cost nothing, and are left to `RunGuard`.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import anyio

from protocol.trials import Missing, Trial

_POLL_SECONDS = 0.02
_LONGEST_WAIT_SECONDS = 30
_FEWEST_SAMPLES = 3
_CUT_OFF = (
    "were cut off before an answer. Raise the model's max_tokens or, if it reasons, lower its "
    "reasoning_effort"
)
_EMPTY = (
    "were empty. If the model's server puts the answer in reasoning_content, mend or remove its "
    "reasoning parser, or turn the model's thinking off"
)
_CAUSES = {
    Missing.TRUNCATED: _CUT_OFF,
    Missing.UNPARSED: "held no answer that can be read. Check that this is a chat model, and "
    "that its system prompt lets it answer",
    Missing.BLOCKED: "were blocked by the provider. Try another provider of this model",
    Missing.UNGRADED: "got no verdict from the grader. Raise its max_tokens, or choose another",
    Missing.LIMIT: "met a limit first. Check the model's context length and the task's limits",
}
_WAY_OUT = "To pay for the rest all the same, add --keep-going (keep_going = true in a study)."


@dataclass
class _Probation:
    trials: int
    """How many may be under way at once, and how many must be missing for a verdict."""
    passed: bool = False
    missing: Counter[Missing] = field(default_factory=Counter)
    running: list[tuple[Any, int]] = field(default_factory=list)
    """The coroutine and the trials of each sample that was let in."""

    @property
    def has_room(self) -> bool:
        # Inspect calls no hook for a sample that ends without a score, but its coroutine shows it.
        self.running = [(sample, trials) for sample, trials in self.running if sample.cr_frame]
        under_way = sum(trials for _, trials in self.running)
        return self.passed or not under_way or under_way + self.missing.total() < self.trials


@dataclass
class ModelProbation(_Probation):
    """Lasts, over all tasks, until a model sends one whole reply or gives one result."""

    trials: int = 10
    cut_off: int = 0
    empty: int = 0
    verdict: str = ""

    def judge(self, model: str) -> None:
        if not self.passed and self.missing.total() >= self.trials and self.cut_off + self.empty:
            cause = _CUT_OFF if self.cut_off >= self.empty else _EMPTY
            self.verdict = self.verdict or (
                f"Stopped because all {self.cut_off + self.empty} replies of {model} {cause}. "
                f"{_WAY_OUT}"
            )


class TaskProbation:
    """Lasts until one trial of a task has a value.

    Args:
        model: The probation of the model that answers.
        name: That model's.
        stopped: Whether the task has been stopped, so that there is nothing to wait for.
    """

    def __init__(self, model: ModelProbation, name: str, stopped: Callable[[], object]) -> None:
        self._own = _Probation(trials=30)
        self._model, self._name, self._stopped = model, name, stopped
        self._samples = 0
        self._conditions: set[str] = set()
        self._queue = anyio.Lock()
        self.last_reply = ""

    async def admit(self, trials: int) -> None:
        """Wait until the calling sample may start. One slow call must not hold all up for long."""
        if self._own.passed:
            return
        async with self._queue:
            with anyio.move_on_after(_LONGEST_WAIT_SECONDS):
                while not ((self._own.has_room and self._model.has_room) or self._stopped()):
                    await anyio.sleep(_POLL_SECONDS)
            for probation in (self._own, self._model):
                probation.running.append((anyio.get_current_task().coro, trials))

    def note(self, condition: str, trials: Sequence[Trial]) -> None:
        """Count the trials of a sample that has ended."""
        missing = [trial for trial in trials if isinstance(trial, Missing)]
        if len(missing) < len(trials):
            self._own.passed = self._model.passed = True
        elif paid := [reason for reason in missing if reason is not Missing.ERROR]:
            self._samples += 1
            self._conditions.add(condition)
            self._own.missing.update(paid)
            self._model.missing.update(paid)
            self._model.judge(self._name)

    @property
    def verdict(self) -> str:
        """Why to start no further sample, if that is so."""
        own = self._own
        if own.passed or own.missing.total() < own.trials:
            return ""
        [(reason, _)] = own.missing.most_common(1)
        # A provider may block one topic and let the others through.
        spread = len(self._conditions) if reason is Missing.BLOCKED else self._samples
        if spread < _FEWEST_SAMPLES:
            return ""
        shown = f" The last was {self.last_reply!r}." if reason is Missing.UNPARSED else ""
        return (
            f"Stopped because its first {own.missing.total()} trials gave no result: the replies "
            f"of {self._name} {_CAUSES[reason]}.{shown} {_WAY_OUT}"
        )
