"""Inspect's entry point, which registers our tasks, scorers and provider in every Inspect run."""

from importlib import import_module

from inspect_ai.model import ModelAPI, modelapi

from selfknow.namesakes import USED_BY_TASKS, advice, namesake

if module := namesake(USED_BY_TASKS):
    raise ImportError(advice(module))  # Inspect shows it as a warning, and runs without us

from inspect_tasks.kit.names import register_names


@modelapi(name="local")
def local() -> type[ModelAPI]:
    provider: type[ModelAPI] = import_module("selfknow.solvers.local").LocalAPI
    return provider


register_names()
