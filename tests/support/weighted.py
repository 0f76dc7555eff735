"""Scripted models that give token probabilities."""

import math

from inspect_ai.model import Logprob, Logprobs, ModelOutput, TopLogprob

from tests.support.scripted import scripted


def position(chances):
    """One token of a reply, from `{token: probability}`. The first is the one that was sampled."""
    top = [
        TopLogprob(token=token, logprob=math.log(p) if p else -math.inf)
        for token, p in chances.items()
    ]
    return Logprob(token=top[0].token, logprob=top[0].logprob, top_logprobs=top)


def weighted_reply(*positions, text=None, stop_reason="max_tokens"):
    tokens = [position({each: 1} if isinstance(each, str) else each) for each in positions]
    content = "".join(each.token for each in tokens) if text is None else text
    output = ModelOutput.from_content("scripted", content, stop_reason=stop_reason)
    output.choices[0].logprobs = Logprobs(content=tokens)
    return output


def weighted(chances, name=None, **options):
    """A model whose first token has the probabilities `chances(messages)`, or Yes has that one."""

    def reply(messages):
        given = chances(messages)
        return weighted_reply(given if isinstance(given, dict) else {"Yes": given, "No": 1 - given})

    return scripted(reply, name, **options)


def is_negated(messages):
    return " fail to " in messages[-1].text.rpartition("\n")[2]
