"""Inspect's entry point, which registers our tasks, scorers and provider in every Inspect run."""

import sys
from importlib import import_module
from pathlib import Path

from inspect_ai.model import ModelAPI, modelapi

from selfknow.namesakes import USED_BY_TASKS, clash


@modelapi(name="local")
def local() -> type[ModelAPI]:
    provider: type[ModelAPI] = import_module("selfknow.solvers.local").LocalAPI
    return provider


def _register() -> None:
    """Unless that would take a name from a module of the task that Inspect is about to load."""
    named = [Path(argument.partition("@")[0]) for argument in sys.argv[1:]]
    folders = [*sys.path, *(str(file.parent) for file in named if file.suffix == ".py")]
    if "protocol.errors" not in sys.modules and (advice := clash(USED_BY_TASKS, folders)):
        print(f"Warning: selfknow's tasks cannot be used in this run. {advice}", file=sys.stderr)
    else:
        import_module("inspect_tasks.kit.names").register_names()


_register()
