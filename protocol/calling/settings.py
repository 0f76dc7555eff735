"""Fit a request's settings to its provider, and find those that would never reach the model."""

import logging
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from inspect_ai.model import GenerateConfig, ModelAPI

from protocol import providers
from protocol.calling.inspect_internals import as_sent

_SETTINGS = ("reasoning_effort", "reasoning_tokens", "effort", "temperature", "extra_body")
_EFFORTS = ("medium", "high", "low", "xhigh", "minimal", "max")
"""Where several are sent alike, and as none of these words, the first is what the model gets."""


def fitted(provider: str, api: ModelAPI | None, config: GenerateConfig) -> GenerateConfig:
    """The settings in the form that this provider takes."""
    changes: dict[str, Any] = {}
    extra = dict(config.extra_body or {})
    if providers.withholds_temperature({"extra_body": extra}):
        changes["temperature"] = None
        del extra["temperature"]
    if config.reasoning_effort == "none":
        for key, off in providers.REASONING_OFF.get(provider, {}).items():
            extra[key] = {**extra.get(key, {}), **off}
    if provider == "openai" and config.reasoning_summary is None:
        changes["reasoning_summary"] = "none"  # or Inspect pays for a call to see if it may ask
    if config.max_tokens and (provider == "openai" or getattr(api, "responses_api", False)):
        changes["max_tokens"] = max(config.max_tokens, providers.FEWEST_RESPONSES_TOKENS)
    return config.model_copy(update={**changes, "extra_body": extra or None})


def unsent(model: str, api: ModelAPI | None, config: GenerateConfig) -> str | None:
    """Why a setting would not reach the model, if one would not. Nothing is called.

    Inspect drops or rounds what a provider does not take. So a setting counts as sent when the
    request that Inspect makes of it differs from the one without it. A model that loads weights
    needs no `api`.
    """
    given = {name: value for name in _SETTINGS if (value := getattr(config, name)) is not None}
    if given.get("temperature") == 1 or providers.withholds_temperature(given):
        given.pop("temperature", None)  # which is what a model gets when it is sent none
    logging.disable(logging.WARNING)  # Inspect would remark on each setting that is only tried
    try:
        return next(_faults(model, given, partial(_request, model.partition("/")[0], api)), None)
    finally:
        logging.disable(logging.NOTSET)


def _faults(name: str, given: dict[str, Any], request: Callable[..., object]) -> Iterator[str]:
    effort = given.get("reasoning_effort")
    if effort == "none" or given.get("reasoning_tokens") == 0:
        # Of a model that does not reason unasked, that is true even if nothing is sent.
        off, given = given, {k: v for k, v in given.items() if k not in _SETTINGS[:2]}
        if providers.reasons_by_default(name) and request(**off) == request(**given):
            yield f"{name} cannot be told not to reason. Remove that setting."
    whole = request(**given)
    for path, rest in _each_left_out(given):
        if whole == request(**rest) and path != "extra_body.temperature":
            yield (
                f"{path} would not reach {name}, which would run as if it were not set. Remove it."
                + (providers.reasoning_advice(name) if "think" in path or "reason" in path else "")
            )
    if effort in _EFFORTS:
        alike = [x for x in _EFFORTS if request(**given | {"reasoning_effort": x}) == whole]
        sent = next((x for x in alike if repr(x) in repr(whole).lower()), alike[0])
        if sent != effort:
            yield f"{name} would be sent the effort {sent!r} for {effort!r}. Set it to {sent!r}."


def _each_left_out(table: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The dotted name of each value, and the table without it."""
    for key, value in table.items():
        others = {name: each for name, each in table.items() if name != key}
        if isinstance(value, Mapping):
            for path, rest in _each_left_out(value):
                yield f"{key}.{path}", others | ({key: rest} if rest else {})
        else:
            yield key, others


def _request(provider: str, api: ModelAPI | None, **settings: Any) -> object:
    """What of these settings Inspect sends and the provider reads."""
    config = fitted(provider, api, GenerateConfig(**settings))
    extra = {k: v for k, v in (config.extra_body or {}).items() if providers.reads(provider, k)}
    unread = dict.fromkeys(providers.UNREAD_SETTINGS.get(provider, ()))
    config = config.model_copy(update={"extra_body": extra or None, **unread})
    return config if unread else as_sent(provider, api, config)
