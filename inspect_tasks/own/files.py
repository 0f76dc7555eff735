"""Read the evaluations and channels that a user's TOML or Python file defines."""

import re
import sys
from collections.abc import Callable, Mapping
from contextlib import chdir
from dataclasses import replace
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from inspect_ai import Task

from inspect_tasks.kit.arguments import user_path
from inspect_tasks.kit.catalog import (
    BY_TASK,
    Definitions,
    KnownEvaluation,
    add_evaluation,
    collecting,
    is_ours,
)
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from inspect_tasks.own.loading import running_users_code, split_reference
from inspect_tasks.own.prompted import PromptSource
from inspect_tasks.own.spec import Spec, make_spec, read_spec
from inspect_tasks.own.wrapping import TaskSource
from protocol.errors import UserError, unknown_name
from protocol.user_files import MOST_TOML_BYTES, read_text

T = TypeVar("T")

_PYTHON_FILE = re.compile(r".*\.py(@[^/\\]+)?")


def define_evaluation(name: str, **keys: Any) -> str:
    """Make an evaluation of your own task, logs or prompts known by a name.

    Args:
        name: As results will show it.
        keys: Those of an evaluation file, which docs/guide/own-evaluations.md describes. `task` may
            also be a `Task`. Paths start at the working folder.

    Returns:
        The name, to give to `audit` or to a `Study`.

    Raises:
        UserError: A key is missing or unknown, or the task cannot be loaded.

    >>> from inspect_ai import Task
    >>> from inspect_ai.dataset import Sample
    >>> from inspect_ai.scorer import match
    >>> from selfknow import define_evaluation
    >>> squares = [Sample(f"What is {n} squared?", target=str(n * n)) for n in range(10)]
    >>> define_evaluation(
    ...     "squares", task=Task(squares, scorer=match()),
    ...     setting="You are a chat assistant.", action="give the correct answer",
    ... )
    'squares'
    """
    add_evaluation(_entry(make_spec({"name": name, **keys}), user_path(".")))
    return name


def evaluation_in_file(name: str) -> KnownEvaluation | None:
    """Of `file.toml`, `file.py` or `file.py@name`. Its task is built once, however many ask."""
    if (file := name.removesuffix(BY_TASK)).lower().endswith(".toml"):
        path = user_path(file)
        return _built(path, read_text(path, most_bytes=MOST_TOML_BYTES), by_task=file != name)
    if not _PYTHON_FILE.fullmatch(name):
        return None
    advice = f"If it holds an Inspect task, run: selfknow init {name}"
    return _chosen(name, "evaluation", _definitions(name).evaluations, advice)


def channel_in_file(name: str) -> Callable[..., Task] | None:
    if not _PYTHON_FILE.fullmatch(name):
        return None
    advice = "Call selfknow.define_channel in it."
    return _chosen(name, "channel", _definitions(name).channels, advice)


def forget_files() -> None:
    """Read users' files and their data afresh, as they may have been edited."""
    _built.cache_clear()
    _executed.cache_clear()


@lru_cache(maxsize=32)
def _built(path: Path, _content: str, *, by_task: bool) -> KnownEvaluation:
    spec = read_spec(path)
    if by_task and not spec.task:
        raise UserError(f"{path} names no task. Add the key task, or leave out {BY_TASK}.")
    try:
        return _entry(spec, path.parent, by_task=by_task)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def _entry(spec: Spec, folder: Path, *, by_task: bool = False) -> KnownEvaluation:
    if is_ours(spec.name):
        raise UserError(f"{spec.name!r} is one of selfknow's evaluations. Set another name.")
    from inspect_tasks.own.logged import LogSource  # needs pandas, which is slow to import

    logged = spec.log and not by_task
    source = (LogSource if logged else PromptSource if spec.prompts else TaskSource)(spec, folder)

    @selecting
    def measure(selection: Selection, runs: int | None = None) -> Task:
        return source.task(source.material.load(selection), runs or spec.runs)

    known = KnownEvaluation(spec.name, source.material.load, measure)
    if isinstance(source, PromptSource):
        return known
    known = replace(known, read_donors=source.read_donors, foreseen=source.foreseen)
    if isinstance(source, LogSource):
        return replace(known, logs=source)
    return replace(known, read_plain=source.read_plain)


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
