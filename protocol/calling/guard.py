"""Stop a run that cannot work: at once if a role is absent, early if calls keep failing."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass

from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec
from inspect_ai.model import GenerateConfig, Model, model_roles
from inspect_ai.scorer import SampleScore
from inspect_ai.util import EarlyStop
from pydantic import JsonValue

from protocol import providers
from protocol.calling.inspect_internals import resolved_config
from protocol.errors import UserError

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


# A context variable, as one Task object may be running for several models at once.
_run_health: ContextVar[defaultdict[str, CallHealth]] = ContextVar("run_health")
_run_configs: ContextVar[dict[Model, GenerateConfig]] = ContextVar("run_configs")
_run_spec: ContextVar[EvalSpec] = ContextVar("run_spec")


def run_spec() -> EvalSpec:
    """The header of the guarded run that is under way."""
    return _run_spec.get()


def run_config(model: Model) -> GenerateConfig:
    """A model's config merged with the run's. Merging is slow, so a guarded run does it once."""
    known = _run_configs.get({})
    if model not in known:
        known[model] = resolved_config(model)
    return known[model]


def call_health(model: str) -> CallHealth:
    """The current run's tally for a model; outside a guarded run, one that nobody reads."""
    health = _run_health.get(None)
    return CallHealth() if health is None else health[model]


def follows_up() -> bool:
    """Whether this run answers an unreadable reply by asking for the final answer alone."""
    spec = _run_spec.get(None)
    return spec is None or (spec.metadata or {}).get(FOLLOWS_UP_KEY) is not False


def require_roles(roles: Sequence[str]) -> None:
    """Refuse to go on without these roles, which Inspect would silently give to the subject."""
    if absent := [role for role in roles if role not in model_roles()]:
        flags = " ".join(f"--model-role {role}=PROVIDER/MODEL" for role in absent)
        raise UserError(f"This task needs a model as its {' and its '.join(absent)}. Add {flags}")


class RunGuard:
    """Inspect's early-stopping hooks, the only ones that can end a run that tolerates errors."""

    def __init__(self, roles: Sequence[str], check: Callable[[], None] | None = None) -> None:
        self.roles = roles
        self.check = check

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        require_roles(self.roles)
        _run_spec.set(task)
        if self.check:
            self.check()
        _run_health.set(defaultdict(CallHealth))
        _run_configs.set({})
        return "selfknow"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        for model, health in _run_health.get().items():
            if health.hopeless:
                raise health.error(model)
        return None

    async def complete_sample(
        self, id: str | int, epoch: int, scores: dict[str, SampleScore]
    ) -> None:
        return None

    async def complete_task(self) -> dict[str, JsonValue]:
        for model, health in _run_health.get().items():
            if health.mostly_failed:
                raise health.error(model)
        return {FAILED_CALLS_KEY: sum(health.failed for health in _run_health.get().values())}
