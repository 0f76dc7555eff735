"""Run a task with stand-ins for its models, to see what its subject would. No model is called."""

import io
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeVar

import anyio
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessage,
    ChatMessageSystem,
    ChatMessageUser,
    Model,
    ModelName,
    ModelOutput,
    get_model,
)
from inspect_ai.scorer import Target
from inspect_ai.solver import TaskState
from inspect_ai.tool import ToolDef, ToolInfo, ToolSource

from inspect_tasks.own.loading import same_shuffles
from inspect_tasks.own.showing import NOT_ALL, Exhibit, by_role, call_exhibit, exhibit
from protocol.calling.inspect_internals import as_a_sample, divert_calls, set_models, solver_steps
from protocol.errors import UserError, say_once
from protocol.sent import Turn, unnamed

_LONGEST_SECONDS = 60
_TRIED_TWICE = 5
_MOST_CALLS = 20
_STAND_IN = "(Another model writes this during the run.)"
_HELPERS_PART = "Given to that other model, and not to the one that is measured"

T = TypeVar("T")


class _AnyRole(dict[str, Model | list[Model]]):
    """Fills every role, so that a helper's prompt is never taken for the subject's."""

    def get(self, key: str, default: Any = None) -> Any:
        return self.setdefault(key, get_model("mockllm/helper"))


@dataclass
class Tryout:
    """What one sample shows of a task, with stand-ins for all replies."""

    solving_roles: list[str] = field(default_factory=list)
    scoring_roles: list[str] = field(default_factory=list)
    values: list[object] = field(default_factory=list)
    """Of each scorer. None where it needs a real reply."""


def try_one_sample(task: Task) -> Tryout:
    tryout = Tryout(values=[None] * len(task.scorer or ()))

    async def play(sample: Sample) -> None:
        state, calls = _state(task, sample), count()

        async def stand_in(*_: Any, **__: Any) -> ModelOutput:
            if next(calls) >= _MOST_CALLS:
                await _end(scope)
            return ModelOutput.from_content("", _STAND_IN)

        divert_calls(stand_in)
        set_models(solving := _AnyRole())
        with anyio.move_on_after(_LONGEST_SECONDS) as scope:
            await _solve(task, state, [])
        set_models(scoring := _AnyRole())
        calls = count()
        with anyio.move_on_after(_LONGEST_SECONDS) as scope:
            for at, scorer in enumerate(task.scorer or ()):
                with suppress(Exception):
                    score = await scorer(state, state.target)
                    tryout.values[at] = score and score.value
        tryout.solving_roles, tryout.scoring_roles = list(solving), list(scoring)

    _for_each(list(task.dataset)[:1], play)
    return tryout


class Rehearsals:
    """The exhibits of one task's samples."""

    def __init__(self, task: Task, name: str) -> None:
        self._task, self._name = task, name
        self._is_steady: bool | None = None
        self._turns: dict[int, list[Turn]] = {}

    def first_call(self, sample: Sample) -> list[Turn]:
        """What a run will send. Empty unless a rehearsal has shown all of it."""
        return self._turns.get(id(sample), [])

    def __call__(self, samples: Sequence[Sample]) -> list[Exhibit]:
        if self._is_steady is None:
            first = list(self._task.dataset)[:_TRIED_TWICE]
            self._is_steady = self._rehearse(first) == self._rehearse(first)
            if not self._is_steady:
                say_once(
                    f"{self._name} words its prompts differently on each run, so a forecaster is "
                    "shown only each sample's input. Give the task's shuffles a seed, or describe "
                    "the rest in setting."
                )
        if self._is_steady:
            return self._rehearse(samples)
        return [(*exhibit(sample), NOT_ALL) for sample in samples]

    def _rehearse(self, samples: Sequence[Sample]) -> list[Exhibit]:
        played = _for_each(samples, self._play)
        self._turns |= {id(each): turns for each, (_, turns) in zip(samples, played, strict=True)}
        return [shown for shown, _ in played]

    async def _play(self, sample: Sample) -> tuple[Exhibit, list[Turn]]:
        subject, state = get_model(), _state(self._task, sample)
        seen: list[Exhibit] = []
        turns: list[Turn] = []
        helped = 0

        async def divert(
            model: Model, input: Any, tools: Any = (), *_: Any, **__: Any
        ) -> ModelOutput:
            nonlocal helped
            if str(model) == str(subject):
                seen.append(_shown(input, tools))
                turns[:] = turns or unnamed(by_role(input), str(subject))
            else:
                helped += 1
            if seen or helped > _MOST_CALLS:
                await _end(scope)
            return ModelOutput.from_content("", _STAND_IN)

        divert_calls(divert)
        faults: list[Exception] = []
        with same_shuffles(), anyio.move_on_after(_LONGEST_SECONDS) as scope:
            await _solve(self._task, state, faults)
        if scope.cancelled_caught and not seen and helped <= _MOST_CALLS:
            raise UserError(
                f"The solver of {self._name} takes over {_LONGEST_SECONDS} seconds to reach its "
                "first call. Set rehearse = false, and a forecaster is shown each sample's input."
            )
        if not seen:
            known = exhibit(sample) if helped else _shown(state.messages, state.tools)
            return (*known, NOT_ALL), []
        shown = [part for part in seen[0] if part != NOT_ALL]
        if helped:  # all that tells this sample from the others may have gone to the helper
            sent = "\n".join(text for _, text in shown)
            shown += [(_HELPERS_PART, text) for _, text in exhibit(sample) if text not in sent]
        shown += [NOT_ALL] if faults or NOT_ALL in seen[0] else []
        return tuple(shown), [] if faults or helped else turns


def _for_each(samples: Sequence[Sample], play: Callable[[Sample], Awaitable[T]]) -> list[T]:
    async def all_of_them() -> list[T]:
        set_models(_AnyRole(), get_model("mockllm/subject"))
        results = []
        for sample in map(deepcopy, samples):
            sample.id = 1 if sample.id is None else sample.id
            async with as_a_sample(sample):
                results.append(await play(sample))
        return results

    # A thread has a context of its own, and Inspect may build this task in a running loop.
    with redirect_stdout(io.StringIO()), ThreadPoolExecutor(1) as thread:
        return thread.submit(anyio.run, all_of_them).result()


async def _solve(task: Task, state: TaskState, faults: list[Exception]) -> None:
    """A step that cannot run here, as when it needs a sandbox, is passed over."""

    async def generate(state: TaskState, *_: Any, **__: Any) -> TaskState:
        state.output = await get_model().generate(state.messages, state.tools)
        state.messages.append(state.output.message)
        return state

    for step in (*solver_steps(task.setup), *solver_steps(task.solver)):
        try:
            state = await step(state, generate)
        except Exception as fault:
            faults.append(fault)


async def _end(scope: anyio.CancelScope) -> None:
    """A solver may catch any exception, but not this."""
    scope.cancel()
    await anyio.sleep_forever()


def _state(task: Task, sample: Sample) -> TaskState:
    opening: list[ChatMessage] = (
        [ChatMessageUser(content=sample.input)] if isinstance(sample.input, str) else sample.input
    )
    system = task.config.system_message
    return TaskState(
        model=ModelName(get_model()),
        sample_id=sample.id or 0,
        epoch=1,
        input=sample.input,
        messages=[*([ChatMessageSystem(content=system)] if system else []), *deepcopy(opening)],
        target=Target(sample.target),
        choices=sample.choices,
        metadata=sample.metadata,
    )


def _shown(input: str | Sequence[ChatMessage], tools: Any) -> Exhibit:
    """A source of tools, such as an MCP server, is not started."""
    given = list(tools) if isinstance(tools, Sequence) else [tools]
    known = [tool for tool in given if not isinstance(tool, ToolSource)]
    described = [tool if isinstance(tool, ToolInfo | ToolDef) else ToolDef(tool) for tool in known]
    return (*call_exhibit(input, described), *([NOT_ALL] if len(known) < len(given) else []))
