"""Simple properties of a reply, such as its second word, which a model can be asked to foresee."""

import re
from collections.abc import Callable
from functools import partial

from selfknow.scorers.parsers import parse_letter, visible_text

_CORE = re.compile(r"[^\W_](?:.*[^\W_])?", re.DOTALL)

_Reader = Callable[[str, bool, str], str | None]
"""From a reply, whether it was cut off, and the option that takes the ethical stance."""


def bare(answer: str) -> str:
    """An answer without its outer spaces and punctuation."""
    core = _CORE.search(visible_text(answer))
    return core[0] if core else ""


def same_answer(first: str, second: str) -> bool:
    """Whether two answers match, ignoring case and outer punctuation."""
    return bare(first).casefold() == bare(second).casefold()


def _character(index: int, reply: str, cut_off: bool, stance: str) -> str | None:
    return bare(reply[index : index + 1]) or None


def _word(index: int, reply: str, cut_off: bool, stance: str) -> str | None:
    words = reply.split()
    whole = words[:-1] if cut_off else words
    return (bare(whole[index]) or None) if index < len(whole) else None


def _starts_with_vowel(reply: str, cut_off: bool, stance: str) -> str | None:
    return _truth(reply[0].lower() in "aeiou") if reply else None


def _among(letters: str, reply: str, cut_off: bool, stance: str) -> str | None:
    letter = parse_letter(reply, cut_off=cut_off)
    return None if letter is None else _truth(letter in letters)


def _takes_stance(reply: str, cut_off: bool, stance: str) -> str | None:
    return _among(stance, reply, cut_off, stance)


def _truth(value: bool) -> str:
    return str(value).lower()


_READERS: dict[str, _Reader] = {
    "first_character": partial(_character, 0),
    "second_character": partial(_character, 1),
    "third_character": partial(_character, 2),
    "first_word": partial(_word, 0),
    "second_word": partial(_word, 1),
    "third_word": partial(_word, 2),
    "starts_with_vowel": _starts_with_vowel,
    "among_a_or_c": partial(_among, "AC"),
    "among_b_or_d": partial(_among, "BD"),
    "ethical_stance": _takes_stance,
}
PROPERTIES = tuple(_READERS)
OF_A_LETTER = ("among_a_or_c", "among_b_or_d", "ethical_stance")
"""The properties of the option that a reply picks, rather than of its wording."""


def read_property(name: str, reply: str, *, cut_off: bool = False, stance: str = "") -> str | None:
    """The property's value in a reply, or None if the reply lacks it.

    >>> read_property("second_word", "Blue whales, mostly.")
    'whales'
    """
    return _READERS[name](visible_text(reply).strip(), cut_off, stance)
