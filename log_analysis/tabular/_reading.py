"""Tell what kind of file a table is in, and read it."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from log_analysis.tabular._json import json_table
from log_analysis.tabular._table import TextTable
from log_analysis.tabular._text import parse_table
from protocol.errors import UserError
from protocol.user_files import read_text

_JSON, _WORKBOOK = (".jsonl", ".ndjson"), (".xlsx", ".xlsm")
SUFFIXES = (".csv", ".tsv", ".parquet", *_JSON, *_WORKBOOK)
"""Of the files that are taken for tables when a folder is searched."""

_ZIP = b"PK\x03\x04"
_SAVE_AGAIN = "Save the table as CSV, TSV, JSON Lines, Parquet or xlsx."
_OTHER_KINDS = {
    rb"(?s)PK\x03\x04.*opendocument": f"an OpenDocument file. {_SAVE_AGAIN}",
    rb"PK\x03\x04": "a zip archive, and no xlsx workbook. If it holds tables, unpack it.",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as xlsx or CSV.",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "a compressed file. Unpack it first.",
    rb"%PDF": f"a PDF. {_SAVE_AGAIN}",
    rb"\x89PNG|\xff\xd8\xff": f"an image. {_SAVE_AGAIN}",
    rb"SQLite format": f"an SQLite database. {_SAVE_AGAIN}",
    rb"ARROW1|\xff\xff\xff\xff": f"an Arrow file. {_SAVE_AGAIN}",
    rb"\x80[\x02-\x05]": f"a Python pickle. {_SAVE_AGAIN}",
    rb"(?i)\s*<(!doctype html|html|\?xml)": f"a web page or XML. {_SAVE_AGAIN}",
}


def read_table(
    path: str | Path, *, expect: Collection[str] = (), names: Sequence[str] | None = None
) -> TextTable:
    r"""Read a CSV, TSV, JSON Lines, Parquet or xlsx file as text.

    A title above the header, empty rows and an index column are dropped. The delimiter may be a
    comma, a semicolon or a tab.

    Args:
        path: The file. Of a workbook, the sheet that has most of `expect` is read.
        expect: Column names, in lower case, by which to tell the header from a title above it.
            Absent ones are no error: see `TextTable.require`.
        names: The columns of a CSV that has no header. A first row that repeats them is skipped.

    Returns:
        A table whose `columns` are the names in lower case, and whose `records()` give each
        row's number and its cells by column.

    Raises:
        UserError: The file cannot be read, is past a limit, or has a row that does not fit.

    >>> from pathlib import Path
    >>> from log_analysis.tabular import read_table
    >>> _ = Path("mine.csv").write_text("My results\n\nModel;Item id\nNA;007\n")
    >>> list(read_table("mine.csv").records())
    [(4, {'model': 'NA', 'item_id': '007'})]
    """
    if names is not None:
        return parse_table(read_text(Path(path)), Path(path), names=names)
    sheets = read_sheets(Path(path), expect)
    return max(sheets, key=lambda sheet: len(set(sheet.columns).intersection(expect)))


def read_sheets(path: Path, expect: Collection[str] = ()) -> list[TextTable]:
    """The tables in a file: one, unless it is a workbook with several sheets that are filled."""
    try:
        with path.open("rb") as file:
            start = file.read(200)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    suffix = path.suffix.lower()
    # The two libraries are slow to import.
    if start.startswith(b"PAR1"):
        from log_analysis.tabular._parquet import parquet_table

        return [parquet_table(path)]
    if start.startswith(_ZIP) and suffix in _WORKBOOK:
        from log_analysis.tabular._workbook import workbook_tables

        sheets = workbook_tables(path, expect)
        return [each for each in sheets if each.columns] or [parse_table("", path)]
    for signature, kind in _OTHER_KINDS.items():
        if re.match(signature, start):
            raise UserError(f"{path} is {kind}")
    text = read_text(path)
    if suffix in (*_JSON, ".json") or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return [json_table(text, path, expect)]
    return [parse_table(text, path, expect=expect)]
