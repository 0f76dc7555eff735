"""Inspect's entry point, which every Inspect run loads. So it imports nothing more of ours.

A task, solver, scorer or metric of ours is imported when Inspect first looks for it by name.
That takes one private name of Inspect's, which `inspect_internals.py` checks with the rest.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

from inspect_ai._util import registry
from inspect_ai.model import ModelAPI, modelapi

from selfknow._shadowing import ROOT, give_way, share_names, users_folder

_KINDS = ("task", "solver", "scorer", "metric")
_HOMES = ("inspect_tasks", "solvers", "scorers")

_registered = registry._registry_get


@modelapi(name="local")
def local() -> type[ModelAPI]:
    share_names()
    provider: type[ModelAPI] = import_module("solvers.local").LocalAPI
    return provider


def _registered_or_ours(type: Any, name: str) -> object | None:
    return _registered(type, name) or _ours(type, name)


def _ours(kind: str, name: str) -> object | None:
    """By its name with or without its package: logs of an editable install have none."""
    place = Path(name.partition("@")[0])
    if kind == "task" and users_folder("selfknow", [str(place.parent)]):
        share_names()  # this module holds that one name
    # A task's file, as a checkout has it, stands for the task where there is no such file.
    package, _, function = name.removesuffix(".py").rpartition("/")
    is_users = place.exists() or (name.endswith(".py") and not package)
    if kind not in _KINDS or not function.isidentifier() or is_users:
        return None
    homes = [ROOT / home for home in _HOMES if package in ("", home)]
    definition = re.compile(rf"^@{kind}\b.*\ndef {function}\(", re.MULTILINE)
    for file in (file for home in homes for file in home.rglob("*.py")):
        if definition.search(file.read_text("utf-8")):
            share_names()
            module = import_module(".".join(file.relative_to(ROOT).with_suffix("").parts))
            return getattr(module, function, None)
    return None


give_way()
registry._registry_get = _registered_or_ours
