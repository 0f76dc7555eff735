"""Rewrite English number words from zero to a hundred as digits."""

import re

_SMALL = {
    word: value
    for value, word in enumerate(
        re.findall(
            r"\w+",
            "zero one two three four five six seven eight nine ten eleven twelve thirteen "
            "fourteen fifteen sixteen seventeen eighteen nineteen",
        )
    )
}
_TENS = {
    word: 10 * value
    for value, word in enumerate(
        ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"), start=2
    )
}
_UNITS = "|".join(list(_SMALL)[1:10])
_WORDS = re.compile(
    rf"\b(?:(?:(?P<hundreds>a|{_UNITS})[ -])?hundred"
    rf"|(?P<tens>{'|'.join(_TENS)})(?:[ -](?P<units>{_UNITS}))?"
    rf"|(?P<small>{'|'.join(_SMALL)}))\b",
    re.IGNORECASE,
)
_COUNTING_ONE = re.compile(r"\.?$| (?:out of|in|percent|or|to)\b", re.IGNORECASE)
_SIGN = re.compile(r"\b(?:minus|negative) (?=\d)", re.IGNORECASE)


def words_to_digits(text: str) -> str:
    """Small numbers that are more often prose ("a hard one", "the two") stay words."""

    def digits(match: re.Match[str]) -> str:
        if match["tens"]:
            return str(_TENS[match["tens"].lower()] + _SMALL[(match["units"] or "zero").lower()])
        if not match["small"]:
            return str(100 * _SMALL.get((match["hundreds"] or "").lower(), 1))
        value = _SMALL[match["small"].lower()]
        before = text[max(0, match.start() - 14) : match.start()].lower()
        if value == 1:
            led = not before or before.endswith((": ", "about ", "around ", "say ", "only "))
            return "1" if led and _COUNTING_ONE.match(text, match.end()) else match[0]
        return match[0] if before.endswith(("the ", "these ", "those ")) else str(value)

    # IGNORECASE also matches letters such as the dotless i, which the tables lack.
    rewritten = _WORDS.sub(lambda match: digits(match) if match[0].isascii() else match[0], text)
    return _SIGN.sub("-", rewritten)
