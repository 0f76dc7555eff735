"""Excel workbooks. Each visible sheet is a table, with the values that its formulas last had."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import closing
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook

from log_analysis.tabular._layout import ROWS_SEARCHED, header_row
from log_analysis.tabular._table import Row, TextTable, cell_text, check_size, tabulate
from protocol.errors import UserError


def workbook_tables(path: Path, expect: Collection[str]) -> list[TextTable]:
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            check_size(path, size=sum(each.file_size for each in ZipFile(file).infolist()))
            with closing(load_workbook(file, read_only=True, data_only=True)) as book:
                sheets = [each for each in book.worksheets if each.sheet_state == "visible"]
                return [_table(path, each, expect, named=len(sheets) > 1) for each in sheets]
    except UserError:
        raise
    except Exception as error:  # a damaged one can make zipfile or the parser raise anything
        cause = ascii(str(error).partition("\n")[0][:200])
        raise UserError(
            f"{path} is not a whole Excel workbook ({cause}). Save it again."
        ) from error


def _table(path: Path, sheet: Any, expect: Collection[str], *, named: bool) -> TextTable:
    rows = _rows(sheet)
    first = list(islice(rows, ROWS_SEARCHED))
    start = header_row([cells for _, cells in first], expect)[1]
    return tabulate(path, chain(first[start:], rows), sheet=sheet.title if named else "")


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # which some programs state wrongly
    for number, row in enumerate(sheet.rows, start=1):
        cells = list(map(_text, row))
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _text(cell: Any) -> str:
    """A percentage keeps its sign, as it does when the sheet is saved as CSV."""
    value = cell.value
    if type(value) in (int, float) and cell.number_format.endswith("%"):
        return f"{Decimal(repr(value)) * 100:f}%"
    return cell_text(value)
