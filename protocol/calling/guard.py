"""The one way to stop a run that gives no results.

Every task has a `RunGuard`. It stops a run whose calls keep failing, and asks the task's watches
for any other reason. Code inside a sample that meets such a reason calls `stop_run`.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Self

from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec
from inspect_ai.model import GenerateConfig, Model, model_roles
from inspect_ai.scorer import SampleScore
from inspect_ai.util import EarlyStop
from pydantic import JsonValue

from protocol import providers
from protocol.calling.inspect_internals import resolved_config
from protocol.errors import UserError
from protocol.served import SAME_MODEL_KEY, SERVED_KEY, Served

FAILED_CALLS_KEY = "failed_calls"
"""Of a log's early-stopping metadata. It counts a grader's too, whose failures fail no sample."""
FOLLOWS_UP_KEY = "follow_up"
"""Of a run's metadata. False draws an unreadable reply again, with no follow-up turn."""

OUTAGE_SECONDS = 30
_FEWEST_FAILURES = 10
_LONGEST_OUTAGE = 200


class ProviderDownError(RuntimeError):
    """Most calls to one model fail, so the rest of the run would too."""


@dataclass
class CallHealth:
    """How the calls to one model are going, in one task or in all of a study's."""

    started: int = 0
    failed: int = 0
    failed_in_a_row: int = 0
    last_error: str = ""
    failing_since: float = 0.0
    down: bool = False
    """Every call failed for `OUTAGE_SECONDS`."""
    overall: "CallHealth | None" = None
    """The tally over all tasks, which this one feeds."""
    served: Counter[Served] = field(default_factory=Counter)

    def fail(self, error: str) -> None:
        if not self.failed_in_a_row:
            self.failing_since = time.monotonic()
        self.failed += 1
        self.failed_in_a_row += 1
        self.last_error = error
        lasting = time.monotonic() - self.failing_since >= OUTAGE_SECONDS
        self.down |= lasting and self.failed_in_a_row >= _FEWEST_FAILURES
        if self.overall:
            self.overall.fail(error)

    def succeed(self) -> None:
        self.failed_in_a_row = 0
        if self.overall:
            self.overall.succeed()

    @property
    def mostly_failed(self) -> bool:
        # Calls in flight count as sound: errors come back first, and would look like the majority.
        return self.failed > self.started / 2

    @property
    def hopeless(self) -> bool:
        return (
            self.down
            or self.failed_in_a_row >= _LONGEST_OUTAGE
            or (self.mostly_failed and self.failed >= _FEWEST_FAILURES)
        )

    def error(self, model: str) -> ProviderDownError:
        share = f"{self.failed} of {self.started}" if self.started else self.failed
        no_route = providers.lacks_responses_api(model, self.last_error)
        hint = " For a server with chat completions alone, add -M responses_api=false." * no_route
        return ProviderDownError(
            f"Stopped because {share} calls to {model} failed. Check the model's name, the API "
            f"key and the provider's status.{hint} Last error: {self.last_error}"
        )


class Watch:
    """Looks for one reason to stop a run. Each run makes its own."""

    @classmethod
    def current(cls) -> Self:
        """That of the run under way; where it has none, one that nobody asks."""
        return next((each for each in _current().watches if isinstance(each, cls)), None) or cls()

    async def start(self, samples: list[Sample], epochs: int) -> None:
        """Before the first sample."""

    async def admit(self, id: str, epoch: int) -> None:
        """Wait until a sample may start. This runs in the sample's own context."""

    def note(self, id: str, epoch: int, scores: Mapping[str, SampleScore]) -> None:
        """After each sample that was scored, or that a resumed run reuses."""

    def fault(self, *, ended: bool) -> Exception | None:
        """Why to start no further sample or, once all have `ended`, why to reject the run."""
        return None

    async def stopping(self, fault: Exception) -> None:
        """Before a fault, whoever found it, ends the run."""


@dataclass
class _Run:
    spec: EvalSpec | None = None
    watches: Sequence[Watch] = ()
    fault: Exception | None = None
    health: defaultdict[str, CallHealth] = field(default_factory=lambda: defaultdict(CallHealth))
    configs: dict[Model, GenerateConfig] = field(default_factory=dict)


# A context variable, as one Task object may be running for several models at once.
_run: ContextVar[_Run] = ContextVar("run")


def _current() -> _Run:
    return _run.get(None) or _Run()


def stop_run(fault: Exception) -> None:
    """Start no further sample, as each would meet the same fault."""
    run = _current()
    run.fault = run.fault or fault


def run_metadata() -> Mapping[str, JsonValue]:
    """Of the guarded run that is under way."""
    spec = _current().spec
    return (spec and spec.metadata) or {}


def run_config(model: Model) -> GenerateConfig:
    """A model's config merged with the run's. Merging is slow, so a guarded run does it once."""
    known = _current().configs
    if model not in known:
        known[model] = resolved_config(model)
    return known[model]


def call_health(model: str) -> CallHealth:
    """The current run's tally for a model; outside a guarded run, one that nobody reads."""
    return _current().health[model]


def note_served(model: str, served: Served) -> None:
    """Count a reply for the log's header, and stop a run in which another model takes over."""
    counts = call_health(model).served
    counts[served] += 1
    if served.model != (first := next(iter(counts))).model and not run_metadata().get(
        SAME_MODEL_KEY
    ):
        stop_run(
            UserError(
                f"The replies of {model} came from {first}, and then from {served}. If you know "
                f"that those are one model, add --metadata {SAME_MODEL_KEY}=true."
            )
        )


def follows_up() -> bool:
    """Whether this run answers an unreadable reply by asking for the final answer alone."""
    return run_metadata().get(FOLLOWS_UP_KEY) is not False


def require_roles(roles: Sequence[str]) -> None:
    """Refuse to go on without these roles, which Inspect would silently give to the subject."""
    if absent := [role for role in roles if role not in model_roles()]:
        flags = " ".join(f"--model-role {role}=PROVIDER/MODEL" for role in absent)
        raise UserError(f"This task needs a model as its {' and its '.join(absent)}. Add {flags}")


@dataclass(frozen=True)
class RunGuard:
    """Inspect's early-stopping hooks, the only ones that can end a run that tolerates errors."""

    roles: Sequence[str]
    check: Callable[[], None] | None = None
    """Called before the first call. Raises to refuse the run."""
    watches: Sequence[Callable[[], Watch]] = ()

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        require_roles(self.roles)
        _run.set(run := _Run(task, [make() for make in self.watches]))
        if self.check:
            self.check()
        for watch in run.watches:
            await watch.start(samples, epochs)
        return "selfknow"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        for watch in _current().watches:
            await watch.admit(str(id), epoch)
        await _raise_any_fault(ended=False)
        return None

    async def complete_sample(
        self, id: str | int, epoch: int, scores: dict[str, SampleScore]
    ) -> None:
        for watch in _current().watches:
            watch.note(str(id), epoch, scores)

    async def complete_task(self) -> dict[str, JsonValue]:
        await _raise_any_fault(ended=True)
        health = _current().health
        return {
            FAILED_CALLS_KEY: sum(each.failed for each in health.values()),
            SERVED_KEY: {
                model: [[*served, count] for served, count in each.served.items()]
                for model, each in health.items()
            },
        }


async def _raise_any_fault(*, ended: bool) -> None:
    """A known cause goes first: to the others, the samples that it ended only look cut short."""
    run = _current()
    watched = [watch.fault(ended=ended) for watch in run.watches]
    failing = [
        health.error(model)
        for model, health in run.health.items()
        if (health.mostly_failed if ended else health.hopeless)
    ]
    if fault := next(filter(None, [run.fault, *failing, *watched]), None):
        for watch in run.watches:
            await watch.stopping(fault)
        raise fault
