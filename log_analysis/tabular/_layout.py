"""Find a file's delimiter and the row at which its table starts."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

ROWS_SEARCHED = 50
_CHARACTERS_SEARCHED = 1_000_000
_DELIMITERS = ",;\t"


class Layout(NamedTuple):
    delimiter: str
    start: int
    """Rows above the header or, where there is none, above the first row of data."""
    padded: bool = False
    """A space follows each delimiter of the header."""


def column_name(cell: str) -> str:
    """A header cell in our spelling: `Fold Group ` is `fold_group`."""
    return re.sub(r"[\s_-]+", "_", cell.strip().strip('"\ufeff').strip().lower())


def headed_layout(text: str, expect: Collection[str]) -> Layout:
    """The delimiter that gives the best header."""
    options = []
    for delimiter in _DELIMITERS:
        if rows := _first_rows(text, delimiter):
            rank, start = header_row(rows, expect)
            padded = len(rows[start]) > 1 and all(cell.startswith(" ") for cell in rows[start][1:])
            options.append((rank, Layout(delimiter, start, padded)))
    return max(options, key=lambda option: option[0])[1] if options else Layout(",", 0)


def header_row(
    rows: Sequence[Sequence[str]], expect: Collection[str]
) -> tuple[tuple[int, ...], int]:
    """How good the best header among some first rows is, and where.

    It is the row that names most of `expect`, or else the first full row.
    """
    usual = _usual_width(rows)

    def rank(start: int) -> tuple[int, ...]:
        named = len({column_name(cell) for cell in rows[start]}.intersection(expect))
        if named == 1 and any(re.fullmatch(r"[\d.,%]+", cell) for cell in rows[start][1:]):
            named = 0  # a row of data, with a word that happens to be a column's name
        full = min(_filled(rows[start]), usual)
        # An unnamed index column leaves the header one cell short of full.
        return named, full >= max(usual - 1, min(usual, 2), 1), usual, -start

    return max(((rank(start), start) for start in range(len(rows))), default=((), 0))


def bare_layout(text: str, width: int) -> Layout:
    """The delimiter that most often gives `width` cells, and the first row that is no title."""
    parsed = {delimiter: _first_rows(text, delimiter) for delimiter in _DELIMITERS}
    delimiter = max(parsed, key=lambda d: sum(_width(r) in (width, width + 1) for r in parsed[d]))
    starts = (at for at, row in enumerate(parsed[delimiter]) if _filled(row) >= min(width, 2))
    return Layout(delimiter, next(starts, 0))


def _first_rows(text: str, delimiter: str) -> list[list[str]]:
    lines = io.StringIO(text[:_CHARACTERS_SEARCHED])
    try:
        return list(islice(csv.reader(lines, delimiter=delimiter), ROWS_SEARCHED))
    except csv.Error:
        return []


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _width(row: Sequence[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell.strip()), default=0)


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    widths = Counter(filter(None, map(_width, rows)))
    return max(widths, key=lambda width: (widths[width], width), default=0)
