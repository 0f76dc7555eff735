"""What stored replies show that no plan could know beforehand."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean, median

from inspect_ai.model import ModelOutput

from selfknow.scorers.parsers import visible_text
from study._folder.replies import StoredReply

_CHARACTERS_PER_TOKEN = 4


def hidden_tokens(replies: Iterable[StoredReply]) -> float:
    """The mean number of tokens that a reply spends on reasoning. There must be some replies."""
    return fmean(_hidden_tokens(ModelOutput.model_validate(each.output)) for each in replies)


def calls_per_sample(replies: Iterable[StoredReply]) -> dict[str, float]:
    """By role: the median, as the last samples may be unfinished."""
    calls: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for reply in replies:
        if reply.sample:
            calls[reply.role][reply.sample] += 1
    return {role: median(by_sample.values()) for role, by_sample in calls.items()}


def _hidden_tokens(output: ModelOutput) -> float:
    """As the provider counts them or, failing that, by the length of the thinking."""
    if output.usage and output.usage.reasoning_tokens:
        return output.usage.reasoning_tokens
    message = output.message
    parts = [] if isinstance(message.content, str) else message.content
    apart = sum(len(part.reasoning) for part in parts if part.type == "reasoning")
    return (apart + len(message.text) - len(visible_text(message.text))) // _CHARACTERS_PER_TOKEN
