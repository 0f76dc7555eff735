"""Give a task the arguments that all tasks share, and check its own by their types."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

from inspect_ai import Task

from inspect_tasks.kit.arguments import check_count, check_switch
from inspect_tasks.kit.catalog import load_evaluation
from inspect_tasks.kit.selection import select

_SHARED = signature(select).parameters
_EVALUATION = Parameter(
    "evaluation", Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=str | None
)


def selecting(build: Callable[..., Task]) -> Callable[..., Task]:
    """Have a task take the arguments of `select` in place of its first parameter.

    That is named `selection`, and gets them checked, or `predicted`, and gets the selected part of
    the evaluation that a further argument `evaluation` names. Every `bool` must be true or false,
    and every `int` at least 1 or, for `reasks`, 0.
    """
    parameters = signature(build).parameters
    own = [
        p for name, p in parameters.items() if name not in ("evaluation", "selection", "predicted")
    ]
    named = [_EVALUATION] if parameters.keys() & {"evaluation", "predicted"} else []
    defaults = parameters["selection"].default if "selection" in parameters else None
    shared = [p.replace(default=getattr(defaults, p.name, p.default)) for p in _SHARED.values()]
    offered = Signature([*named, *shared, *own], return_annotation=Task)

    @wraps(build)
    def task(*arguments: Any, **keywords: Any) -> Task:
        bound = offered.bind(*arguments, **keywords)
        bound.apply_defaults()
        given = bound.arguments
        for parameter in own:
            _check(parameter, given[parameter.name])
        selection = select(**{name: given.pop(name) for name in _SHARED})
        if "predicted" in parameters:
            return build(load_evaluation(given.pop("evaluation"), selection), **given)
        return build(selection=selection, **given)

    vars(task)["__signature__"] = offered
    task.__annotations__ = {name: each.annotation for name, each in offered.parameters.items()}
    return task


def _check(parameter: Parameter, value: object) -> None:
    if parameter.annotation is bool:
        check_switch(parameter.name, value)
    elif parameter.annotation is int or (parameter.annotation == int | None and value is not None):
        check_count(parameter.name, value, least=0 if parameter.name == "reasks" else 1)
