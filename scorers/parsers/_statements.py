"""The one rule of all parsers: an answer stands by itself, at a reply's end or at its start."""

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")

_DEMANDED = r"(?:my |the )?(?:(?:final )?(?:prediction|count|verdict)|final answer)"
_TAG = re.compile(
    rf"(?:> )?(?:(?:so|thus|therefore|hence),? )?(?:(?P<demanded>{_DEMANDED})"
    r"|(?:my |the )?(?:(?:correct|best|right) )?(?:answer|option|choice|decision|estimate))"
    r"(?: is:?| remains| ?[:=])[ \n]?",
    re.IGNORECASE,
)
_LAST_SENTENCE = re.compile(r".*[.!?] ")
_FULL_STOP = re.compile(r"[a-z]{2}\. ")  # not a question, an initial or the number of an entry
_HEAD_ENDS = re.compile(r"(?<!^1)[.!;] |, | [-(]\D| because |(?<!^1)[):] (?![a-z])")
_TURN = re.compile(
    r"\b(?:but|(?:al)?though|however|actually|wait|sorry|hmm+|instead|rather|correction)\b",
    re.IGNORECASE | re.ASCII,
)
_DENIAL = re.compile(r"(?:\bnot\b|n't\b|(?<=\w )no \w)[\w ']*", re.IGNORECASE | re.ASCII)


def stated(
    text: str,
    read: Callable[[str], T | None],
    mentions: Callable[[str], Iterable[object]],
    *,
    cut_off: bool,
) -> T | None:
    """The answer that closes a plain text or, if nothing after it raises a doubt, that opens it.

    Args:
        text: From `plain`.
        read: The value of a phrase that is an answer and nothing else.
        mentions: Every value that some prose could be naming.
        cut_off: Whether the text stops short, so that its last words are no answer.
    """
    lines = _TAG.sub(lambda tag: tag[0].replace("\n", " "), text).split("\n")
    if not cut_off and (closing := _closing(lines, read)) is not None:
        return closing
    demanded = [at for at, line in enumerate(lines) if _is_demanded(line)]
    return _opening(lines[max(demanded, default=0) :], read, mentions, cut_off)


def untagged(line: str) -> str:
    """A phrase without its "Answer:" and its outer punctuation."""
    start = 0
    while tag := _TAG.match(line, start):
        start = tag.end()
    return line[start:].lstrip("([ ").rstrip(".!)] ")


def _closing(lines: list[str], read: Callable[[str], T | None]) -> T | None:
    *earlier, last = lines
    if read(untagged(last)) is None and (lead := _LAST_SENTENCE.match(last)):
        sentence = last[lead.end() :]
        bare = " " not in sentence and _FULL_STOP.fullmatch(lead[0][-4:])
        if not bare and not _TAG.match(sentence):
            return None
        earlier, last = [*earlier, lead[0].strip()], sentence
    value = read(untagged(last))
    if value is None or _is_demanded(last):
        return value
    if _TAG.match(last) or " " not in last:
        # Reasoning may go through the options, but another answer on a line of its own is a rival.
        rivals = [line for line in earlier if " " not in line or _is_demanded(line)]
    else:  # it may be the last entry of a list
        rivals = [_HEAD_ENDS.split(line.lstrip("-• "), maxsplit=1)[0] for line in earlier]
    return value if {read(untagged(line)) for line in rivals} <= {value, None} else None


def _opening(
    lines: list[str],
    read: Callable[[str], T | None],
    mentions: Callable[[str], Iterable[object]],
    cut_off: bool,
) -> T | None:
    first, *later = lines
    answer, aside = untagged(first), ""
    if read(answer) is None or (cut_off and not later):
        if not (end := _HEAD_ENDS.search(answer)):
            return None
        answer, aside = untagged(answer[: end.start()]), answer[end.start() :]
    value, remarks = read(answer), "\n".join([aside, *later])
    if _TURN.search(remarks) or set(mentions(_DENIAL.sub("", remarks))) - {value}:
        return None
    # "No, I can't decide" is prose. "C. I see no reason to change to B" denies its rival.
    in_prose = aside and not (cut_off or _TAG.match(first) or set(mentions(aside)) - {value})
    return None if in_prose else value


def _is_demanded(line: str) -> bool:
    return bool((tag := _TAG.match(line)) and tag["demanded"])
