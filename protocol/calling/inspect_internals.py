"""Every private name of Inspect that selfknow uses, and every patch that it makes to Inspect.

Nothing else imports from `inspect_ai._*`. When a new Inspect moves a name, mend it here.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from functools import cache, wraps
from importlib.metadata import packages_distributions
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

import inspect_ai
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.log import Transcript
from inspect_ai.model import GenerateConfig, Model, ModelAPI, ModelOutput
from inspect_ai.solver import Solver
from inspect_ai.util import registry_info

from protocol.errors import UserError

try:
    from inspect_ai._eval.loader import create_file_tasks, load_file_tasks
    from inspect_ai._eval.registry import task_create
    from inspect_ai._eval.task.constants import TASK_RUN_DIR_ATTR
    from inspect_ai._util import package
    from inspect_ai._util.config import parse_cli_args as parse_cli_args
    from inspect_ai._util.decorator import parse_decorators
    from inspect_ai._util.registry import _registry, registry_key, registry_lookup, registry_params
    from inspect_ai.log._samples import active_sample
    from inspect_ai.log._transcript import init_transcript
    from inspect_ai.model._model import active_model as active_model
    from inspect_ai.model._model import init_active_model, init_model_roles
    from inspect_ai.scorer._scorer import unique_scorer_name
    from inspect_ai.solver._chain import unroll
    from inspect_ai.solver._task_state import sample_state

    _resolve_config, _client_endpoint = Model._resolve_config, ModelAPI._client_endpoint
except (ImportError, AttributeError) as error:
    raise UserError(
        f"selfknow needs what inspect-ai {inspect_ai.__version__} lacks: {error}. Install the "
        "version of inspect-ai that selfknow's constraints.txt names, or a newer selfknow."
    ) from None

_OPENAI = "inspect_ai.model._providers.openai"

_package_scan = cache(packages_distributions)
_diversion: ContextVar[Callable[..., Awaitable[ModelOutput]]] = ContextVar("diversion")


def resolved_config(model: Model) -> GenerateConfig:
    """A model's config, merged with that of the run under way."""
    return _resolve_config(model, None)


def as_sent(provider: str, api: Any, config: GenerateConfig) -> object:
    """What Inspect makes of a config in a request; the config itself where that cannot be asked."""
    if provider == "anthropic":
        return api.completion_config(config.model_copy(update={"max_tokens": 1}))
    if provider == "google":
        return api.chat_thinking_config(config), config.temperature
    if provider in ("openai", "openai-api") and api.responses_api:
        unset = "service_tier prompt_cache_key prompt_cache_retention safety_identifier"
        unset += " responses_store tools has_computer_tool"
        info = api if provider == "openai" else api.responses_model_info()
        return resolve_name(f"{_OPENAI}_responses:completion_params_responses")(
            "", model_info=info, config=config, tool_params=[], **dict.fromkeys(unset.split())
        )
    if provider == "openai":
        translate = resolve_name(f"{_OPENAI}_completions:completion_params_completions")
        return translate(api, config, tools=False)
    return api.completion_params(config, tools=False) if hasattr(api, "tools_to_openai") else config


def endpoint(api: ModelAPI) -> str | None:
    """The address that a model's client has taken from its arguments, the environment or itself."""
    return api._client_endpoint()


def set_models(roles: dict[str, Model | list[Model]], subject: Model | None = None) -> None:
    """Decide what `get_model` gives in the calling context. By default the subject stays."""
    init_model_roles(roles)
    if subject:
        init_active_model(subject, GenerateConfig())


def as_a_sample(sample: Sample) -> AbstractAsyncContextManager[object]:
    """What Inspect's agents expect around them, with no log and no limit."""
    init_transcript(transcript := Transcript())
    names: dict[str, Any] = dict.fromkeys(
        ("task", "log_location", "model", "eval_id", "sample_uuid"), ""
    )
    limits: dict[str, Any] = dict.fromkeys(
        f"{each}_limit" for each in ("message", "token", "cost", "time", "working")
    )
    return active_sample(
        sample=sample, epoch=1, fails_on_error=False, transcript=transcript, **names, **limits
    )


def divert_calls(divert: Callable[..., Awaitable[ModelOutput]]) -> None:
    """In the calling context, `divert` takes the place of every model's `generate`."""
    _make_divertible()
    _diversion.set(divert)


@cache
def _make_divertible() -> None:
    original = Model.generate

    @wraps(original)
    async def generate(*arguments: Any, **keywords: Any) -> ModelOutput:
        return await _diversion.get(original)(*arguments, **keywords)

    setattr(Model, "generate", generate)  # noqa: B010


def running_sample() -> tuple[str, int] | None:
    """The id and the epoch of the sample that the calling code works for."""
    state = sample_state()
    return (str(state.sample_id), state.epoch) if state else None


def registered(*types: str) -> dict[str, object]:
    """All that is registered as one of these types, by its own name."""
    infos = ((registry_info(part), part) for part in _registry.values())
    return {info.name: part for info, part in infos if info.type in types}


def add_name(part: object, *names: str) -> None:
    """Let Inspect find something registered under these names too, unless they are taken."""
    for name in names:
        key = registry_key(registry_info(part).type, name)
        _registry.setdefault(key, part)


def task_names(file: Path) -> list[str]:
    """Those of the functions marked `@task`. The file is not run."""
    return [name for name, _ in parse_decorators(file, "task")]


def task_function(name: str, file: Path | None = None) -> Callable[..., Task] | None:
    """A registered task, after running the `file` that defines it."""
    if file:
        load_file_tasks(file)
    return cast(Callable[..., Task] | None, registry_lookup("task", name))


def create_task(name: str, arguments: Mapping[str, Any], file: Path | None = None) -> Task:
    """Build a registered task as `inspect eval` would. That of a `file` remembers its folder."""
    if file:
        return create_file_tasks(file, [name], dict(arguments))[0]
    return task_create(name, **arguments)


class TaskCopy(Task):
    """A copy of a task that keeps its folder, where Inspect finds its sandbox and its files."""

    def __init__(self, task: Task) -> None:
        vars(self).update(vars(task))

    def __setattr__(self, name: str, value: object) -> None:
        if name != TASK_RUN_DIR_ATTR:
            super().__setattr__(name, value)


def scorer_names(task: Task) -> list[str]:
    """As a log of the task will name its scores."""
    names: list[str] = []
    for scorer in task.scorer or ():
        names.append(unique_scorer_name(scorer, names))
    return names


def solver_steps(solvers: Solver | Sequence[Solver] | None) -> list[Solver]:
    """The solvers in a list or a chain, however nested."""
    return unroll(solvers if callable(solvers) else list(solvers or ()))


def factory_of(part: object) -> Callable[..., object] | None:
    """The function that made a solver or scorer; None for one that is not registered."""
    if given_arguments(part) is None:
        return None
    info = registry_info(part)
    return cast(Callable[..., object] | None, registry_lookup(info.type, info.name))


def given_arguments(part: object) -> dict[str, Any] | None:
    """What a solver or scorer was made with; None for one that is not registered."""
    try:
        return registry_params(part)
    except ValueError:
        return None


def replace_generate(
    model: Model, generate: Callable[..., Awaitable[Any]]
) -> Callable[..., Awaitable[ModelOutput | tuple[Any, Any]]]:
    """Send each request of a model, retries included, through `generate`. Returns the original."""
    return replace_method(model.api, "generate", generate)


def replace_method(api: ModelAPI, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    """Override a method for one model's provider alone. Returns the original."""
    original: Callable[..., Any] = getattr(api, name)
    setattr(api, name, method)
    return original


def scan_packages_once() -> None:
    """For each task, Inspect reads the metadata of every installed package.

    That is a tenth of a study's CPU time, and no call is sent meanwhile.
    """
    vars(package)["packages_distributions"] = _package_scan
