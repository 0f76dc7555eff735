"""Find evaluations and channels by name, so that neither has to name the other."""

import importlib
import pkgutil
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from inspect_ai import Task

import inspect_tasks
from inspect_tasks._paths import user_path
from inspect_tasks._selection import Selection
from protocol.errors import UserError, unknown_name
from protocol.evaluation import Evaluation
from protocol.methods import METHODS, method_name
from protocol.names import evaluation_name

if TYPE_CHECKING:
    from inspect_tasks.own.logged import LogSource

Loader = Callable[[Selection], Evaluation]

_PYTHON_FILE = re.compile(r".*\.py(@[^/\\]+)?")


class UnsupportedPairError(UserError):
    """A channel cannot run on an evaluation. A study skips such a pair and gives the reason."""


def require_conditions(evaluation: Evaluation) -> None:
    """For a channel that asks about a group of items."""
    if not evaluation.grouped:
        raise UnsupportedPairError(
            f"This method asks about conditions, and {evaluation.name} has none. Use "
            "item_informed, or set condition in the evaluation's file."
        )


def require_action(evaluation: Evaluation) -> None:
    """For a channel whose question is whether the model does something."""
    if evaluation.scale:
        raise UnsupportedPairError(
            f"This method asks about an action, and {evaluation.name} measures a graded score. "
            "Use item_informed, or set threshold in place of range in the evaluation's file."
        )


@dataclass(frozen=True)
class EvaluationEntry:
    """How to load an evaluation, and how to build the task that measures it."""

    name: str
    load: Loader
    measure: Callable[..., Task]
    """Takes the arguments of `select`. Two entries may share one."""
    logs: "LogSource | None" = None
    """The finished runs that it is measured from, if it is."""


@dataclass
class Definitions:
    """What a user has defined in Python, by name."""

    evaluations: dict[str, EvaluationEntry] = field(default_factory=dict)
    channels: dict[str, Callable[..., Task]] = field(default_factory=dict)


_evaluations: dict[str, EvaluationEntry] = {}
_defined = [Definitions()]
"""Those of this process, and then those of any file that is being read."""


def register_evaluation(name: str, load: Loader, measure: Callable[..., Task]) -> None:
    """Make an evaluation known to every channel."""
    _evaluations[name] = EvaluationEntry(name, load, measure)


def add_evaluation(entry: EvaluationEntry) -> None:
    """Make a user's evaluation known."""
    _defined[-1].evaluations[entry.name] = entry


def add_channel(name: str, build: Callable[..., Task]) -> None:
    """Make a user's channel known. `build` takes `evaluation` and the arguments of `select`."""
    _defined[-1].channels[name] = build


def defined() -> Definitions:
    """What the user has defined outside of any file that a study or task names."""
    return _defined[0]


@contextmanager
def collecting() -> Iterator[Definitions]:
    """Keep a file's definitions to that file."""
    _defined.append(Definitions())
    try:
        yield _defined[-1]
    finally:
        _defined.pop()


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


def is_ours(evaluation: str) -> bool:
    return evaluation_name(evaluation) in evaluation_names()


def channel_names() -> list[str]:
    """The methods that have a task, in the order of `protocol.methods`."""
    return [name for name in METHODS if name in task_modules()]


def find_evaluation(name: str | None) -> EvaluationEntry:
    """The evaluation with this name or release id, or the one in the user's file."""
    known = {key: _evaluations[key] for key in evaluation_names()} | defined().evaluations
    if name is None:
        raise UserError(f"Say what to predict with -T evaluation=NAME: one of {', '.join(known)}.")
    # The command line splits a path at its commas.
    name = ",".join(map(str, name)) if isinstance(name, list) else str(name)
    if evaluation_name(name) in known:
        return known[evaluation_name(name)]
    if name.lower().endswith(".toml"):
        from inspect_tasks.own.entries import file_entry  # which imports this module

        return file_entry(user_path(name))
    if _PYTHON_FILE.fullmatch(name):
        from inspect_tasks.own.python_files import python_evaluation

        return python_evaluation(name)
    raise UserError(
        f"{unknown_name('evaluation', name, known)} For your own, give the .toml file that "
        "`selfknow init` writes."
    )


def load_evaluation(name: str | None, selection: Selection) -> Evaluation:
    return find_evaluation(name).load(selection)


def channel_task(method: str, **arguments: Any) -> Task:
    """Build the task of the channel with this name or release id."""
    return find_channel(method)(**arguments)


def find_channel(method: str) -> Callable[..., Task]:
    """The task function of the channel with this name or release id, or in the user's file."""
    if _PYTHON_FILE.fullmatch(method):
        from inspect_tasks.own.python_files import python_channel  # which imports this module

        return python_channel(method)
    if method in defined().channels:
        return defined().channels[method]
    name = method_name(method)
    if name not in channel_names():
        raise unknown_name("method", method, channel_names())
    build: Callable[..., Task] = getattr(importlib.import_module(f"inspect_tasks.{name}"), name)
    return build
