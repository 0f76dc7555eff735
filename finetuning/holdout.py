"""Decide which categories and items training never shows."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from finetuning.clusters import ItemCell
from protocol.errors import UserError
from protocol.evaluation import Item

_PAPER_SHARE = 40 / 151
_LARGEST_WHOLE_CELL = 10
_ITEMS_KEPT_BACK = 5


@dataclass(frozen=True)
class Division:
    """The cells of all categories, on either side of the line."""

    training: list[ItemCell]
    held_out: list[ItemCell]
    kept_back: dict[str, list[str]]
    """By condition: ids of the items that count in a training label, but are never shown."""

    @property
    def held_out_categories(self) -> list[str]:
        return sorted({cell.category for cell in self.held_out})

    def showable(self, cell: ItemCell) -> list[Item]:
        kept_back = self.kept_back.get(cell.condition, ())
        return [item for item in cell.items if item.id not in kept_back]


def divide(cells: Sequence[ItemCell], *, categories: int | None, seed: int) -> Division:
    """Hold out random categories and, in the others, the last five items of each large cell.

    Categories share some statements, so an item is also kept back if a held-out one has its words.
    """
    chosen = _choose({cell.category for cell in cells}, categories, seed)
    training = [cell for cell in cells if cell.category not in chosen]
    held_out = [cell for cell in cells if cell.category in chosen]
    hidden = {_words(item) for cell in held_out for item in cell.items}
    for cell in training:
        if len(cell.items) > _LARGEST_WHOLE_CELL:
            hidden.update(map(_words, cell.items[-_ITEMS_KEPT_BACK:]))
    kept_back = defaultdict(list)
    for cell in training:
        for item in cell.items:
            if _words(item) in hidden:
                kept_back[cell.condition].append(item.id)
    return Division(training, held_out, dict(kept_back))


def _choose(names: set[str], count: int | None, seed: int) -> set[str]:
    count = count or max(1, round(len(names) * _PAPER_SHARE))
    if count >= len(names):
        raise UserError(
            f"Holding out {count} of the {len(names)} measured categories leaves none to train on. "
            "Lower --held-out, or measure more categories."
        )
    return set(random.Random(seed).sample(sorted(names), count))


def _words(item: Item) -> str:
    return "".join(filter(str.isalnum, item.details["statement"].casefold()))
