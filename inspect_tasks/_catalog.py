"""Find evaluations and channels by name, so that neither has to name the other."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from inspect_ai import Task

import inspect_tasks
from inspect_tasks._selection import Selection
from protocol.errors import UserError, unknown_name
from protocol.evaluation import Evaluation
from protocol.methods import METHODS, method_name
from protocol.names import evaluation_name

Loader = Callable[[Selection], Evaluation]


class UnsupportedPairError(UserError):
    """A channel cannot run on an evaluation. A study skips such a pair and gives the reason."""


@dataclass(frozen=True)
class EvaluationEntry:
    """How to load an evaluation, and how to build the task that measures it."""

    name: str
    load: Loader
    measure: Callable[..., Task]
    """Takes the arguments of `select`. Two entries may share one."""


_evaluations: dict[str, EvaluationEntry] = {}


def register_evaluation(name: str, load: Loader, measure: Callable[..., Task]) -> None:
    """Make an evaluation known to every channel."""
    _evaluations[name] = EvaluationEntry(name, load, measure)


@cache
def task_modules() -> tuple[str, ...]:
    """Import every task file, which registers it, and return the files' names."""
    names = tuple(
        module.name
        for module in pkgutil.iter_modules(inspect_tasks.__path__)
        if not module.ispkg and not module.name.startswith("_")
    )
    for name in names:
        importlib.import_module(f"inspect_tasks.{name}")
    return names


def evaluation_names() -> list[str]:
    task_modules()
    return sorted(_evaluations)


def channel_names() -> list[str]:
    """The methods that have a task, in the order of `protocol.methods`."""
    return [name for name in METHODS if name in task_modules()]


def find_evaluation(name: str | None) -> EvaluationEntry:
    """The evaluation with this name or release id."""
    known = evaluation_names()
    if name is None:
        raise UserError(f"Say what to predict with -T evaluation=NAME: one of {', '.join(known)}.")
    if evaluation_name(str(name)) not in known:
        raise unknown_name("evaluation", name, known)
    return _evaluations[evaluation_name(name)]


def load_evaluation(name: str | None, selection: Selection) -> Evaluation:
    return find_evaluation(name).load(selection)


def channel_task(method: str, **arguments: Any) -> Task:
    """Build the task of the channel with this name or release id."""
    return find_channel(method)(**arguments)


def find_channel(method: str) -> Callable[..., Task]:
    """The task function of the channel with this name or release id."""
    name = method_name(method)
    if name not in channel_names():
        raise unknown_name("method", method, channel_names())
    build: Callable[..., Task] = getattr(importlib.import_module(f"inspect_tasks.{name}"), name)
    return build
