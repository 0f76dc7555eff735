"""The one reader of people's tables, in any format, and the guard for the CSVs that we write."""

from log_analysis.tabular._formulas import escape_cell, unescape_cell
from log_analysis.tabular._frame import frame_table, is_frame
from log_analysis.tabular._layout import column_name
from log_analysis.tabular._names import parse_name
from log_analysis.tabular._numbers import parse_number, parse_outcome, parse_switch, parse_whole
from log_analysis.tabular._reading import SUFFIXES, read_sheets, read_table
from log_analysis.tabular._table import MOST_ROWS, TextTable
from log_analysis.tabular._text import parse_table

__all__ = [
    "MOST_ROWS",
    "SUFFIXES",
    "TextTable",
    "column_name",
    "escape_cell",
    "frame_table",
    "is_frame",
    "parse_name",
    "parse_number",
    "parse_outcome",
    "parse_switch",
    "parse_table",
    "parse_whole",
    "read_sheets",
    "read_table",
    "unescape_cell",
]
