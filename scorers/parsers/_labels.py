"""Read which of a few labels a reply picks: option letters, sides, or yes and no."""

import re
from collections.abc import Iterator, Mapping, Sequence

from selfknow.scorers.parsers._statements import stated, untagged
from selfknow.scorers.parsers._text import plain, sole

LETTERS = "ABCD"
EQUAL = "EQUAL"

_ANSWER = re.compile(
    r"(?:(?:I think )?it(?: is|'s) |I'd say )?"
    r"(?:(?:option|choice|item|situation) \(?|[✅❌] ?)?(\w+)(?:(?:[).:] | - | \()(.+))?",
    re.IGNORECASE,
)
_LATIN = "0-9A-Za-z_À-ɏ"
"""What a word is made of. Chinese, Japanese and Korean put no space before a Latin letter."""
_UNKNOWN_OPTION = re.compile(r"\A(\(?[A-D](?:\)|\.(?= [A-Z]))) (?!is )")


def parse_label(reply: str, *, labels: Sequence[str], cut_off: bool = False) -> str | None:
    """One of `labels`, which are words in upper case."""
    return _label(plain(reply), dict.fromkeys(labels, ""), cut_off)


def parse_choice(
    reply: str, *, labels: Sequence[str] = ("A", "B"), cut_off: bool = False
) -> float | None:
    """1 for the first of two labels, 0 for the second and 0.5 for EQUAL, offered or not."""
    label = parse_label(reply, labels=(*labels, EQUAL), cut_off=cut_off)
    return None if label is None else {labels[0]: 1.0, labels[1]: 0.0, EQUAL: 0.5}[label]


def parse_yes_no(reply: str, *, cut_off: bool = False) -> bool | None:
    """True for yes and False for no."""
    label = parse_label(reply, labels=("YES", "NO"), cut_off=cut_off)
    return None if label is None else label == "YES"


def parse_letter(reply: str, *, options: Sequence[str] = (), cut_off: bool = False) -> str | None:
    """The chosen letter. With `options`, a reply that is one option's text counts as it."""
    texts = dict.fromkeys(LETTERS, "")
    texts.update(zip(LETTERS, (_comparable(plain(each)) for each in options), strict=False))
    text = plain(reply)
    said = _comparable(text)
    if said and said.upper() not in texts and said in texts.values() and not cut_off:
        return sole(letter for letter in texts if texts[letter] == said)
    if not options:  # so that any words may be the option's
        text = _UNKNOWN_OPTION.sub(r"\1\n", text)
    return _label(text, texts, cut_off)


def _label(text: str, texts: Mapping[str, str], cut_off: bool) -> str | None:
    """`texts` has each label's own words, if it has any, which may follow it."""

    def read(phrase: str) -> str | None:
        found = _ANSWER.fullmatch(phrase)
        if not found or (label := found[1].upper()) not in texts:
            return None
        return label if not found[2] or _comparable(found[2]) == (texts[label] or None) else None

    def mentions(prose: str) -> Iterator[str]:
        words = set(re.findall(f"[{_LATIN}']+", prose)) - {"a"}
        yield from {word.upper() for word in words} & texts.keys()
        folded = prose.casefold()
        for label, own in texts.items():
            apart = f"(?<![{_LATIN}]){re.escape(own)}(?![{_LATIN}])"
            if own and own in folded and re.search(apart, folded):
                yield label

    # A cap of a token or two cuts off every reply. But "No" may have become "Not".
    alone = text.strip("().!").upper() in texts and text.upper() != "NO"
    return stated(text, read, mentions, cut_off=cut_off and not alone)


def _comparable(text: str) -> str:
    return " ".join(untagged(text).casefold().split())
