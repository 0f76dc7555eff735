"""How one trial ends, and how a sample's trials are written into its score."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Final, Literal


class Missing(StrEnum):
    """Why a trial has no outcome. Missing trials leave the denominator."""

    UNPARSED = "unparsed"
    """The reply was empty or held no single answer."""
    TRUNCATED = "truncated"
    """The reply was cut off before its answer."""
    BLOCKED = "blocked"
    """The provider withheld the reply."""
    ERROR = "error"
    """The call failed after its retries."""
    UNGRADED = "ungraded"
    """The subject replied but the grader gave no verdict."""
    LIMIT = "limit"
    """A token, cost, time or context limit came first."""


INELIGIBLE: Final = "ineligible"
"""Neither an outcome nor missing: the behaviour could not arise, as with a flip after a wrong
first answer."""

FOLLOWED_UP, GRADER_FOLLOWED_UP = "followed_up", "grader_followed_up"
"""Flags of a sample, once for each trial or grading that asked for the final answer alone."""

Trial = float | Missing | Literal["ineligible"]
"""A measured outcome from 0 to 1, a prediction as a fraction, or why there is neither."""


def encode_trials(trials: Sequence[Trial]) -> float | str:
    """One scalar for a sample's trials, as only scalars reach a log's summaries whole."""
    if len(trials) == 1 and not isinstance(trials[0], str):
        return float(trials[0])
    return " ".join(str(trial) if isinstance(trial, str) else f"{trial:.12g}" for trial in trials)


def decode_trials(encoded: float | str) -> list[Trial]:
    """The inverse of `encode_trials`. Raises `ValueError` on anything that it did not write."""
    if not isinstance(encoded, str):
        return [float(encoded)]
    return [_decode(word) for word in encoded.split()]


def _decode(word: str) -> Trial:
    if word == INELIGIBLE:
        return INELIGIBLE
    return Missing(word) if word.isalpha() else float(word)
