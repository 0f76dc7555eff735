"""Build the user's Inspect task, as `inspect eval` would."""

import inspect
import random
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from inspect_ai import Task

from inspect_tasks.own.modules import forget_outdated, imported_by, refuse_namesakes
from protocol.calling.inspect_internals import create_task, task_function, task_names
from protocol.errors import UserError, unknown_name
from protocol.user_files import read_text


def split_reference(reference: str) -> tuple[str, str]:
    """`file.py@name` as its two parts. The second is "" where there is none."""
    file, mark, name = reference.rpartition(".py@")
    return (f"{file}.py", name) if mark else (reference, "")


def task_file(reference: str, folder: Path) -> Path | None:
    """The file of a task, or None for a registered name."""
    file, _ = split_reference(reference)
    return folder / Path(file).expanduser() if file.endswith(".py") else None


def load_task(reference: str, arguments: Mapping[str, Any], folder: Path) -> Task:
    """The task `file.py`, `file.py@name` or `package/name`. Paths start at `folder`."""
    file = task_file(reference, folder)
    with running_users_code(reference, file), same_shuffles():
        name = task_name(file, split_reference(reference)[1]) if file else reference
        _check_arguments(name, arguments, file)
        with chdir(Path.cwd() if file else folder):
            task = create_task(name, arguments, file)
    if task.sample_source is not None:
        raise UserError(
            f"{reference} makes its samples as it runs, so they cannot be shown beforehand. Run "
            'it with `inspect eval`, and give log = "FILE.eval" in place of task.'
        )
    return task


def task_name(file: Path, chosen: str) -> str:
    """The `@task` that is meant, of those in a file."""
    if not file.is_file():
        raise UserError(f"{file} does not exist. Check the path.")
    read_text(file)  # which says what a file is, if it is no source
    names = task_names(file)
    if chosen and chosen not in names:
        raise unknown_name("task", chosen, names, where=str(file))
    if not names:
        raise UserError(f"{file} has no function marked @task. Name the file that has.")
    if not chosen and len(names) > 1:
        raise UserError(
            f"{file} has the tasks {', '.join(names)}. Choose one, as in {file.name}@{names[0]}."
        )
    return chosen or names[0]


@contextmanager
def running_users_code(reference: object, file: Path | None = None) -> Iterator[None]:
    try:
        if file and file.is_file():
            modules = imported_by(file.resolve())
            refuse_namesakes(modules)
            forget_outdated(modules)
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"Cannot load {reference}: {type(error).__name__}: {error}. Mend that, and check that "
            "it loads by itself."
        ) from error


@contextmanager
def same_shuffles() -> Iterator[None]:
    """Each channel builds the task anew, and must meet the samples that were measured."""
    state = random.getstate()
    random.seed(0)
    try:
        yield
    finally:
        random.setstate(state)


def _check_arguments(name: str, arguments: Mapping[str, Any], file: Path | None) -> None:
    """Inspect only warns of an argument that a task lacks, and runs without it."""
    function = task_function(name, file)
    if not callable(function):
        raise UserError(
            f"No task is registered as {name!r}. Give a file (my_eval.py), or the name of a task "
            "in an installed package (inspect_evals/writingbench)."
        )
    parameters = inspect.signature(function).parameters
    if all(each.kind is not each.VAR_KEYWORD for each in parameters.values()):
        for argument in arguments.keys() - parameters.keys():
            raise unknown_name("argument", argument, parameters, where=name)
