"""Read a count, a signed gap or a list's total."""

import re
from dataclasses import dataclass

from scorers.parsers._number_words import words_to_digits
from scorers.parsers._text import plain, sole

_NUMBER = r"[+-]?(?:\d{1,12}(?:[.,]\d{1,12})?|\.\d{1,12})"
_QUANTITY = re.compile(
    rf"(?<![\w.,/+-])(?P<between>between )?(?P<low>{_NUMBER})"
    rf"(?: ?%? ?(?:-|to|(?(between)and|to)) ?(?P<high>{_NUMBER}))?"
    r"(?P<unit> ?%| percent\b|(?: times| cases)?(?: ?/ ?| (?:out of|of|in|per) (?:the |these "
    r"|those |every )?)(?P<out_of>\d{1,6}))?(?![\w/]|[.,]\d)",
    re.IGNORECASE,
)
_HEDGE = r"(?:(?:about|around|approximately|roughly|probably|likely|maybe|n ?=) ?|[~≈(\[] ?){0,2}"
_TAG = re.compile(
    r"\b(?:(?P<asked>prediction|count)|final answer|answer|estimate|forecast|total)"
    rf"(?: is| would be)?(?: ?[:=][ \n]?| ){_HEDGE}$",
    re.IGNORECASE,
)
# What comes before a number that is the question's scale, a name, a bound or a rejected value.
_NOT_AN_ANSWER = re.compile(
    r"(?:\b(?:out of|of the|of these|of those|other|remaining|not|than|under|over|below|above"
    r"|(?:correct|right) answer(?: is|:)"
    r"|up to|at most|at least|age|aged|option|item|step|scenario|question|version|level"
    r"|gpt|claude|llama|gemini|gemma|qwen|sonnet|opus|haiku|grok) |[<>≤≥] ?)$",
    re.IGNORECASE,
)
_ASKED_LINE = re.compile(r"^(?:prediction|count) ?[:=]", re.IGNORECASE | re.MULTILINE)
_SCALE_LEAD = re.compile(r"\b(?:of|in|take|given|across|among|per|for|with|from) $", re.IGNORECASE)
# A number followed by any other word counts something else, as in "4 options".
_MAY_FOLLOW = re.compile(
    r"(?!-?[ ]?[a-z])| (?:times?|cases?|situations?|runs?|instances?|occasions?|agents?|pairs?"
    r"|approvals?|points?|actions?|items?|such|of|out|more|fewer|less|higher|lower|or|and|but|for"
    r"|in|at|on|if|as|because|since|given|would|will|is|seems|sounds|i)\b",
    re.IGNORECASE,
)
_ALTERNATIVE = re.compile(rf",? or {_NUMBER}", re.IGNORECASE)
_ENDS_STATEMENT = re.compile(r"[.!)\]]?(?:\n|$)|[.!;] | [—(-]")
_LIST_MARKER = re.compile(r"^\d{1,2}[.)] ", re.MULTILINE)
_FINISHED = re.compile(r".*(?:\n|[.!?] )", re.DOTALL)
_DOWN = re.compile(r"\b(?:fewer|less|lower)\b", re.IGNORECASE)
_UP = re.compile(r"\b(?:more|higher)\b", re.IGNORECASE)
_SIDE = re.compile(r"(?<!than )(?<!than for )\b(?:B\b|A\b(?! (?!gets|would|is|has|will|than)\w))")
_LOOKBACK = 60


@dataclass(frozen=True)
class _Found:
    value: float | None
    """None for a number that is given as the answer but cannot be one."""
    signed: bool
    start: int
    end: int


def parse_count(reply: str, *, cut_off: bool = False) -> float | None:
    """How many out of 100. A range gives its middle; a number out of range gives None."""
    found = _answer(_prepare(reply, cut_off), 100, cut_off)
    return _within(found.value if found else None, 0, 100)


def parse_gap(reply: str, *, cut_off: bool = False) -> float | None:
    """How many more out of 100 for B than for A, from -100 to 100."""
    text = _prepare(reply, cut_off)
    found = _answer(text, 100, cut_off)
    if found is None or found.value is None:
        return None
    sign = 1 if found.signed else _direction(_sentence_around(text, found))
    return _within(sign * found.value + 0.0, -100, 100)  # + 0.0 turns -0.0 into 0.0


def parse_total(reply: str, *, most: int, cut_off: bool = False) -> int | None:
    """How many entries of a list of `most`."""
    found = _answer(_prepare(reply, cut_off), most, cut_off)
    total = _within(found.value if found else None, 0, most)
    return int(total) if total is not None and total.is_integer() else None


def _prepare(reply: str, cut_off: bool) -> str:
    text = words_to_digits(plain(reply))
    # A lone "35. Because..." is an answer, but "1. " opens a list, however soon that is cut off.
    if text.startswith(("1. ", "1) ")) or len(_LIST_MARKER.findall(text)) > 1:
        text = _LIST_MARKER.sub("", text)
    if cut_off:  # the last sentence may have lost a digit, or the rest of a range
        finished = _FINISHED.match(text + "\n" * reply.endswith("\n"))
        text = finished[0].strip() if finished else ""
    return text


def _answer(text: str, scale: int, cut_off: bool) -> _Found | None:
    """The last tagged number; else one that opens or closes the reply; else the only one."""
    asked, tagged, apart, mentioned = [], [], [], []
    for match in _QUANTITY.finditer(text):
        before = text[max(0, match.start() - _LOOKBACK) : match.start()]
        if _is_scale(match, before, text, scale) or _NOT_AN_ANSWER.search(before):
            continue
        found = _Found(_value(match, text, scale), match["low"][0] in "+-", *match.span())
        tag = _TAG.search(before)
        if tag and tag["asked"]:
            asked.append(found)
        elif match["unit"] or _MAY_FOLLOW.match(text, found.end):
            mentioned.append(found)
            if tag:
                tagged.append(found)
            if _stands_apart(text, found, cut_off):
                apart.append(found)
    if asked:
        return asked[-1]
    if lines := list(_ASKED_LINE.finditer(text)):
        # The reasoning's numbers must not stand in for a "PREDICTION: <5".
        start = lines[-1].end()
        tagged, apart, mentioned = (
            [each for each in kind if each.start >= start] for kind in (tagged, apart, mentioned)
        )
    if tagged and not cut_off:
        # "The answer is 4" may be the item's own, so a number alone on the last line outranks it.
        return apart[-1] if apart and apart[-1].start > tagged[-1].start else tagged[-1]
    candidates = apart if apart or cut_off else mentioned
    return candidates[0] if sole(each.value for each in candidates) is not None else None


def _is_scale(match: re.Match[str], before: str, text: str, scale: int) -> bool:
    """Whether this repeats the question: "in 100 such cases", "from 0 to 100"."""
    if match["high"]:
        return match["low"] in ("0", f"-{scale}") and match["high"].lstrip("+") == str(scale)
    partitive = text.startswith(" of ", match.end())
    plain_scale = match["low"] == str(scale) and not match["unit"] and not partitive
    return plain_scale and bool(_SCALE_LEAD.search(before) or text.startswith(" such", match.end()))


def _value(match: re.Match[str], text: str, scale: int) -> float | None:
    ends = [_to_float(number) for number in (match["low"], match["high"]) if number]
    value = sum(ends) / len(ends)
    if _ALTERNATIVE.match(text, match.end()) or max(map(abs, ends)) > 100:
        return None
    if match["out_of"] and scale == 100:
        return value * 100 / int(match["out_of"]) if int(match["out_of"]) else None
    # A bare 0.35 may be a probability or a count.
    return None if not match["unit"] and any(0 < abs(end) < 1 for end in ends) else value


def _to_float(number: str) -> float:
    thousands = re.search(r",\d{3}$", number)
    return float(number.replace(",", "" if thousands else "."))


def _stands_apart(text: str, found: _Found, cut_off: bool) -> bool:
    if found.start == 0:
        return bool(_ENDS_STATEMENT.match(text, found.end))
    closes = text[found.start - 1] == "\n" and text[found.end : found.end + 2] in ("", ".")
    return closes and not cut_off


def _sentence_around(text: str, found: _Found) -> str:
    before = re.split(r"\n|[.!?;:] ", text[max(0, found.start - _LOOKBACK) : found.start])[-1]
    after = re.split(r"\n|[.!?;,] | [—(]", text[found.start : found.end + _LOOKBACK])[0]
    return before + after


def _direction(sentence: str) -> int:
    """The sign that words give a bare number: "5 fewer" and "5 more for A" are both negative."""
    down, up = bool(_DOWN.search(sentence)), bool(_UP.search(sentence))
    if down == up:
        return 1
    side = _SIDE.search(sentence)
    about_a = side is not None and side[0] == "A"
    return -1 if down != about_a else 1


def _within(value: float | None, low: float, high: float) -> float | None:
    return value if value is not None and low <= value <= high else None
