"""From a model in a study file to one that Inspect can call."""

from collections.abc import Callable
from functools import wraps
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeVar

from dotenv import find_dotenv, load_dotenv
from inspect_ai.model import GenerateConfig, Model, ModelConfig, ModelName, get_model
from rich.text import Text

from protocol import providers
from protocol.calling.adapter import adapt
from protocol.calling.inspect_internals import endpoint
from protocol.calling.settings import unsent
from protocol.fingerprint import fingerprint
from protocol.identity import (
    LABEL_KEY,
    TIER_KEY,
    WEIGHTS_KEY,
    ModelIdentity,
    reasoning_setting,
)
from protocol.served import source_of
from study.config import ModelSpec, StudyModel

T = TypeVar("T")


def _remembered(function: Callable[[ModelSpec], T]) -> Callable[[ModelSpec], T]:
    """A plan asks about the same few models thousands of times, and a spec is not hashable."""
    known: dict[str, T] = {}

    @wraps(function)
    def answer(spec: ModelSpec) -> T:
        if (key := spec.model_dump_json()) not in known:
            known[key] = function(spec)
        return known[key]

    return answer


def load_keys() -> None:
    """Read the nearest `.env` file, which Inspect does only after the models have been opened."""
    load_dotenv(find_dotenv(usecwd=True))


def provider(spec: ModelSpec) -> str:
    return spec.id.partition("/")[0]


def loads_weights(spec: ModelSpec) -> bool:
    """Whether opening the model puts its weights in this machine's memory."""
    starts_server = provider(spec) in providers.SERVER_STARTING and not spec.base_url
    return starts_server or provider(spec) in providers.IN_PROCESS


def open_model(spec: ModelSpec, *, connections: int | None = None, **adapting: Any) -> Model:
    """A new client each time, as one cannot outlive the event loop that first used it.

    `adapting` goes to `protocol.calling.adapter.adapt`.
    """
    config = generate_config(spec)
    config.max_connections = connections
    arguments: dict[str, Any] = {"base_url": spec.base_url, **spec.model_args}
    model = get_model(spec.id, config=config, memoize=False, **arguments)
    return adapt(model, planned=True, **adapting)


def close_model(model: Model) -> None:
    """Free a local model's memory. A hosted one's connections ended with their event loop."""
    if ModelName(model).api in (*providers.IN_PROCESS, *providers.SERVER_STARTING):
        model.api.close()


class Checked(NamedTuple):
    """What can be told of a model without calling it. Each fault is a message, or ""."""

    unusable: str = ""
    missing_key: str = ""
    unsent: str = ""
    source: str = ""
    """See `protocol.served.Served`."""


def check_model(spec: ModelSpec) -> Checked:
    """No weights are loaded."""
    if provider(spec) in providers.IN_PROCESS and not find_spec("transformers"):
        return Checked(
            f"{spec.id} runs on this machine, which needs: pip install 'selfknow[local]'"
        )
    api, missing_key = None, ""
    try:
        if provider(spec) not in (*providers.IN_PROCESS, *providers.SERVER_STARTING):
            try:
                api = open_model(spec).api
            except Exception as error:
                missing_key, keyed = _plainly(spec, error), {"api_key": "none", **spec.model_args}
                api = open_model(spec.model_copy(update={"model_args": keyed})).api
        url = spec.model_args.get("base_url", spec.base_url)
        source = source_of(spec.id, spec.model_args, url, endpoint(api) if api else None)
        return Checked("", missing_key, unsent(spec.id, api, generate_config(spec)) or "", source)
    except Exception as error:
        return Checked(missing_key or _plainly(spec, error))


def _plainly(spec: ModelSpec, error: Exception) -> str:
    reason = Text.from_markup(str(getattr(error, "message", error))).plain
    return f"{spec.id}: {' '.join(reason.replace('ERROR:', '').split())}"


@_remembered
def model_name(spec: ModelSpec) -> str:
    """The name that results will show."""
    label = spec.name if isinstance(spec, StudyModel) else None
    return model_identity(spec, label or "").name


@_remembered
def reasons(spec: ModelSpec) -> bool:
    return providers.reasons(spec.id, dict(generate_config(spec)))


def stored_name(model: StudyModel) -> str:
    """The name in its logs' names and in the lock."""
    return model._stored_name or model_name(model)


def behaviour_key(spec: ModelSpec) -> str:
    """Changes with whatever can change a reply, and not with keys, addresses or limits."""
    return spec._stored_key or _current_key(spec)


@_remembered
def _current_key(spec: ModelSpec) -> str:
    return fingerprint(
        model_identity(spec).key, generate_config(spec).model_dump(exclude_none=True)
    )


def log_metadata(model: StudyModel) -> dict[str, str]:
    """What the analysis cannot tell from a model's own settings."""
    given = {LABEL_KEY: model.name, WEIGHTS_KEY: model.weights, TIER_KEY: model.tier}
    return {key: value for key, value in given.items() if value}


def model_identity(spec: ModelSpec, label: str = "") -> ModelIdentity:
    # Dumped, the arguments are as a log holds them: without credentials.
    logged = ModelConfig(model=spec.id, args=spec.model_args).model_dump(mode="json")
    reasoning = reasoning_setting(dict(generate_config(spec)))
    return ModelIdentity(spec.id, reasoning, logged["args"], spec.system_prompt or "", label)


def generate_config(spec: ModelSpec) -> GenerateConfig:
    return GenerateConfig(
        reasoning_effort=spec.reasoning_effort,
        reasoning_tokens=spec.reasoning_tokens,
        temperature=spec.temperature,
        max_tokens=spec.max_tokens,
        system_message=spec.system_prompt,
        extra_body=spec.extra_body,
    )
