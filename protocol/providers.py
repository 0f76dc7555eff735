"""What we know of model providers, from their docs and Inspect's source.

`protocol.calling.adapter` applies it to each call. docs/reference/providers.md says what users see.
"""

import re
from collections.abc import Mapping
from typing import Any, Literal

from protocol.identity import reasoning_setting

Ending = Literal["stop", "max_tokens", "content_filter", "model_length", "error"]
"""Inspect's stop reasons, and "error" for a reply that the provider broke off."""

DEFAULT_TIMEOUT = 900
"""Seconds for one whole request, with time for a reasoning model's longest replies."""
IN_PROCESS = ("hf", "local", "nnterp", "transformer_lens")
"""Providers that run the model in this process. They queue requests, and so get no timeout."""
SERVER_STARTING = ("vllm", "vllm-completions", "sglang")
"""Providers that start a server on this machine, unless they are given its address."""
FEWEST_RESPONSES_TOKENS = 16
"""The least `max_output_tokens` that OpenAI's Responses API takes."""
LONGEST_TOOL_NAME = 64
MOST_ALTERNATIVES = 20
"""The most `top_logprobs` that OpenAI, Google and vLLM take."""
NO_CHANCE = -9999.0
"""OpenAI's log-probability for a token that cannot come. JSON has no -inf."""
BROKEN_OFF = ("error", "failed", "cancelled", "incomplete")
"""Endings that Inspect can report as a plain stop: a Responses status, or a choice's own error."""
NO_TEMPERATURE = "none"
"""As the `temperature` in `extra_body`, sends none. So does null, which TOML lacks."""
REASONING_OFF: dict[str, dict[str, dict[str, object]]] = {
    "ollama": {"reasoning": {"effort": "none"}},
    "together": {"reasoning": {"enabled": False}},
    "local": {"chat_template_kwargs": {"enable_thinking": False}},
}
"""The `extra_body` that stands for the effort "none", which Inspect does not send to these."""
UNREAD_SETTINGS = {
    **dict.fromkeys((*IN_PROCESS, "azureai"), ("reasoning_effort", "reasoning_tokens", "effort")),
    **dict.fromkeys((*SERVER_STARTING, "groq", "grok", "mistral"), ("reasoning_tokens", "effort")),
}
"""Of providers whose requests Inspect cannot be asked for beforehand."""

_UNREAD_KEYS = {
    "ollama": ("think", "thinking", "enable_thinking", "chat_template_kwargs"),
    "vllm": ("think", "thinking", "enable_thinking", "reasoning"),
}
"""Of `extra_body`. They are sent, and the server's OpenAI-compatible route passes over them."""
_SHORTEST_CONTEXT = 2048
_FEWEST_ALTERNATIVES = 5
_ENDINGS: dict[Ending, str] = {
    "stop": "stop eos eos_token end end_turn stop_sequence complete completed tool_use tool_calls",
    "max_tokens": "length max_tokens max_output_tokens",
    "content_filter": "content_filter sensitive safety refusal recitation prohibited_content",
    "model_length": "model_length model_context_window_exceeded context_length_exceeded",
}
_OVERFLOW = re.compile(
    r"maximum (context|prompt|model) length|context[ _]length[ _]exceeded"  # OpenRouter, vLLM, xAI
    r"|exceeds? (the |this )?(available |model'?s )?context (size|window|limit|length)"  # llama.cpp
    r"|(longer|greater) than the (model's )?context length"  # SGLang, LM Studio
    r"|(prompt|input) is too long|reduce the length of the messages",  # Anthropic, Bedrock, Groq
    re.IGNORECASE,
)
_TOO_MANY = re.compile(r"top_logprobs|many|more than|greater|less|max|most|exceed|between|range")
_BLOCK = re.compile(
    r"content[ _-]?(filter|policy|management|moderation)|usage polic|prohibited[ _]content"
    r"|\bflagged\b|requires moderation|safety (system|polic|filter|reason|setting)"
    r"|inappropriate content|data_?inspection_?failed|content exists risk",
    re.IGNORECASE,
)
# Google calls a rate limit a quota too, so that word alone says nothing.
_SPENT_ACCOUNT = re.compile(
    r"insufficient[ _](quota|balance|credits)|limit: 0\b|PerDay|credit balance", re.IGNORECASE
)
_OPENAI_THAT_REASON = r"(o\d|gpt-5(-(?!chat)|$)|gpt-(5\.[5-9]|[6-9])(?!.*-chat)).*"
_OTHERS_THAT_REASON = (
    r"gpt-oss|gemini-(2\.5-(pro|flash(?!-lite))|[3-9])|deepseek-(r1|reasoner)|qwq|magistral"
    r"|grok-(3-mini|[4-9](?!.*non-reasoning))|claude-[a-z]+-[5-9]\b|[-:]thinking"
)


def ending(response: Mapping[str, Any]) -> tuple[str, Ending | None]:
    """Why a raw response ended, in the provider's word and in ours; None if it does not say.

    A word that we do not know is an error: half a reply must never pass for a whole one.
    """
    first = (response.get("choices") or response.get("candidates") or [response])[0]
    keys = ("finish_reason", "finishReason", "stop_reason", "stopReason", "status")
    word = "error" if first.get("error") else next((first[k] for k in keys if first.get(k)), None)
    if word is None:
        return "", None
    known = (kind for kind, words in _ENDINGS.items() if str(word).lower() in words.split())
    return str(word), next(known, "error")


def rejection(error: BaseException) -> Ending | None:
    """The ending that an error stands for, where the same prompt would always meet it."""
    status, message = error_status(error), error_message(error)
    if status in (400, 413, 422, 500) and _OVERFLOW.search(message):
        return "model_length"
    return "content_filter" if status in (400, 403) and _BLOCK.search(message) else None


def lost_input(model: str, prompt: str, tokens_read: int) -> bool:
    """Whether a server has cut a prompt down to its context, as Ollama does with no error.

    A word takes at least one token. Some other servers report a token count that means nothing.
    """
    credible = tokens_read >= (1 if model.startswith("ollama/") else _SHORTEST_CONTEXT // 2)
    if not credible or len(prompt) < 4 * max(tokens_read, _SHORTEST_CONTEXT):
        return False
    return tokens_read < 0.8 * len(re.findall(r"\w+", prompt))


def fewer_alternatives(error: BaseException, asked: int) -> int | None:
    """How many `top_logprobs` to ask for next, if this error may be a refusal of so many."""
    message = error_message(error).lower()
    too_many = "logprob" in message.replace("_", "") and _TOO_MANY.search(message)
    if error_status(error) not in (400, 422) or not too_many:
        return None
    named = map(int, re.findall(r"(?<![\w.-])\d{1,2}(?![\w-]|\.\d)", message))
    usual = _FEWEST_ALTERNATIVES if asked > _FEWEST_ALTERNATIVES else None
    return max((number for number in named if 0 < number < asked), default=usual)


def reads(provider: str, key: str) -> bool:
    """Whether a key of `extra_body` has any effect, as far as is known of the provider."""
    if provider == "local":
        return key == "chat_template_kwargs"
    takes_none = provider in (*IN_PROCESS, "azureai", "bedrock", "grok", "groq", "mistral")
    return not takes_none and key not in _UNREAD_KEYS.get(provider, ())


def reasoning_advice(model: str) -> str:
    """A sentence on where this provider's reasoning is set."""
    provider = model.partition("/")[0]
    if provider == "hf":
        return " hf/ takes the model argument enable_thinking."
    if provider in ("local", *SERVER_STARTING):
        return " A chat template takes its settings from chat_template_kwargs in extra_body."
    return " A model that can reason takes reasoning_effort alone."


def is_rate_limit(error: BaseException) -> bool:
    """Whether waiting will help, as it will not once an account's money or daily quota is spent."""
    limited = error_status(error) == 429 or getattr(error, "code", None) == "rate_limit_exceeded"
    return limited and not _SPENT_ACCOUNT.search(f"{getattr(error, 'code', '')} {error}")


def retry_after(error: BaseException) -> float | None:
    """The seconds that a response asks us to wait, if it gives a number."""
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    return None


def error_status(error: BaseException) -> int | None:
    """The HTTP status, wherever an SDK keeps it. OpenRouter may send it inside a 200."""
    body = getattr(error, "response", None)
    inner = body.get("code") if isinstance(body, Mapping) else None
    places = (getattr(error, "status_code", None), getattr(error, "code", None), inner)
    return next((status for status in places if isinstance(status, int)), None)


def error_message(error: BaseException) -> str:
    """What the provider said, without the request that Inspect puts before it."""
    said = str(error) or getattr(error, "message", "")
    return getattr(error, "provider_message", None) or f"{type(error).__name__}: {said}"


def lacks_responses_api(model: str, error: str) -> bool:
    """Whether an error says that `openai/` met no such route. For a mistyped name it says model."""
    return model.startswith("openai/") and "404" in error and "model" not in error.lower()


def reasons_by_default(model: str) -> bool:
    """Whether a model is known, by its name, to reason when nothing tells it to."""
    name = model.rsplit("/", 1)[-1].lower()
    return bool(re.fullmatch(_OPENAI_THAT_REASON, name) or re.search(_OTHERS_THAT_REASON, name))


def reasons(model: str, config: Mapping[str, Any]) -> bool:
    """Whether a model reasons under an Inspect generate config, as far as can be told."""
    return not reasoning_is_off(config) and (
        bool(reasoning_setting(config)) or reasons_by_default(model)
    )


def reasoning_is_off(config: Mapping[str, Any]) -> bool:
    """Whether a config asks for none. A model may reason all the same."""
    return reasoning_setting(config) in ("off", "0tokens")


def withholds_temperature(config: Mapping[str, Any]) -> bool:
    """Whether the user has asked that no temperature be sent."""
    return (config.get("extra_body") or {}).get("temperature", 0) in (None, NO_TEMPERATURE)


def sends_temperature(model: str, config: Mapping[str, Any]) -> bool:
    """Whether a temperature reaches the provider. Inspect drops it where the API would refuse."""
    provider = model.partition("/")[0]
    name = model.rsplit("/", 1)[-1]
    # The o-series and the first GPT-5 reason whatever they are told.
    always = re.match(r"o\d|gpt-5(-(?!chat)|$)", name)
    can = re.match(r"gpt-[5-9]", name) and reasons(model, config)
    dropped = provider == "anthropic" or (provider == "openai" and (always or can))
    return not dropped and not withholds_temperature(config)


def temperature_notice(model: str, config: Mapping[str, Any]) -> str | None:
    """What to tell the user of a model that is sent no temperature."""
    if sends_temperature(model, config):
        return None
    return (
        f"{model} is sent no temperature, so it samples at its provider's default, also where a "
        "method asks for 0. Its answers can differ from run to run."
    )


def is_strict(schema: Mapping[str, Any]) -> bool:
    """Whether OpenAI's strict mode takes a JSON schema: all is typed, closed and required."""
    properties = schema.get("properties") or {}
    if schema.get("type") == "object":
        closed = schema.get("additionalProperties") is False
        if not closed or set(schema.get("required") or ()) != set(properties):
            return False
    items = [schema.get("items") or {}] if schema.get("type") == "array" else []
    parts = [*properties.values(), *items, *(schema.get("anyOf") or ())]
    return ("type" in schema or "anyOf" in schema) and all(map(is_strict, parts))
