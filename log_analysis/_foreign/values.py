"""One column of outcomes or predictions, read as fractions."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from log_analysis._foreign.recipe import Recipe, Scale, parse_scale
from log_analysis.tabular import TextTable, parse_number, parse_outcome

OPTIONS = {"outcome": "--outcome-scale", "prediction": "--scale"}
"""The two roles, and the option that gives each one's scale."""
_ROUNDING = 1e-6


@dataclass
class Values:
    """The arrays run along the column's distinct cells."""

    table: TextTable
    name: str
    role: str
    scale: Scale
    numbers: NDArray[np.float64]
    """As they are written; NaN where there is none."""
    scaled: NDArray[np.bool_]
    """False where the cell states a fraction itself: `35%`, or a word."""
    unread: list[int] = field(default_factory=list)

    @property
    def cells(self) -> list[str]:
        return self.table.by_name[self.name].cells

    @property
    def codes(self) -> NDArray[np.int32]:
        return np.frombuffer(self.table.by_name[self.name].codes, np.int32)

    @property
    def fractions(self) -> NDArray[np.float64]:
        low, high = self.scale
        return np.where(self.scaled, (self.numbers - low) / (high - low), self.numbers).round(12)

    @property
    def outside(self) -> NDArray[np.bool_]:
        return (self.fractions < -_ROUNDING) | (self.fractions > 1 + _ROUNDING)

    def by_row(self) -> NDArray[np.float64]:
        return np.asarray(self.fractions.clip(0, 1)[self.codes])

    def rows_of(self, cells: NDArray[np.intp] | list[int]) -> Counter[str]:
        """How many rows hold each of these cells."""
        times, found = np.bincount(self.codes, minlength=len(self.cells)), Counter[str]()
        for at in cells:
            found[self.cells[at].strip()] += int(times[at])
        return found

    def problems(self) -> list[str]:
        found = []
        if self.unread:
            kind = "an outcome" if self.role == "outcome" else "a number"
            fix = "--true, --false or --missing" if self.role == "outcome" else "--missing"
            cell = repr(self.cells[self.unread[0]][:40])
            found.append(self._at(self.unread, f"{cell} is not {kind}", f"read it by {fix}"))
        if len(outside := np.flatnonzero(self.outside)):
            low, high = self.scale
            cause = f"{self.cells[outside[0]].strip()[:40]} is not from {low:.12g} to {high:.12g}"
            if (
                self.role == "prediction"
                and self.scale == Scale()
                and self.numbers[outside[0]] > 10
            ):
                cause += ", so may be a percentage"
            found.append(self._at(outside, cause, f"divide it by {OPTIONS[self.role]}"))
        return found

    def _at(self, cells: NDArray[np.intp] | list[int], cause: str, fix: str) -> str:
        rows = np.flatnonzero(np.isin(self.codes, cells))
        more = f" (the first of {len(rows):,} such rows)" * (len(rows) > 1)
        problem = f"{self.name[:40]} {cause}{more}. Correct it, or let selfknow import {fix}."
        return str(self.table.error(self.table.numbers[rows[0]], problem))


def read_values(table: TextTable, name: str, role: str, recipe: Recipe) -> Values:
    scale = parse_scale(recipe.outcome_scale if role == "outcome" else recipe.scale, OPTIONS[role])
    meanings = [(recipe.true, 1.0), (recipe.false, 0.0)] if role == "outcome" else []
    named = {
        word.strip().lower(): value
        for words, value in (*meanings, (recipe.missing, np.nan))
        for word in words
    }
    parse = parse_outcome if role == "outcome" else parse_number
    numbers, scaled, unread = list[float | None](), [], []
    for at, cell in enumerate(table.by_name[name].cells):
        word = cell.strip().lower()
        scaled.append(word not in named and (word[-1:].isdigit() or word[-1:] in ".,"))
        try:
            numbers.append(named[word] if word in named else parse(word))
        except ValueError:
            numbers.append(None)
            unread.append(at)
    found = np.array(numbers, dtype=float)
    for word, value in named.items():  # -1 is also -1.0
        if word.lstrip("-").replace(".", "", 1).isdecimal():
            same = found == float(word)
            found[same], scaled = value, list(np.array(scaled) & ~same)
    return Values(table, name, role, scale, found, np.array(scaled, dtype=bool), unread)
