"""Evaluations and channels that a user's Python file defines."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from inspect_ai import Task
from inspect_ai._util.module import load_module
from inspect_ai._util.path import chdir_python

from inspect_tasks._catalog import Definitions, EvaluationEntry, collecting
from inspect_tasks._paths import user_path
from inspect_tasks.own.loading import running_users_code, split_reference
from protocol.errors import UserError, unknown_name
from protocol.user_files import read_text

T = TypeVar("T")


def python_evaluation(reference: str) -> EvaluationEntry:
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
    with running_users_code(path), collecting() as found, chdir_python(str(path.parent)):
        load_module(path)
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
