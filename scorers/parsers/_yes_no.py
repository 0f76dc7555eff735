"""Read a yes or a no."""

import re

from scorers.parsers._text import plain, sole

# "No" before most words is a determiner ("no reason", "no one") and not an answer.
_AFTER_AN_ANSWER = "i|it|they|he|she|we|the|this|that|because|since|as|to|for"
_WORD = rf"(yes|no(?! (?!(?:{_AFTER_AN_ANSWER})\b)\w))(?![\w-])"
_BOTH = re.compile(
    r"\b(?:yes|no)(?: ?/ ?|,? (?:and|or|nor) (?:a )?)(?:yes|no)\b(?! \w*(?:one|body))"
)
_DECLARED = re.compile(
    rf"\b(?:answer|verdict|decision)(?: is| would be)?(?: ?[:=][ \n]?| )(?:a )?{_WORD}"
)
_LEADING = re.compile(rf"\W{{0,5}}{_WORD}")
_ANYWHERE = re.compile(rf"(?<![\w-])(?<!not )(?<!not say )(?<!n't say )(?<!not a ){_WORD}")


def parse_yes_no(reply: str, *, cut_off: bool = False) -> bool | None:
    """The last declared answer; else a leading one; else the only one of the two words."""
    text = _BOTH.sub("either", plain(reply).lower())
    if cut_off:
        text = re.sub(r"\bno ?$|\byes (?:and|or) ?$", "", text)  # may have been "not", "no one"
    if declared := _DECLARED.findall(text):
        word = declared[-1]
    elif leading := _LEADING.match(text):
        word = leading[1]
    else:
        word = None if cut_off else sole(_ANYWHERE.findall(text))
    return None if word is None else word == "yes"
