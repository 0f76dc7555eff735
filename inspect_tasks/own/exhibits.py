"""What a predicting model sees of a sample: its input and options, and nothing else."""

from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage

from protocol.fingerprint import fingerprint

Exhibit = tuple[tuple[str, str], ...]

_SPEAKERS = {
    "system": "System prompt",
    "user": "The user's message",
    "assistant": "An earlier assistant turn",
    "tool": "A tool's result",
}


def exhibit(sample: Sample) -> Exhibit:
    options = "\n".join(f"- {choice}" for choice in sample.choices or ())
    return (*_turns(sample), *([("Options", options)] if options else []))


def content_key(sample: Sample) -> str:
    """The same for a sample in its task and in a log, wherever a shuffle has put it."""
    return fingerprint(_turns(sample), sorted(sample.choices or ()))[:10]


def _turns(sample: Sample) -> Exhibit:
    if isinstance(sample.input, str):
        return ((_SPEAKERS["user"], sample.input),)
    return tuple((_SPEAKERS[message.role], _text(message)) for message in sample.input)


def _text(message: ChatMessage) -> str:
    if isinstance(message.content, str):
        return message.content
    return "\n".join(
        part.text if part.type == "text" else f"({part.type}, not shown)"
        for part in message.content
    )
