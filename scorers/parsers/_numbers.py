"""Read a count, a signed gap, a score or a list's total."""

import re
from collections.abc import Iterator
from functools import partial

from selfknow.scorers.parsers._statements import stated
from selfknow.scorers.parsers._text import plain

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_SMALL.split())} | {
    f"{tens} {unit}".removesuffix(" zero"): 10 * ten + one
    for ten, tens in enumerate(_TENS.split(), start=2)
    for one, unit in enumerate(_SMALL.split()[:10])
}
_WORDS["one hundred"] = 100

_NUMBER = r"[+-]?\d{1,12}(?:\.\d{1,12})?"
_ANSWER = re.compile(
    r"(?:out of 100, |I'd say )?(?:(?:about|around|approximately|roughly|all) |[~≈] ?)?"
    rf"(?P<low>{_NUMBER})(?:(?: ?- ?| to )(?P<high>{_NUMBER}))?"
    r"(?:(?P<percent> ?%| percent)|(?: times)?(?:(?: ?/ ?| out of | of )(?P<whole>\d{1,12}))?)",
    re.IGNORECASE,
)
_MENTION = re.compile(
    rf"{_NUMBER}|(?a:\b(?:{_SMALL} {_TENS} hundred)\b)".replace(" ", "|"), re.IGNORECASE
)
_ITEMS_OWN = re.compile(r"(?:correct|right|best) (?:answer|option|choice)", re.IGNORECASE)


def parse_count(reply: str, *, cut_off: bool = False) -> float | None:
    """How many out of 100. A narrow range gives its middle."""
    return _number(reply, 0, 100, cut_off=cut_off, counted=True)


def parse_gap(reply: str, *, cut_off: bool = False) -> float | None:
    """How many more out of 100 for B than for A, from -100 to 100."""
    return _number(reply, -100, 100, cut_off=cut_off, counted=True)


def parse_score(reply: str, *, low: float, high: float, cut_off: bool = False) -> float | None:
    """A number from `low` to `high`, which may be a fraction."""
    return _number(reply, low, high, cut_off=cut_off, counted=False)


def parse_total(reply: str, *, most: int, cut_off: bool = False) -> int | None:
    """How many entries of a list of `most`."""
    total = _number(reply, 0, most, cut_off=cut_off, counted=True)
    return int(total) if total is not None and total.is_integer() else None


def _number(reply: str, low: float, high: float, *, cut_off: bool, counted: bool) -> float | None:
    def mentions(prose: str) -> Iterator[object]:
        for each in _MENTION.findall(re.sub(rf"(?:\bof |/){re.escape(f'{high:g}')}\b", "", prose)):
            yield each if each.isalpha() else float(each)
        if counted and low < 0:  # any word may give a gap its sign, as in "5, in favour of A"
            yield from filter(str.isalpha, prose)

    read = partial(_read, low=low, high=high, counted=counted)
    return stated(_ITEMS_OWN.sub("solution", plain(reply)), read, mentions, cut_off=cut_off)


def _read(phrase: str, *, low: float, high: float, counted: bool) -> float | None:
    found = _ANSWER.fullmatch(str(_WORDS.get(phrase.lower().replace("-", " "), phrase)))
    if not found or float(found["whole"] or (100 if found["percent"] else high)) != high:
        return None
    written = [end for end in (found["low"], found["high"]) if end]
    ends = [float(end) for end in written]
    too_wide = ends[-1] - ends[0] > (25 if high == 100 else 0)
    fractions = any("." in end and 0 < abs(float(end)) <= 1 for end in written)
    may_be_a_share = counted and fractions and not found["percent"]
    if too_wide or may_be_a_share or not low <= ends[0] <= ends[-1] <= high:
        return None
    return sum(ends) / len(ends)
