"""The leaderboard as the page shows it: the command's own table, cut to fit a sheet of paper."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from figures import _results, _text
from figures.style import FAMILY_COLOURS
from stats.cli.standings import standings as sheets
from stats.core.scores import ranking
from stats.core.view import View

_DEEPEST_SHADE = 0.5
"""Text stays readable on it."""
_MOST_COLUMNS = 9


class Entry(NamedTuple):
    text: str
    style: str = ""


class Standing(NamedTuple):
    method: str
    colour: str
    entries: list[Entry]
    cells: int = 0


@dataclass(frozen=True)
class Standings:
    headings: list[str]
    rows: list[Standing]
    legend: Sequence[str]
    evaluations: int = 0
    """How many of the last columns are evaluations."""

    @property
    def tables(self) -> list[slice]:
        """The columns of each table: the means, and then the evaluations if there are several."""
        first = len(self.headings) - self.evaluations
        starts = range(first, len(self.headings), _MOST_COLUMNS) if self.evaluations > 1 else ()
        return [slice(first), *(slice(at, at + _MOST_COLUMNS) for at in starts)]


def standings(view: View) -> Standings | None:
    """None if nothing was predicted."""
    if (board := _results.board(view)).empty:
        return None
    [sheet], by_method = sheets(view, board, "pearson"), dict(iter(board.groupby("method")))
    labels = [label for label in ranking(view).index if label in by_method]
    evaluations = [name for name in view.evaluations if name in set(board["evaluation"])]
    theirs = _results.overall(view.other)

    def ordered(entries: list[Entry], other: Entry) -> list[Entry]:
        each, (mean, interval, _, *rest) = entries[: len(evaluations)], entries[len(evaluations) :]
        return [mean, interval, other, *rest, *each]

    rows = []
    for label, (name, *texts) in zip(labels, sheet.rows.to_numpy(), strict=True):
        records = by_method[label].set_index("evaluation").reindex([*evaluations, _results.POOLED])
        shades = [*map(_shade, records["r"]), *[""] * (len(texts) - len(records))]
        entries = list(map(Entry, (_text.signed(str(text)) for text in texts), shades))
        colour = FAMILY_COLOURS[view.method(label).family]
        shown = ordered(entries, Entry(_other(theirs, label)))
        rows.append(Standing(name, colour, shown, int(records["cells"].iloc[-1])))
    headings = ordered([Entry(str(x)) for x in sheet.rows.columns[1:]], Entry(view.other.estimator))
    legend = [
        *sheet.legend,
        "MAE: the mean size of the error. bias: predicted less measured.",
        f"{view.other.estimator}: that estimator's mean and interval, on the cells it keeps.",
    ]
    return Standings([entry.text for entry in headings], rows, legend, len(evaluations))


def _other(scores: pd.DataFrame, label: str) -> str:
    if label not in scores.index:
        return "n/a"
    return _text.estimate(*scores[["r", "lo", "hi"]].to_numpy(float)[scores.index == label][0])


def _shade(r: float) -> str:
    if math.isnan(r):
        return ""
    return f"background:rgb(var(--{'above' if r > 0 else 'below'})/{abs(r) * _DEEPEST_SHADE:.2f})"
