"""A table as text. Every format becomes one in the same way, so all get the same checks."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, count, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from log_analysis.tabular._layout import column_name
from protocol.errors import UserError
from protocol.user_files import MOST_BYTES

MOST_ROWS = 2_000_000
MOST_COLUMNS = 1_000
LONGEST_CELL = 1_000_000
_ROWS_AT_ONCE = 500

Row = tuple[int, Sequence[str]]
"""A row's number, as a spreadsheet or an editor shows it, and its cells."""


class Column(NamedTuple):
    heading: str
    """As the file spells it."""
    cells: list[str]
    """The distinct ones, in order."""
    codes: "array[int]"
    """The place of each row's cell among them."""


@dataclass(frozen=True, eq=False)
class TextTable:
    """A table whose cells are the file's text, untouched: `NA` and `007` stay as they are."""

    path: Path
    numbers: "array[int]"
    """Of each row."""
    by_name: Mapping[str, Column]
    sheet: str = ""
    """Its name, in a workbook that has several."""

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def columns(self) -> tuple[str, ...]:
        """In lower case, with underscores for spaces and hyphens."""
        return tuple(self.by_name)

    @property
    def place(self) -> str:
        return place_of(self.path, self.sheet)

    @property
    def rows(self) -> list[tuple[int, list[str]]]:
        """Each row's number, and one cell for each column."""
        columns = [map(each.cells.__getitem__, each.codes) for each in self.by_name.values()]
        return [(number, cells) for number, *cells in zip(self.numbers, *columns, strict=True)]

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's number, and its cells by column."""
        for number, cells in self.rows:
            yield number, dict(zip(self.by_name, cells, strict=True))

    def head(self, rows: int) -> "TextTable":
        columns = {
            name: Column(x.heading, x.cells[: max(x.codes[:rows]) + 1], x.codes[:rows])
            for name, x in self.by_name.items()
        }
        return replace(self, numbers=self.numbers[:rows], by_name=columns)

    def error(self, row: int, problem: str) -> UserError:
        """The error for a row. `problem` gives the cause and the fix."""
        return row_error(self.place, row, problem)

    def require(self, *names: str) -> None:
        """Refuse a table that lacks any of these columns."""
        if absent := [name for name in names if name not in self.by_name]:
            raise UserError(
                f"{self.place}: no column named {' or '.join(absent)}. The header holds: "
                f"{self.header_in_words()}. Add a header row that names {', '.join(names)}."
            )

    def header_in_words(self) -> str:
        shown = (name[:40] if name.isprintable() else ascii(name[:40]) for name in self.by_name)
        return ", ".join(islice(shown, 20)) or "nothing"


def place_of(path: Path, sheet: str) -> str:
    return f"{path}, sheet {sheet!r}" if sheet else str(path)


def row_error(place: str | Path, row: int, problem: str) -> UserError:
    return UserError(f"{place}, row {row}: {problem}")


def check_size(place: str | Path, *, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    if rows > MOST_ROWS:
        raise UserError(f"{place}: more than {MOST_ROWS:,} rows. Split the file.")
    if columns > MOST_COLUMNS:
        raise UserError(f"{place}: over {MOST_COLUMNS:,} columns. Remove some.")
    if size > MOST_BYTES:
        raise UserError(
            f"{place} unpacks to over {MOST_BYTES // 2**20} MB. Remove the columns that hold long "
            "texts, or split the file."
        )


def tabulate(
    path: Path, rows: Iterable[Row], names: Sequence[str] | None = None, sheet: str = ""
) -> TextTable:
    """From the rows below any title. Without `names`, the first that holds something is the header.

    Empty rows, repeats of the header, and columns without a name are dropped.
    """
    place = place_of(path, sheet)
    chunks = filter(None, _filled_chunks(place, iter(rows)))
    first = next(chunks, [])
    headings = list(names) if names is not None else list(first.pop(0)[1] if first else ())
    header = list(map(column_name, headings))
    if twice := [name for name, times in Counter(header).items() if name and times > 1]:
        raise UserError(f"{place}: two columns are named {twice[0][:40]!r}. Rename or remove one.")
    if names is not None and first and _is_header(first[0][1], header):
        del first[0]
    numbered = any(header[:1]) and _is_numbered(_without_headers(first, header), len(header))
    numbers = array("i")
    found = {at: (defaultdict[str, int](count().__next__), array("i")) for at in range(len(header))}
    found = {at: each for at, each in found.items() if header[at]}
    for chunk in (_without_headers(each, header) for each in chain([first], chunks)):
        lines = [cells[1:] if numbered else cells for _, cells in chunk]
        if set(map(len, lines)) != {len(header)}:
            pairs = zip(chunk, lines, strict=True)
            lines = [_fitted(place, n, x, len(header), pad=names is None) for (n, _), x in pairs]
        numbers.extend(map(itemgetter(0), chunk))
        for at, cells in enumerate(zip(*lines, strict=True)):
            if at in found:
                found[at][1].extend(map(found[at][0].__getitem__, cells))
    columns = {header[at]: Column(headings[at], list(x), codes) for at, (x, codes) in found.items()}
    return TextTable(path, numbers, columns, sheet)


def _filled_chunks(place: str, rows: Iterator[Row]) -> Iterator[list[Row]]:
    """The rows that hold something, a few at a time, for as long as they keep to the limits."""
    size = total = 0
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        lines = list(map(itemgetter(1), chunk))
        if max(map(len, lines)) > MOST_COLUMNS:
            number = next(number for number, cells in chunk if len(cells) > MOST_COLUMNS)
            raise row_error(place, number, f"over {MOST_COLUMNS:,} columns. Remove some.")
        # Counted before anything is joined, as a compressed file can repeat a long cell for free.
        characters = sum(map(len, chain.from_iterable(lines)))
        size, total = size + characters + sum(map(len, lines)), total + len(chunk)
        check_size(place, rows=total - 1, size=size)
        for number, cells in chunk if characters > LONGEST_CELL else ():
            if max(map(len, cells), default=0) > LONGEST_CELL:
                problem = f"a cell is over {LONGEST_CELL:,} characters. Shorten it."
                raise row_error(place, number, problem)
        yield list(compress(chunk, map(str.strip, map("".join, lines))))


def _is_header(cells: Sequence[str], header: Sequence[str]) -> bool:
    return [column_name(x) for x in cells if x.strip()] == [name for name in header if name]


def _without_headers(rows: list[Row], header: Sequence[str]) -> list[Row]:
    """Files that were joined end to end repeat their header."""
    named = [at for at, name in enumerate(header) if name]
    if len(named) < 2:  # a lone cell that equals the column's name may well be data
        return rows
    at, name = named[0], header[named[0]]
    leads = [cells[at] if at < len(cells) else "" for _, cells in rows]
    # The first test spares the second on most cells.
    heads = {x for x in set(leads) if name[0] in x.lower() and column_name(x) == name}
    if not heads:
        return rows
    pairs = zip(rows, leads, strict=True)
    return [row for row, lead in pairs if lead not in heads or not _is_header(row[1], header)]


def _is_numbered(rows: Sequence[Row], width: int) -> bool:
    """Whether these first rows have numbers without a cell in the header, as R writes them."""
    if any(len(cells) != width + 1 for _, cells in rows):
        return False
    first = [cells[0].strip() for _, cells in rows]
    counted = any(first == [str(n) for n in range(start, start + len(rows))] for start in (0, 1))
    return counted and any(cells[-1].strip() for _, cells in rows)


def _fitted(place: str, row: int, cells: Sequence[str], width: int, *, pad: bool) -> Sequence[str]:
    if "".join(cells[width:]).strip() or (len(cells) < width and not pad):
        raise row_error(
            place,
            row,
            f"{len(cells)} cells, but the table has {width} columns. Give each row one cell per "
            "column, with quotes around any that holds the delimiter or a decimal comma.",
        )
    return [*cells[:width], *[""] * (width - len(cells))]


def cell_text(value: object) -> str:
    """A typed value as a CSV would hold it. A whole number has no `.0`, as it may be an id."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    return "" if value is None else str(value)
