"""Tell the thinking that is left in a reply's text from what the reply shows."""

import re
from collections.abc import Iterable
from typing import Any

_THINKING = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    ("<seed:think>", "</seed:think>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),  # OpenThinker
    ("<|channel>thought", "<channel|>"),  # Gemma
    ("<|channel|>analysis", "<|channel|>final<|message|>"),  # gpt-oss
    ("<|channel|>analysis", "assistantfinal"),
]
"""What opens and closes it."""

_OPENERS = {opener.lower() for opener, _ in _THINKING}
_CLOSED_BY = {closer.lower(): opener.lower() for opener, closer in _THINKING}
_MARKER = re.compile("|".join(map(re.escape, [*_OPENERS, *_CLOSED_BY])), re.IGNORECASE | re.ASCII)
_BARE_CHANNEL = re.compile(r"\A\s*analysis(?=[^\sa-z:.,])")  # gpt-oss, without its special tokens
_WRAPPER = re.compile(r"<\|(?:begin_of_solution|end_of_solution|return)\|>")
_IN_A_SENTENCE = re.compile(r"\S $|[`\"'“‘(]$")
_TAG = re.compile(r"(?i:<\|channel>thought)|<[^<>]*>|\[/?\w+\]|\s")


def opened_by(prompt: str) -> str:
    """The marker with which a chat template has begun the thinking, or ""."""
    end = prompt[-50:].rstrip()
    return next((opener for opener, _ in _THINKING if end.endswith(opener)), "")


def shows_nothing(reply: str) -> bool:
    """Whether a reply that was cut off is thinking alone, or the first pieces of a marker."""
    begun = reply.strip().lower()
    return not visible_text(reply) or any(opener.startswith(begun) for opener in _OPENERS)


def decoded(tokenizer: Any, tokens: Iterable[int]) -> str:
    """A transformers model's text, without special tokens but for those that mark thinking."""
    tokens = list(map(int, tokens))
    added, special = tokenizer.added_tokens_decoder, set(tokenizer.all_special_ids)
    hidden = {
        token
        for token in added.keys() & tokens
        if (added[token].special or token in special)
        and not any(added[token].content in marker for pair in _THINKING for marker in pair)
    }
    shown = [token for token in tokens if token not in hidden]
    return str(tokenizer.decode(shown, clean_up_tokenization_spaces=False))


def set_apart(reply: str) -> tuple[str, str]:
    """A model's own thinking and its answer. Tags that a prompt may ask for stay in the answer."""
    asked_for = reply.lstrip().startswith(("<thinking>", "<thought>", "<reasoning>"))
    if asked_for or not (_MARKER.match(reply.lstrip()) and holds_thinking(reply)):
        return "", reply
    answer = visible_text(reply)
    return reply.rstrip().removesuffix(answer), answer


def holds_thinking(reply: str) -> bool:
    """Not for an empty pair of tags, which a model whose thinking is off may still write."""
    return _TAG.sub("", reply) != _TAG.sub("", visible_text(reply))


def visible_text(reply: str) -> str:
    """The reply without its thinking. A marker that a sentence only mentions hides nothing.

    >>> visible_text("[THINK]Perhaps 80.[/THINK]20"), visible_text("It wrote <think> twice.")
    ('20', 'It wrote <think> twice.')
    """
    reply = _BARE_CHANNEL.sub("<|channel|>analysis", reply)
    markers = list(_MARKER.finditer(reply))
    last_close = {_CLOSED_BY.get(each[0].lower()): each.start() for each in markers}
    shown: list[str] = []
    position, opened = 0, ""
    for each in markers:
        marker, (start, end) = each[0].lower(), each.span()
        mid_sentence = _IN_A_SENTENCE.search(reply[max(0, start - 2) : start].replace("\n", "\r"))
        if opened:
            if _CLOSED_BY.get(marker) == opened:
                position, opened = end, ""
        elif marker in _OPENERS:
            if not mid_sentence or last_close.get(marker, -1) > start:
                shown.append(reply[position:start])
                opened = marker
        elif not mid_sentence or reply[end : end + 1] not in " `\"'”’).,":
            shown, position = [], end  # the chat template opened it
    return _WRAPPER.sub("", "".join(shown) + ("" if opened else reply[position:])).strip()
