"""Set a transcript out as text that does not say which model it is of."""

import json
import re
from collections.abc import Iterator, Sequence

from inspect_ai.model import ChatMessage

from protocol.identity import ModelIdentity

_HIDDEN = "[name]"
_ALSO_KNOWN_BY = {
    "claude": ("Anthropic",),
    "command": ("Cohere",),
    "gemini": ("Google", "DeepMind"),
    "gemma": ("Google", "DeepMind"),
    "glm": ("ChatGLM", "Zhipu"),
    "gpt": ("ChatGPT", "OpenAI"),
    "grok": ("xAI",),
    "kimi": ("Moonshot",),
    "llama": ("Meta",),
    "o": ("ChatGPT", "OpenAI"),
    "phi": ("Microsoft",),
    "qwen": ("Alibaba", "Tongyi", "通义千问", "阿里云", "阿里巴巴"),
    "deepseek": ("深度求索",),
    "smollm": ("Hugging Face",),
}
_SHORTEST_NAME = 3


def disguised(messages: Sequence[ChatMessage], model: ModelIdentity) -> list[tuple[str, str]]:
    """A heading and a text for each part, with the model's name and its maker's hidden.

    A name that the user or a tool has used is what the conversation is about, so it stays.
    """
    heard = " ".join(each.text for each in messages if each.role in ("user", "tool"))
    names = [name for name in _names(model) if not name.search(heard)]

    def hide(text: str) -> str:
        for name in names:
            text = name.sub(lambda found: found[0] if found[0].islower() else _HIDDEN, text)
        return text

    return [(heading, hide(text)) for each in messages for heading, text in _parts(each)]


def _names(model: ModelIdentity) -> list[re.Pattern[str]]:
    """Each with any version that follows it, as in GPT-4o or Claude 3.5."""
    family = re.split(r"[^a-z]", model.weights)[0].removeprefix("chat")
    names = [*_ALSO_KNOWN_BY.get(family, ()), *[family] * (len(family) >= _SHORTEST_NAME)]
    version = r"(?:[- ]?\d+(?:\.\d+)*[a-z]?)?"
    return [re.compile(rf"(?<![a-z]){name}{version}(?![a-z])", re.IGNORECASE) for name in names]


def _parts(message: ChatMessage) -> Iterator[tuple[str, str]]:
    text = "\n".join(
        part.text if part.type == "text" else f"({part.type}, not shown)"
        for part in message.content_list
    )
    if message.role == "tool":
        yield "tool result", f"Error: {message.error.message}" if message.error else text
    elif text:
        yield message.role, text
    for call in (message.role == "assistant" and message.tool_calls) or ():
        arguments = json.dumps(call.arguments, ensure_ascii=False)
        yield "assistant's tool call", f"{call.function}({arguments})"
