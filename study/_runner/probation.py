"""Stop a run that spends without learning anything.

A task starts with a few samples, and the rest wait until one of those has given a result. If none
does, they would fare no better. Failed calls cost nothing, and are left to `RunGuard`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import anyio

from protocol.trials import Missing, Trial

MODEL_TRIALS, TASK_TRIALS = 10, 30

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
_WAY_OUT = (
    "Stored replies are not asked for again, so if you mend the server behind the same name, use a "
    "new --log-dir. To pay for the rest all the same, add --keep-going (keep_going = true in a "
    "study)."
)


@dataclass
class Probation:
    """Of a task, or of a model over all tasks. It lasts until a trial has a value, and a model's
    also ends with one whole reply."""

    trials: int
    """How many may be under way at once, and how many must be missing for a verdict."""
    passed: bool = False
    cut_off: int = 0
    empty: int = 0
    last_reply: str = ""
    _missing: Counter[Missing] = field(default_factory=Counter)
    _conditions: list[str] = field(default_factory=list)
    """That of each sample which gave no result."""
    _running: list[tuple[Any, int]] = field(default_factory=list)
    """The coroutine and the trials of each sample that was let in."""

    @property
    def has_room(self) -> bool:
        # Inspect calls no hook for a sample that ends without a score, but its coroutine shows it.
        self._running = [(sample, trials) for sample, trials in self._running if sample.cr_frame]
        under_way = sum(trials for _, trials in self._running)
        return self.passed or not under_way or under_way + self._missing.total() < self.trials

    def let_in(self, trials: int) -> None:
        self._running.append((anyio.get_current_task().coro, trials))

    def note(self, condition: str, trials: Sequence[Trial]) -> None:
        """Count the trials of a sample that has ended."""
        missing = [trial for trial in trials if isinstance(trial, Missing)]
        if len(missing) < len(trials):
            self.passed = True
        elif paid := [reason for reason in missing if reason is not Missing.ERROR]:
            self._conditions.append(condition)
            self._missing.update(paid)

    def verdict_on_model(self, model: str) -> str:
        """Why to send this model nothing more, if that is so."""
        if not (self._failed and self.cut_off + self.empty):
            return ""
        cause = _CUT_OFF if self.cut_off >= self.empty else _EMPTY
        replies = f"all {self.cut_off + self.empty} replies of {model}"
        return f"Stopped because {replies} {cause}. {_WAY_OUT}"

    def verdict_on_task(self, model: str) -> str:
        """Why to start no further sample, if that is so."""
        if not self._failed:
            return ""
        [(reason, _)] = self._missing.most_common(1)
        # A provider may block one topic and let the others through.
        spread = set(self._conditions) if reason is Missing.BLOCKED else self._conditions
        if len(spread) < _FEWEST_SAMPLES:
            return ""
        shown = f" The last was {self.last_reply!r}." if reason is Missing.UNPARSED else ""
        return (
            f"Stopped because its first {self._missing.total()} trials gave no result: the replies "
            f"of {model} {_CAUSES[reason]}.{shown} {_WAY_OUT}"
        )

    @property
    def _failed(self) -> bool:
        return not self.passed and self._missing.total() >= self.trials
