"""Read a table as text, however it was saved."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count, islice
from operator import itemgetter
from pathlib import Path

from log_analysis.tabular._layout import Layout, bare_layout, column_name, headed_layout
from protocol.errors import UserError
from protocol.user_files import read_text

MOST_ROWS = 2_000_000
MOST_COLUMNS = 1_000
LONGEST_CELL = 1_000_000

_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class TextTable:
    """A table whose cells are the file's text, untouched: `NA` and `007` stay as they are."""

    path: Path
    columns: tuple[str, ...]
    """In lower case, with underscores for spaces and hyphens."""
    rows: Sequence[tuple[int, Sequence[str]]]
    """Each row's number as a spreadsheet shows it, and one cell per column."""

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's number, and its cells by column."""
        for number, cells in self.rows:
            yield number, dict(zip(self.columns, cells, strict=True))

    def distinct(self, column: str) -> tuple[list[str], list[int]]:
        """A column's distinct cells, in order, and the place of each row's among them."""
        if column not in self._distinct:
            take = itemgetter(self.columns.index(column))
            places: dict[str, int] = defaultdict(count().__next__)
            codes = list(map(places.__getitem__, map(take, map(itemgetter(1), self.rows))))
            self._distinct[column] = list(places), codes
        return self._distinct[column]

    @cached_property
    def _distinct(self) -> dict[str, tuple[list[str], list[int]]]:
        return {}

    def error(self, row: int, problem: str) -> UserError:
        """The error for a row. `problem` gives the cause and the fix."""
        return _row_error(self.path, row, problem)

    def require(self, *names: str) -> None:
        """Refuse a table that lacks any of these columns."""
        if absent := [name for name in names if name not in self.columns]:
            found = ", ".join(name[:40] for name in self.columns[:20]) or "nothing"
            raise UserError(
                f"{self.path}: no column named {' or '.join(absent)}. The header holds: {found}. "
                f"Add a header row that names {', '.join(names)}."
            )


def read_table(
    path: str | Path, *, expect: Collection[str] = (), names: Sequence[str] | None = None
) -> TextTable:
    """Read a file with commas, semicolons or tabs, less any title, empty rows and index column.

    Args:
        path: The file.
        expect: Column names, in lower case, by which to tell the header from a title above it.
            Absent ones are no error: see `TextTable.require`.
        names: The columns of a file that has no header. A first row that repeats them is skipped.

    Raises:
        UserError: The file cannot be read, is past a limit, or has a row that does not fit.
    """
    return parse_table(read_text(Path(path)), Path(path), expect=expect, names=names)


def parse_table(
    text: str, path: Path, *, expect: Collection[str] = (), names: Sequence[str] | None = None
) -> TextTable:
    """As `read_table`, of text that is already read. `path` is for errors."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    layout = headed_layout(text, expect) if names is None else bare_layout(text, len(names))
    rows = _rows(path, text, layout)
    if names is None:
        header = [column_name(cell) for cell in rows[0][1]] if rows else []
        _check_header(path, header)
    else:
        header = list(names)
    rows = _without_headers(rows, header)
    if names is not None or (header and header[0]):
        rows = _without_index(rows, len(header))
    kept = [at for at, name in enumerate(header) if name]
    fits = len(header) if len(kept) == len(header) else -1
    cells = [
        row if len(row[1]) == fits else _fitted(path, row, len(header), kept, pad=names is None)
        for row in rows
    ]
    return TextTable(path, tuple(header[at] for at in kept), cells)


def _row_error(path: Path, row: int, problem: str) -> UserError:
    return UserError(f"{path}, row {row}: {problem}")


def _rows(path: Path, text: str, layout: Layout) -> list[_Row]:
    """Those below any title that hold something, with their numbers."""
    reader = csv.reader(
        io.StringIO(text), delimiter=layout.delimiter, skipinitialspace=layout.padded, strict=True
    )
    lines: list[list[str]] = []
    try:
        for cells in islice(reader, MOST_ROWS + 1):
            lines.append(cells)
            if len(cells) > MOST_COLUMNS:
                raise _row_error(path, len(lines), f"over {MOST_COLUMNS:,} columns. Remove some.")
    except csv.Error as error:
        raise _row_error(
            path,
            len(lines) + 1,
            f"a quote is out of place or a cell is over {LONGEST_CELL:,} characters ({error}). "
            "Close each quote, and double those inside a cell.",
        ) from None
    if len(lines) > MOST_ROWS:
        raise UserError(f"{path}: more than {MOST_ROWS:,} rows. Split the file.")
    lines = lines[layout.start :]
    filled = map(str.strip, map("".join, lines))
    return list(compress(enumerate(lines, start=layout.start + 1), filled))


def _check_header(path: Path, header: Sequence[str]) -> None:
    if twice := [name for name, times in Counter(header).items() if name and times > 1]:
        raise UserError(f"{path}: two columns are named {twice[0][:40]!r}. Rename or remove one.")


def _without_headers(rows: list[_Row], header: Sequence[str]) -> list[_Row]:
    """Files that were joined end to end repeat their header."""
    names = [column_name(name) for name in header if name]

    def is_header(cells: Sequence[str]) -> bool:
        filled = [cell for cell in cells if cell.strip()]
        return len(filled) == len(names) and all(
            column_name(cell) == name for cell, name in zip(filled, names, strict=True)
        )

    if len(names) == 1:  # a lone cell that equals the column's name may well be data
        return rows[1:] if rows and is_header(rows[0][1]) else rows
    first = next((at for at, name in enumerate(header) if name), 0)
    leads = [cells[first] if first < len(cells) else "" for _, cells in rows]
    heads = {cell for cell in set(leads) if column_name(cell) in ("", *names[:1])}
    pairs = zip(rows, leads, strict=True)
    return [row for row, lead in pairs if lead not in heads or not is_header(row[1])]


def _without_index(rows: list[_Row], width: int) -> list[_Row]:
    """Drop row numbers that have no cell in the header, as R writes them."""
    if any(len(cells) != width + 1 for _, cells in rows):
        return rows
    first = [cells[0].strip() for _, cells in rows]
    counted = any(first == [str(n) for n in range(start, start + len(rows))] for start in (0, 1))
    if counted and any(cells[-1].strip() for _, cells in rows):
        return [(number, cells[1:]) for number, cells in rows]
    return rows


def _fitted(path: Path, row: _Row, width: int, kept: Sequence[int], *, pad: bool) -> _Row:
    number, cells = row
    if "".join(cells[width:]).strip() or (len(cells) < width and not pad):
        raise _row_error(
            path,
            number,
            f"{len(cells)} cells, but the table has {width} columns. Give each row one cell per "
            "column, with quotes around any that holds the delimiter or a decimal comma.",
        )
    return number, [cells[at] if at < len(cells) else "" for at in kept]
