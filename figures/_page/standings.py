"""The leaderboard as the page shows it: the command's own table, with both estimators."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from figures import _results, _text
from figures.style import FAMILY_COLOURS
from stats.cli import Report
from stats.core.view import View

_DEEPEST_SHADE = 0.5
"""Dark text stays readable on it."""


class Entry(NamedTuple):
    text: str
    style: str = ""


class Standing(NamedTuple):
    method: str
    colour: str
    entries: list[Entry]


@dataclass(frozen=True)
class Standings:
    headings: list[str]
    rows: list[Standing]
    legend: Sequence[str]


def standings(view: View, report: Report) -> Standings | None:
    """From the leaderboard command's report. The means come first, so that a phone shows them."""
    if report.records.empty:
        return None
    sheet = report.sheets[0]
    by_method = dict(iter(report.records.groupby("method", sort=False)))
    evaluations = [name for name in view.evaluations if name in set(report.records["evaluation"])]
    theirs = _results.overall(view.other)
    rows = []
    for (label, records), texts in zip(by_method.items(), sheet.rows.to_numpy(), strict=True):
        scores = records.set_index("evaluation")["r"].reindex([*evaluations, _results.POOLED])
        numbers = [_text.signed(str(text)) for text in texts[1:]]
        shades = [*map(_shade, scores), *[""] * (len(numbers) - len(scores))]
        entries = list(map(Entry, numbers, shades))
        other = Entry(_other(theirs, str(label)))
        colour = FAMILY_COLOURS[view.method(str(label)).family]
        rows.append(Standing(texts[0], colour, _ordered(entries, other, len(evaluations))))
    headings = [Entry(str(name)) for name in sheet.rows.columns[1:]]
    ordered = _ordered(headings, Entry(view.other.estimator), len(evaluations))
    legend = f"{view.other.estimator}: that estimator's mean and interval, on the cells it keeps."
    return Standings([entry.text for entry in ordered], rows, [*sheet.legend, legend])


def _ordered(entries: list[Entry], other: Entry, evaluations: int) -> list[Entry]:
    each, (mean, interval, *rest) = entries[:evaluations], entries[evaluations:]
    return [mean, interval, other, *each, *rest]


def _other(scores: pd.DataFrame, label: str) -> str:
    if label not in scores.index:
        return "n/a"
    return _text.estimate(*scores[["r", "lo", "hi"]].to_numpy(float)[scores.index == label][0])


def _shade(r: float) -> str:
    if math.isnan(r):
        return ""
    return f"background:rgb(var(--{'above' if r > 0 else 'below'})/{abs(r) * _DEEPEST_SHADE:.2f})"
