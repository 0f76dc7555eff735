"""Read the evaluations and channels that a user's TOML or Python file defines."""

import re
import sys
from collections.abc import Callable, Mapping
from contextlib import chdir
from dataclasses import dataclass
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from inspect_ai import Task

from inspect_tasks.kit.arguments import check_count, user_path
from inspect_tasks.kit.catalog import (
    Definitions,
    KnownEvaluation,
    add_evaluation,
    collecting,
    is_ours,
)
from inspect_tasks.kit.selection import Conditions, select
from inspect_tasks.own.loading import running_users_code, split_reference
from inspect_tasks.own.prompted import PromptSource
from inspect_tasks.own.spec import Spec, make_spec, read_spec
from inspect_tasks.own.wrapping import TaskSource
from protocol.errors import UserError, unknown_name
from protocol.user_files import read_text

if TYPE_CHECKING:
    from inspect_tasks.own.logged import LogSource

T = TypeVar("T")

_PYTHON_FILE = re.compile(r".*\.py(@[^/\\]+)?")


@dataclass(frozen=True)
class _Own:
    source: "TaskSource | LogSource | PromptSource"

    def measure(
        self,
        items: str = "hub",
        split: str = "all",
        conditions: Conditions = None,
        per_condition: int | None = None,
        runs: int | None = None,
    ) -> Task:
        if runs is not None:
            check_count("runs", runs)
        material = self.source.material
        evaluation = material.load(select(items, split, conditions, per_condition))
        return self.source.task(evaluation, runs or material.spec.runs)


def define_evaluation(name: str, **keys: Any) -> str:
    """Make an evaluation known by `name`, which is returned. `keys` are those of the file.

    `task` may also be a `Task`. Paths start at the working folder.
    """
    add_evaluation(_entry(make_spec({"name": name, **keys}), user_path(".")))
    return name


def evaluation_in_file(name: str) -> KnownEvaluation | None:
    if name.lower().endswith(".toml"):
        return file_entry(user_path(name))
    return python_evaluation(name) if _PYTHON_FILE.fullmatch(name) else None


def channel_in_file(name: str) -> Callable[..., Task] | None:
    return python_channel(name) if _PYTHON_FILE.fullmatch(name) else None


def file_entry(path: Path) -> KnownEvaluation:
    """The evaluation in a TOML file. Its task is built once, however many channels ask."""
    return _built(path, read_spec(path).model_dump_json(exclude_unset=True))


def forget_files() -> None:
    """Read evaluation files and their data afresh, as they may have been edited."""
    _built.cache_clear()


@lru_cache(maxsize=32)
def _built(path: Path, _content: str) -> KnownEvaluation:
    spec = read_spec(path)
    try:
        return _entry(spec, path.parent)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def _entry(spec: Spec, folder: Path) -> KnownEvaluation:
    if is_ours(spec.name):
        raise UserError(f"{spec.name!r} is one of selfknow's evaluations. Set another name.")
    if spec.prompts:
        table = PromptSource(spec, folder)
        return KnownEvaluation(spec.name, table.material.load, _Own(table).measure)
    # These need pandas, which no other task should wait for.
    from inspect_tasks.own.donors import DonorReader
    from inspect_tasks.own.logged import LogSource

    source = LogSource(spec, folder) if spec.log else TaskSource(spec, folder)
    logs = source if isinstance(source, LogSource) else None
    task = source.name if isinstance(source, TaskSource) else ""
    donors = DonorReader(source.material, source.marks, logs.runs.values() if logs else (), task)
    measure = _Own(source).measure
    return KnownEvaluation(spec.name, source.material.load, measure, logs, donors, source.foreseen)


def python_evaluation(reference: str) -> KnownEvaluation:
    """The evaluation of `file.py`, or `file.py@name`."""
    advice = f"If it holds an Inspect task, run: selfknow init {reference}"
    return _chosen(reference, "evaluation", _definitions(reference).evaluations, advice)


def python_channel(reference: str) -> Callable[..., Task]:
    """The channel of `file.py`, or `file.py@name`."""
    advice = "Call selfknow.define_channel in it."
    return _chosen(reference, "channel", _definitions(reference).channels, advice)


def forget_modules() -> None:
    _executed.cache_clear()


def _definitions(reference: str) -> Definitions:
    path = user_path(split_reference(reference)[0])
    return _executed(path, read_text(path))


@lru_cache(maxsize=32)
def _executed(path: Path, _content: str) -> Definitions:
    with running_users_code(path, path), collecting() as found, chdir(path.parent):
        module = ModuleType(path.as_posix())
        module.__file__ = str(path)
        sys.path.append(str(path.parent))  # as Inspect does for a task's file
        try:
            SourceFileLoader(module.__name__, module.__file__).exec_module(module)
        finally:
            sys.path.remove(str(path.parent))
    return found


def _chosen(reference: str, kind: str, defined: Mapping[str, T], advice: str) -> T:
    file, name = split_reference(reference)
    if not defined:
        raise UserError(f"{file} defines no {kind}. {advice}")
    if name and name not in defined:
        raise unknown_name(kind, name, defined, where=file)
    first, *others = defined
    if not name and others:
        raise UserError(f"{file} defines {', '.join(defined)}. Choose one, as in {file}@{first}.")
    return defined[name or first]
