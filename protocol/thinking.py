"""Take out the thinking that a server has left in a reply's text."""

import re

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
