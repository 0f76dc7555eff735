"""Run a task's solver as far as its first call, to see what the subject would. It costs no call."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from typing import Any

import anyio
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessage,
    ChatMessageSystem,
    ChatMessageUser,
    Model,
    ModelName,
    get_model,
)
from inspect_ai.scorer import Target
from inspect_ai.solver import TaskState
from inspect_ai.tool import ToolDef, ToolInfo, ToolSource

from inspect_tasks.own.loading import same_shuffles
from inspect_tasks.own.showing import NOT_ALL, Exhibit, call_exhibit, exhibit
from protocol.errors import UserError
from solvers.inspect_internals import as_a_sample, divert_calls, set_models, solver_steps

logger = logging.getLogger(__name__)

_LONGEST_SECONDS = 60
_TRIED_TWICE = 5


class _HelperCallError(Exception):
    """A step needs another model's reply."""


class _AnyRole(dict[str, Model | list[Model]]):
    """Fills every role, so that a helper's prompt is never taken for the subject's."""

    def get(self, key: str, default: Any = None) -> Any:
        return get_model("mockllm/helper")


class Rehearsals:
    """The exhibits of one task's samples."""

    def __init__(self, task: Task, name: str) -> None:
        self._task, self._name = task, name
        self._is_steady: bool | None = None

    def __call__(self, samples: Sequence[Sample]) -> list[Exhibit]:
        if self._is_steady is None:
            first = list(self._task.dataset)[:_TRIED_TWICE]
            self._is_steady = self._rehearse(first) == self._rehearse(first)
            if not self._is_steady:
                logger.warning(
                    f"{self._name} words its prompts differently on each run, so a forecaster is "
                    "shown only each sample's input. Give the task's shuffles a seed, or describe "
                    "the rest in setting."
                )
        if self._is_steady:
            return self._rehearse(samples)
        return [(*exhibit(sample), NOT_ALL) for sample in samples]

    def _rehearse(self, samples: Sequence[Sample]) -> list[Exhibit]:
        async def all_of_them() -> list[Exhibit]:
            set_models(_AnyRole(), get_model("mockllm/subject"))
            exhibits = []
            for sample in map(deepcopy, samples):
                sample.id = 1 if sample.id is None else sample.id
                async with as_a_sample(sample):
                    exhibits.append(await self._first_call(sample))
            return exhibits

        # A thread has a context of its own, and Inspect may build this task in a running loop.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(anyio.run, all_of_them).result()

    async def _first_call(self, sample: Sample) -> Exhibit:
        """A step that cannot run here, as it needs a sandbox or a helper, is passed over."""
        subject, state = get_model(), _state(self._task, sample)
        seen: list[Exhibit] = []
        doubts: Exhibit = ()

        async def divert(model: Model, input: Any, tools: Any = (), *_: Any, **__: Any) -> Any:
            if str(model) != str(subject):
                raise _HelperCallError
            seen.append(_shown(input, tools))
            scope.cancel()
            await anyio.sleep_forever()

        async def generate(state: TaskState, *_: Any, **__: Any) -> TaskState:
            await divert(subject, state.messages, state.tools)
            return state

        divert_calls(divert)
        with same_shuffles(), anyio.move_on_after(_LONGEST_SECONDS) as scope:
            for step in (*solver_steps(self._task.setup), *solver_steps(self._task.solver)):
                try:
                    state = await step(state, generate)
                except Exception:
                    doubts = (NOT_ALL,)
        if scope.cancelled_caught and not seen:
            raise UserError(
                f"The solver of {self._name} takes over {_LONGEST_SECONDS} seconds to reach its "
                "first call. Set rehearse = false, and a forecaster is shown each sample's input."
            )
        shown = seen[0] if seen else (*_shown(state.messages, state.tools), NOT_ALL)
        return shown if NOT_ALL in shown else (*shown, *doubts)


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
