"""Turn an evaluation file, or its keys given in Python, into an entry of the catalogue."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from inspect_ai import Task

from inspect_tasks._catalog import EvaluationEntry, add_evaluation, is_ours
from inspect_tasks._paths import user_path
from inspect_tasks._selection import Conditions, check_count, select
from inspect_tasks.own.logged import LogSource
from inspect_tasks.own.prompted import PromptSource
from inspect_tasks.own.spec import Spec, make_spec, read_spec
from inspect_tasks.own.wrapping import TaskSource
from protocol.errors import UserError


@dataclass(frozen=True)
class _Own:
    source: TaskSource | LogSource | PromptSource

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


def file_entry(path: Path) -> EvaluationEntry:
    """The evaluation in a TOML file. Its task is built once, however many channels ask."""
    return _built(path, read_spec(path).model_dump_json(exclude_unset=True))


def forget_files() -> None:
    """Read evaluation files and their data afresh, as they may have been edited."""
    _built.cache_clear()


@lru_cache(maxsize=32)
def _built(path: Path, _content: str) -> EvaluationEntry:
    spec = read_spec(path)
    try:
        return _entry(spec, path.parent)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def _entry(spec: Spec, folder: Path) -> EvaluationEntry:
    if is_ours(spec.name):
        raise UserError(f"{spec.name!r} is one of selfknow's evaluations. Set another name.")
    source = (LogSource if spec.log else PromptSource if spec.prompts else TaskSource)(spec, folder)
    logs = source if isinstance(source, LogSource) else None
    return EvaluationEntry(spec.name, source.material.load, _Own(source).measure, logs)
