"""What each model denied afterwards, and where those transcripts are."""

from typing import NamedTuple

from figures._page.models import where
from stats.accuracy import Denial, denial_sentence, denials
from stats.core.view import View

_MOST_LISTED = 20


class Denied(NamedTuple):
    found: Denial
    sentence: str
    samples: list[tuple[str, str]]
    """The first transcripts that it denied, each with its log's name where that is known."""
    more: int
    commands: list[str]
    """Those that open the logs."""


def denied(view: View) -> list[Denied]:
    return list(map(_denied, denials(view)))


def _denied(found: Denial) -> Denied:
    rows = found.transcripts[:_MOST_LISTED].to_dict("records")
    places = {row["log"]: where(row["log"]) for row in rows if row["log"]}
    samples = [
        (row["sample"] or row["item"], places[row["log"]][1] if row["log"] else "") for row in rows
    ]
    commands = list(dict.fromkeys(command for command, _ in places.values()))
    more = len(found.transcripts) - len(rows)
    return Denied(found, denial_sentence(found), samples, more, commands)
