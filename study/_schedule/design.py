"""Which tasks a study file asks for, before any model comes into it."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from inspect_tasks.kit.catalog import (
    KnownEvaluation,
    channel_names,
    defined,
    find_evaluation,
    load_evaluation,
)
from inspect_tasks.kit.selection import select
from inspect_tasks.sources.locate import STARTER
from inspect_tasks.sources.named_pools import picking_pool
from protocol.errors import UserError, unknown_name
from protocol.evaluation import Evaluation
from protocol.methods import DEFAULT_SETTING, METHODS, method_name, setting_arguments
from protocol.names import evaluation_name
from study._schedule.recipes import SUPPLIED_ARGUMENTS, Recipe
from study.config import DEFAULT, Study

T = TypeVar("T")

DERIVED_METHODS = tuple(name for name, method in METHODS.items() if method.derived)


@dataclass(frozen=True)
class Part:
    """One evaluation's share of a study. Its recipes still lack a split."""

    evaluation: Evaluation
    measurement: Recipe
    predictions: tuple[Recipe, ...]
    """One for each setting of each method, in the order of its grid."""

    @property
    def splits(self) -> set[str]:
        return {condition.placement.split for condition in self.evaluation.conditions}


def design(study: Study) -> list[Part]:
    """Check every name in a study, and load its data."""
    names = [each.name for each in _evaluations(study).values()]
    methods = list(dict.fromkeys(map(method_name, study.methods)))
    methods = [method for method in methods if method not in DERIVED_METHODS]
    _check_methods(study, methods)
    _check_table_keys(study, [*study.evaluations, *names], methods)
    return [_part(study, measurement, methods) for measurement in measurements(study)]


def measurements(study: Study) -> list[Recipe]:
    """The task that measures each evaluation. No data is loaded."""
    found = _evaluations(study)
    return [_measurement(study, given, _measured_with(given, found)) for given in found]


def _evaluations(study: Study) -> dict[str, KnownEvaluation]:
    found = {given: find_evaluation(_located(study, given)) for given in study.evaluations}
    names = [evaluation.name for evaluation in found.values()]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(f"evaluations lists {repeated[0]} twice. Remove or rename one.")
    return found


def _measured_with(given: str, found: Mapping[str, KnownEvaluation]) -> list[str]:
    """Its names, and those of any evaluation that the same run measures."""
    together = [each for each in found if found[each].measure == found[given].measure]
    return [name for each in (given, *together) for name in (each, found[each].name)]


def _measurement(study: Study, given: str, names: Collection[str]) -> Recipe:
    items = _choose(study.items, names) or "hub"
    selection = {
        "items": items if items in ("hub", STARTER) or picking_pool(items) else study.locate(items),
        "conditions": _choose(study.conditions, names),
        "per_condition": _choose(study.per_condition, names),
    }
    chosen = {key: value for key, value in selection.items() if value is not None}
    return _with_arguments(study, Recipe(_located(study, given), None, chosen), names)


def _part(study: Study, measurement: Recipe, methods: Iterable[str]) -> Part:
    reference = measurement.evaluation
    chosen = {k: v for k, v in measurement.arguments.items() if k in SUPPLIED_ARGUMENTS}
    predictions = [
        recipe
        for method in methods
        for recipe in _settings(study, Recipe(reference, _located(study, method), chosen), method)
    ]
    predictions = [
        x.given(measured_with=measurement.own_arguments) if "measured_with" in x.parameters else x
        for x in predictions
    ]
    return Part(load_evaluation(reference, select(**chosen)), measurement, tuple(predictions))


def _settings(study: Study, bare: Recipe, method: str) -> Iterator[Recipe]:
    recipe = _with_arguments(study, bare, [method])
    listed = _listed(study.settings, [method])
    tuned = study.tune and method in METHODS
    for label in listed or (METHODS[method].grid if tuned else [DEFAULT_SETTING]):
        varied = {name: _typed(value) for name, value in setting_arguments(label).items()}
        if not varied and label != DEFAULT_SETTING:
            raise UserError(
                f'settings.{method}: write {label!r} as "name=value", or as "{DEFAULT_SETTING}".'
            )
        _check_arguments(recipe, varied, where=f"settings.{method}")
        if listed or varied.keys().isdisjoint(recipe.arguments):
            yield recipe.given(**varied)


def _with_arguments(study: Study, recipe: Recipe, names: Collection[str]) -> Recipe:
    own = _listed(study.arguments, names) or {}
    _check_arguments(recipe, own, where=f"arguments.{next(iter(names))}")
    shared = {} if study.read == "text" else {"read": study.read}
    shared = {**shared, **study.arguments.get(DEFAULT, {})}
    shared = {name: value for name, value in shared.items() if name in recipe.parameters}
    return recipe.given(**{**shared, **own})


def check_default_arguments(study: Study, parts: Iterable[Part]) -> None:
    """Refuse an argument for every task that no task takes."""
    recipes = (recipe for part in parts for recipe in (part.measurement, *part.predictions))
    taken = {name for recipe in recipes for name in recipe.parameters} - SUPPLIED_ARGUMENTS
    for name in study.arguments.get(DEFAULT, {}):
        if name not in taken:
            raise unknown_name("argument", name, taken, where=f"arguments.{DEFAULT}")


def _check_arguments(recipe: Recipe, arguments: Iterable[str], *, where: str) -> None:
    # A method may be shown fewer items than are measured.
    supplied = SUPPLIED_ARGUMENTS - ({"per_condition"} if recipe.method else set())
    valid = set(recipe.parameters) - supplied
    for name in arguments:
        if name in supplied:
            raise UserError(
                f"{where}: a study sets {name} itself. Remove it; items, conditions and "
                "per_condition are keys at the top of the file."
            )
        if name not in valid:
            raise unknown_name("argument", name, valid, where=where)


def _check_methods(study: Study, methods: Iterable[str]) -> None:
    known = [*channel_names(), *defined().channels, *DERIVED_METHODS]
    for method in methods:
        if method not in known and _located(study, method) == method:
            raise unknown_name("method", method, known, where="methods")


def _check_table_keys(study: Study, evaluations: list[str], methods: list[str]) -> None:
    allowed = {
        "items": [*evaluations, DEFAULT],
        "conditions": [*evaluations, DEFAULT],
        "per_condition": [*evaluations, DEFAULT],
        "arguments": [*evaluations, *methods, DEFAULT],
        "settings": methods,
    }
    for table, valid in allowed.items():
        for key in getattr(study, table):
            if _our_name(key) not in valid:
                raise unknown_name("name", key, set(valid), where=table)


def _located(study: Study, name: str) -> str:
    """The path of a user's own evaluation or channel. Any other name stays as it is."""
    return study.locate(name) if is_file(name) else name


def is_file(name: str | None) -> bool:
    return bool(name and Path(name.partition("@")[0]).suffix)


def _listed(table: Mapping[str, T], names: Collection[str]) -> T | None:
    found = {key: value for key, value in table.items() if _our_name(key) in names}
    first = next(iter(found.values()), None)
    if any(value != first for value in found.values()):
        raise UserError(
            f"{' and '.join(found)} are one run, and the study sets them up differently. Give "
            "their arguments, items and conditions alike, or for one of them alone."
        )
    return first


def _choose(table: Mapping[str, T], names: Collection[str]) -> T | None:
    value = _listed(table, names)
    return table.get(DEFAULT) if value is None else value


def _our_name(name: str) -> str:
    return method_name(evaluation_name(name))


def _typed(value: str) -> object:
    try:
        return json.loads(value)
    except ValueError:
        return value
