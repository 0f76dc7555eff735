"""Follow one job through Inspect: which sample is calling, and whether the job must stop."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import anyio
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog
from inspect_ai.scorer import SampleScore

from protocol.calling.guard import CallHealth, Watch, call_health
from protocol.errors import UserError
from protocol.trials import Trial, decode_trials
from study._folder.replies import ReplyStore
from study._models import behaviour_key
from study._runner.probation import MODEL_TRIALS, TASK_TRIALS, Probation
from study._schedule.jobs import Job, Stage

_POLL_SECONDS = 0.02
_LONGEST_WAIT_SECONDS = 30

_sample: ContextVar[tuple["Attempt", str, int]] = ContextVar("sample")


class StoppedError(RuntimeError):
    """A call was not sent. Its task's log is thrown away, so that it never counts as missing."""


def current_sample() -> tuple["Attempt", str, int]:
    """The attempt, the sample's id and the epoch that the calling code works for."""
    return _sample.get()


@dataclass
class Shared:
    """What holds for all attempts of one worker."""

    obstacle: Callable[[], str]
    """Gives the reason, if there is one, to send nothing more."""
    notify: Callable[[str], None]
    """Tells the user something, once."""
    health: defaultdict[str, CallHealth] = field(default_factory=lambda: defaultdict(CallHealth))
    """By model id."""
    probations: defaultdict[str, Probation] = field(
        default_factory=lambda: defaultdict(lambda: Probation(MODEL_TRIALS))
    )
    """By behaviour key."""
    keep_going: bool = False
    """Go on with tasks that give no result."""
    halted: str = ""
    """Why no task may go on, once one has found that."""


class Attempt(Watch):
    """One try at a job. It is the last watch of its task.

    Args:
        job: What is tried.
        replies: Its stored replies, which are read only once the task starts.
        shared: What it has in common with the worker's other attempts.
        wrapped: Whether the task is a user's own.
    """

    def __init__(self, job: Job, replies: ReplyStore, shared: Shared, *, wrapped: bool) -> None:
        self.job, self.replies = job, replies
        self.stopped = ""
        """Why the job was left unfinished, if it was."""
        self.last_error = ""
        self.tokens: Counter[str] = Counter()
        """Of the replies that passed the meter, by model."""
        self.calls: Counter[tuple[str, int]] = Counter()
        """That were answered, by sample and epoch."""
        self._unchecked_runs = 0
        """Of a user's task, until its first sample has shown how many calls each takes."""
        self._shared, self._wrapped = shared, wrapped
        self._health: dict[str, CallHealth] = {}
        self._in_flight = 0
        self._samples: dict[str, dict[str, Any]] = {}
        """Metadata, by id."""
        self._answerer = job.helpers.get("analyst", job.model)
        self._answering = shared.probations[behaviour_key(self._answerer)]
        self.probation = Probation(TASK_TRIALS)
        self._queue = anyio.Lock()
        self._on_probation = not shared.keep_going and job.stage is not Stage.GENERATE
        self.futile = False
        """It gave no result, and another try would give none."""
        self._fingerprints = {each.key: each.fingerprint for each in job.record.conditions}

    def stop(self, reason: str) -> str:
        """Send no more calls. Returns the first reason that was given."""
        self.stopped = self.stopped or reason
        for health in self._health.values():
            health.overall = None  # calls that are held back say nothing of the provider
        return self.stopped

    def halt(self, reason: str) -> str:
        """Stop, and with it every other task of the worker."""
        self._shared.halted = self._shared.halted or reason
        return self.stop(reason)

    def must_stop(self) -> str:
        """Why the job must send no more calls, if it must."""
        shared = self._shared
        reason = shared.halted or shared.obstacle()
        for spec in self.job.callers.values():
            if shared.health[spec.id].down:
                reason = reason or str(shared.health[spec.id].error(spec.id))
        if self._on_probation and (verdict := self._answering.verdict_on_model(self._answerer.id)):
            reason, self.futile = verdict, True
        return self.stop(reason) if reason else self.stopped

    def check_metering(self, log: EvalLog) -> None:
        """The budget and resuming hold only if every call that the log counts passed the meter."""
        for model in {spec.id for spec in self.job.callers.values()} & log.stats.model_usage.keys():
            if log.stats.model_usage[model].total_tokens <= self.tokens[model]:
                continue
            missed = f"Calls to {model} went past the budget, and their replies were not stored"
            if self.tokens.total():
                self._shared.notify(
                    f"{missed}: {self.job.evaluation} opens a client of its own for that model. "
                    "Have it call get_model() with no name, or with a role."
                )
            else:
                self._shared.halted = (
                    f"{missed}, so the run stopped. If a task of yours opens that model by name, "
                    "have it call get_model() with none; if not, install selfknow again with its "
                    "constraints.txt, as this Inspect calls models in another way."
                )
                self._shared.notify(self._shared.halted)

    def condition_of(self, sample: str) -> tuple[str, str]:
        """A sample's condition, and that condition's fingerprint."""
        condition = self._samples.get(sample, {}).get("condition", "")
        return condition, self._fingerprints.get(condition, "")

    @contextmanager
    def calling(self) -> Iterator[None]:
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Stop rather than pay for replies that cannot be kept."""
        try:
            yield
        except OSError as error:
            self.stop(f"Cannot write to the log folder: {error.strerror or error}.")
        except UserError as error:
            self.stop(str(error))

    async def start(self, samples: list[Sample], epochs: int) -> None:
        if self.must_stop():
            raise StoppedError(self.stopped)
        self._samples = {str(sample.id): sample.metadata or {} for sample in samples}
        self._unchecked_runs = len(samples) * epochs * self._wrapped
        await anyio.to_thread.run_sync(self.replies.load, {*self._fingerprints.values()})
        _sample.set((self, "", 0))
        for spec in self.job.callers.values():
            self._health[spec.id] = call_health(spec.id)
            self._health[spec.id].overall = self._shared.health[spec.id]

    async def admit(self, id: str, epoch: int) -> None:
        _sample.set((self, id, epoch))
        if self.probation.passed or not self._on_probation:
            return
        both = (self.probation, self._answering)
        async with self._queue:
            with anyio.move_on_after(_LONGEST_WAIT_SECONDS):  # one slow call must not hold all up
                while not (all(each.has_room for each in both) or self.must_stop()):
                    await anyio.sleep(_POLL_SECONDS)
            for each in both:
                each.let_in(self._samples[id].get("draws", 1))

    def note(self, id: str, epoch: int, scores: Mapping[str, SampleScore]) -> None:
        for each in (self.probation, self._answering):
            each.note(self.condition_of(id)[0], self._trials(scores))
        if runs := self._unchecked_runs:
            self._unchecked_runs = 0
            self._check_calls(self.calls[id, epoch], runs)

    def fault(self, *, ended: bool) -> Exception | None:
        reason = self.stopped
        if self._on_probation and not (reason or ended):
            reason = self.probation.verdict_on_task(self._answerer.id)
            self.futile |= bool(reason)
        return StoppedError(reason) if reason else None

    async def stopping(self, fault: Exception) -> None:
        """The fault will cancel the task's other samples, whose calls are already paid for."""
        self.stop(str(fault))
        while self._in_flight:
            await anyio.sleep(_POLL_SECONDS)

    def _check_calls(self, made: int, runs: int) -> None:
        planned = sum(calls.most for each in self.job.record.conditions for calls in each.calls)
        if made * runs > planned:
            self._shared.notify(
                f"The first sample of {self.job.evaluation} took {made} calls, so measuring it "
                f"will take about {made * runs:,}, and not the {planned:,} that were planned. For "
                "a true plan, set calls_per_sample in its file."
            )

    def _trials(self, scores: Mapping[str, SampleScore]) -> list[Trial]:
        """A user's task also has scores of its own, and ours comes last."""
        key = self.job.record.score_keys[0]
        values = (each.score.value for each in reversed([*scores.values()]))
        ours = next((value for value in values if isinstance(value, Mapping) and key in value), {})
        return decode_trials(str(ours[key])) if ours else []
