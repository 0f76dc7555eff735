"""CSV and TSV, however they were saved."""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from log_analysis.tabular._layout import Layout, bare_layout, headed_layout
from log_analysis.tabular._table import LONGEST_CELL, Row, TextTable, row_error, tabulate


def parse_table(
    text: str,
    path: Path,
    *,
    expect: Collection[str] = (),
    names: Sequence[str] | None = None,
    layout: Layout | None = None,
) -> TextTable:
    """As `read_table`, of delimited text that is already read. `path` is for errors."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    if layout is None:
        layout = headed_layout(text, expect) if names is None else bare_layout(text, len(names))
    return tabulate(path, islice(_rows(path, text, layout), layout.start, None), names)


def _rows(path: Path, text: str, layout: Layout) -> Iterator[Row]:
    # A StringIO would take four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8", newline="\n")
    reader = csv.reader(
        lines, delimiter=layout.delimiter, skipinitialspace=layout.padded, strict=True
    )
    number = 0
    try:
        for number, cells in enumerate(reader, start=1):
            yield number, cells
    except csv.Error as error:
        raise row_error(
            path,
            number + 1,
            f"a quote is out of place or a cell is over {LONGEST_CELL:,} characters ({error}). "
            "Close each quote, and double those inside a cell.",
        ) from None
