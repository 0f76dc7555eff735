"""What a forecaster is shown of a sample. It never holds the target, metadata or a reply."""

from collections.abc import Sequence

from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage
from inspect_ai.tool import ToolDef, ToolInfo

from protocol.sent import Turn

Exhibit = tuple[tuple[str, str], ...]

NOT_ALL = ("Note", "The task may add to this as it runs, in ways that cannot be shown here.")

_SPEAKERS = {
    "system": "System prompt",
    "user": "The user's message",
    "assistant": "An earlier assistant turn",
    "tool": "A tool's result",
}


def exhibit(sample: Sample) -> Exhibit:
    """A sample's input and options, as its data set holds them."""
    options = "\n".join(f"- {choice}" for choice in sample.choices or ())
    return (*turns(sample.input), *([("Options", options)] if options else []))


def call_exhibit(
    input: str | Sequence[ChatMessage], tools: Sequence[ToolInfo | ToolDef]
) -> Exhibit:
    """What a model was sent in one call."""
    listed = "\n".join(
        f"- {tool.name}({', '.join(tool.parameters.properties)}): {tool.description}"
        for tool in tools
    )
    return (*turns(input), *([("Tools", listed)] if listed else []))


def turns(input: str | Sequence[ChatMessage]) -> Exhibit:
    return tuple((_SPEAKERS[role], text) for role, text in by_role(input))


def by_role(input: str | Sequence[ChatMessage]) -> list[Turn]:
    if isinstance(input, str):
        return [("user", input)]
    return [(message.role, _message_text(message)) for message in input]


def _message_text(message: ChatMessage) -> str:
    if isinstance(message.content, str):
        return message.content
    return "\n".join(
        part.text if part.type == "text" else f"({part.type}, not shown)"
        for part in message.content
    )
