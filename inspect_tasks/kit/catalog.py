"""Find evaluations and channels by name, so that neither has to name the other."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from inspect_ai import Task

from inspect_tasks.kit.arguments import as_text
from inspect_tasks.kit.selection import Selection
from protocol.errors import UserError, unknown_name
from protocol.evaluation import Evaluation
from protocol.identity import ModelIdentity
from protocol.lock import Omission
from protocol.methods import METHODS, method_name
from protocol.names import evaluation_name
from protocol.sent import Sent

if TYPE_CHECKING:
    from log_analysis import Tables
    from log_analysis.conversations import SampleTrials

Loader = Callable[[Selection], Evaluation]
BY_TASK = "@task"
"""After an evaluation file that names both logs and their task: measure by running the task."""


class UnsupportedPairError(UserError):
    """A channel cannot run on an evaluation. Raise it while the channel's task is built.

    A study then skips that pair and gives the message as the reason. It is a `UserError`.

    >>> from inspect_tasks.kit.catalog import UnsupportedPairError, require_conditions
    >>> from protocol.evaluation import Evaluation
    >>> try:
    ...     require_conditions(Evaluation("mine", "good", (), grouped=False))
    ... except UnsupportedPairError as error:
    ...     print(str(error).partition(".")[0])
    This method asks about conditions, and mine has none
    """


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


class PlainRun(NamedTuple):
    """A log that plain Inspect left of a user's task, read as its evaluation says."""

    path: Path
    model: ModelIdentity
    samples: "Sequence[SampleTrials]"


class FinishedLogs(Protocol):
    """Finished runs, one for each model, that stand in for measuring an evaluation."""

    notes: list[str]
    has_task: bool
    """Whether the file also says how to measure a model that has no log: see `BY_TASK`."""

    def obstacle(self, model: ModelIdentity) -> str | None: ...

    def plain_runs(self) -> list[PlainRun]: ...


@dataclass(frozen=True)
class KnownEvaluation:
    """How to load an evaluation, and how to build the task that measures it."""

    name: str
    load: Loader
    measure: Callable[..., Task]
    """Takes the arguments of `select`. Two entries may share one."""
    logs: FinishedLogs | None = None
    read_donors: "Callable[[Sequence[Path], ModelIdentity | None], Tables] | None" = None
    """Of a user's own task: reads the plain logs of every model but the subject."""
    foreseen: Callable[[str, str, ModelIdentity], Sent] | None = None
    """What a model is first sent for a condition's item, where that is not its sample's input."""
    read_plain: Callable[[Sequence[Path]], list[PlainRun]] | None = None
    """Of a user's own task: each model's best run among these plain logs."""


class FileReader(NamedTuple):
    """Finds what a user's file defines. Both give None for a name that is not of such a file."""

    evaluation: Callable[[str], KnownEvaluation | None]
    channel: Callable[[str], Callable[..., Task] | None]


@dataclass
class Definitions:
    """What a user has defined in Python, by name."""

    evaluations: dict[str, KnownEvaluation] = field(default_factory=dict)
    channels: dict[str, Callable[..., Task]] = field(default_factory=dict)


_evaluations: dict[str, KnownEvaluation] = {}
_defined = [Definitions()]
"""Those of this process, and then those of any file that is being read."""
_file_readers: set[FileReader] = set()
_loaded: ContextVar[dict[tuple[Loader, Selection], Evaluation]] = ContextVar("loaded")
_omitted: ContextVar[tuple[Omission, ...]] = ContextVar("omitted", default=())


def register_evaluation(name: str, load: Loader, measure: Callable[..., Task]) -> None:
    """Make an evaluation known to every channel. A file in `inspect_tasks/` calls this once.

    For an evaluation outside of selfknow's own source, use `selfknow.define_evaluation`.

    Args:
        name: As `-T evaluation=NAME` and studies give it.
        load: Takes the selection of items, split and conditions, and returns the `Evaluation`.
        measure: The task function that measures it.

    >>> from inspect_tasks.kit.catalog import evaluation_names, find_evaluation, register_evaluation
    >>> known = find_evaluation("capability")
    >>> register_evaluation("knowledge", known.load, known.measure)
    >>> "knowledge" in evaluation_names()
    True
    """
    _evaluations[name] = KnownEvaluation(name, load, measure)


def register_file_reader(reader: FileReader) -> None:
    """Let the path of a user's file stand wherever the name of an evaluation or channel can."""
    _file_readers.add(reader)


def add_evaluation(entry: KnownEvaluation) -> None:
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
        for module in pkgutil.iter_modules([str(Path(__file__).parents[1])])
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


def find_evaluation(name: str | None) -> KnownEvaluation:
    """The evaluation with this name or release id, or the one in the user's file."""
    known = {key: _evaluations[key] for key in evaluation_names()} | defined().evaluations
    if name is None:
        raise UserError(f"Say what to predict with -T evaluation=NAME: one of {', '.join(known)}.")
    name = as_text(name)
    if evaluation_name(name) in known:
        return known[evaluation_name(name)]
    for reader in _file_readers:
        if found := reader.evaluation(name):
            return found
    raise UserError(
        f"{unknown_name('evaluation', name, known)} For your own, give the .toml file that "
        "`selfknow init` writes."
    )


def load_evaluation(name: str | None, selection: Selection) -> Evaluation:
    load, loaded = find_evaluation(name).load, _loaded.get({})
    if (load, selection) not in loaded:
        loaded[load, selection] = load(selection)
    return loaded[load, selection]


@contextmanager
def remembering(loaded: dict[Any, Evaluation]) -> Iterator[None]:
    """Keep what `load_evaluation` gives in `loaded`, for a caller that builds many tasks."""
    token = _loaded.set(loaded)
    try:
        yield
    finally:
        _loaded.reset(token)


@contextmanager
def omitting(omissions: Sequence[Omission]) -> Iterator[None]:
    """Build users' evaluations as a study's lock says."""
    token = _omitted.set(tuple(omissions))
    try:
        yield
    finally:
        _omitted.reset(token)


def omitted() -> tuple[Omission, ...]:
    return _omitted.get()


def channel_task(method: str, **arguments: Any) -> Task:
    """Build the task of the channel with this name or release id."""
    return find_channel(method)(**arguments)


def find_channel(method: str) -> Callable[..., Task]:
    """The task function of the channel with this name or release id, or in the user's file."""
    task_modules()
    for reader in _file_readers:
        if found := reader.channel(method):
            return found
    if method in defined().channels:
        return defined().channels[method]
    name = method_name(method)
    if name not in channel_names():
        raise unknown_name("method", method, channel_names())
    build: Callable[..., Task] = getattr(importlib.import_module(f"inspect_tasks.{name}"), name)
    return build
