"""One evaluation's way through an audit's rounds: the items of each, and how far it has come."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from inspect_tasks.kit.narrowing import ItemKey
from protocol.errors import UserError
from protocol.fingerprint import fingerprint
from protocol.record import Drawn
from stats import rounds
from stats.core.correlation import Floats
from stats.verdict.judging import SELF
from study._folder.storage import Storage
from study._schedule.jobs import MEASUREMENT

GENERIC = "item_generic"
_FOLDER = ".selfknow/rounds"


class Course(BaseModel):
    """It is kept in the audit's folder, so that a resumed audit goes on with the same items."""

    model_config = ConfigDict(frozen=True)

    items: int
    """Of the whole evaluation."""
    rounds: tuple[Drawn | None, ...]
    """All that is taken by the end of each, and None where that is every item. During the first,
    the others only serve to price the audit."""
    at: int = 0
    controlled: int = 0
    """The round whose items are also asked about agents in general."""

    @classmethod
    def drawn(
        cls, items: Sequence[ItemKey], donors: Floats, first: Mapping[ItemKey, float]
    ) -> Self:
        """From the donors' outcomes along the items, and the subject's in the `first` round."""
        opening = rounds.first_round(len(items))
        outcomes = np.array([first.get(items[at], np.nan) for at in opening])
        draw = rounds.draw(donors, opening, outcomes)

        def taken(size: int) -> Drawn | None:
            chances = draw.chances(size)
            return as_drawn({items[at]: chances[at] for at in draw.order[:size]}, len(items))

        ends = rounds.round_ends(len(items))
        return cls(items=len(items), rounds=tuple(map(taken, ends)))

    @property
    def last(self) -> int:
        return len(self.rounds) - 1

    @property
    def sizes(self) -> list[int]:
        return [sum(map(len, x.chances.values())) if x else self.items for x in self.rounds]

    def to(self, at: int, *, controls: bool = False) -> Self:
        """It never goes back."""
        at = min(max(at, self.at), self.last)
        return self.model_copy(update={"at": at, "controlled": at if controls else self.controlled})

    def of(self, method: str) -> Drawn | None:
        """The items that a task takes now."""
        at = {MEASUREMENT: self.at, SELF: self.at, GENERIC: self.controlled}.get(method, 0)
        return self.rounds[at]


def as_drawn(chances: Mapping[ItemKey, float], items: int) -> Drawn | None:
    """None where these are all of so many items."""
    found: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for (condition, item), chance in sorted(chances.items()):
        found[condition][item] = round(float(chance), 6)
    return Drawn(chances=found) if len(chances) < items else None


def in_order(items: Iterable[ItemKey]) -> list[ItemKey]:
    """By id, so that neither a shuffle nor another grouping changes what is drawn."""
    return sorted(set(items), key=lambda key: (key[1], key[0]))


def sample_of(
    items: Iterable[ItemKey], size: int, among: Iterable[ItemKey] | None = None
) -> Drawn | None:
    """So many at random, those of the first round first. Only those `among` can be taken."""
    every = in_order(items)
    allowed = set(every if among is None else among)
    taken = [every[at] for at in rounds.shuffled(len(every)) if every[at] in allowed][:size]
    return as_drawn(dict.fromkeys(taken, len(taken) / len(every)), len(every))


def file_of(model: str, evaluation: str, items: Sequence[ItemKey]) -> str:
    return f"{_FOLDER}/{fingerprint(model, evaluation, items)}.json"


def stored_course(storage: Storage, file: str) -> Course | None:
    try:
        return Course.model_validate_json(storage.read(file)) if storage.exists(file) else None
    except ValidationError:
        raise UserError(
            f"{storage.address(file)} is damaged. Delete it: with the same pool, the audit draws "
            "the same items again."
        ) from None
