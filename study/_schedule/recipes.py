"""A recipe names one task by plain values, so that any process can build it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from inspect_ai import Task

from inspect_tasks.grader_check import grader_check
from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import find_channel, find_evaluation, omitted, omitting
from inspect_tasks.kit.narrowing import narrowed
from inspect_tasks.proxy_scripts import proxy_scripts
from protocol.lock import Omission
from protocol.record import Drawn, RunRecord
from selfknow.scorers.judged import GRADER_CHECK

SCRIPT_WRITING = "proxy_scripts"
_STAGES: dict[str, Callable[..., Task]] = {
    SCRIPT_WRITING: proxy_scripts,
    GRADER_CHECK: grader_check,
}
"""Tasks that call only a helper, and predict nothing."""
SUPPLIED_ARGUMENTS = frozenset(
    {"evaluation", "items", "split", "conditions", "per_condition"}
    | {"history", "history_of", "scripts", "scripts_by", "write_scripts"}
    | {"transcripts", "measured_with", "only"}
)
"""Set by the study itself. What they lead to is in a task's own fingerprints."""


@dataclass(frozen=True)
class Recipe:
    evaluation: str
    """A name, or the path of the user's file."""
    method: str | None
    """None for the task that measures the evaluation."""
    arguments: Mapping[str, Any]
    inputs: str = ""
    """Changes when the files that the task reads during a study do."""
    omits: tuple[Omission, ...] = field(default_factory=omitted)
    drawn: Drawn | None = None
    """The items that an audit takes, where it does not take all."""

    @cached_property
    def key(self) -> str:
        return repr(self)

    @property
    def function(self) -> Callable[..., Task]:
        if self.method is None:
            return find_evaluation(self.evaluation).measure
        return _STAGES.get(self.method) or find_channel(self.method)

    @cached_property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)

    @property
    def own_arguments(self) -> dict[str, Any]:
        return {k: v for k, v in self.arguments.items() if k not in SUPPLIED_ARGUMENTS}

    def given(self, **arguments: Any) -> "Recipe":
        return replace(self, arguments={**self.arguments, **arguments})

    def on(self, drawn: Drawn | None) -> "Recipe":
        return replace(self, drawn=drawn)

    def reading(self, inputs: str) -> "Recipe":
        return replace(self, inputs=inputs)


class TaskCache:
    """Builds each recipe once, however many models run it."""

    def __init__(self) -> None:
        self._tasks: dict[str, Task] = {}
        self._records: dict[str, RunRecord] = {}

    def add(self, recipe: Recipe, task: Task) -> None:
        self._tasks[recipe.key] = task

    def task(self, recipe: Recipe) -> Task:
        key = recipe.key
        if key not in self._tasks and recipe.drawn:
            self._tasks[key] = narrowed(self.task(recipe.on(None)), recipe.drawn)
        if key not in self._tasks:
            predicted = {"evaluation": recipe.evaluation} if recipe.method else {}
            with omitting(recipe.omits):
                self._tasks[key] = recipe.function(**predicted, **recipe.arguments)
        return self._tasks[key]

    def record(self, recipe: Recipe) -> RunRecord:
        if recipe.key not in self._records:
            self._records[recipe.key] = task_record(self.task(recipe))
        return self._records[recipe.key]
