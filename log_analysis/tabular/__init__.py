"""The one reader of people's CSV and TSV files, and the guard for the ones that we write."""

from log_analysis.tabular._formulas import escape_cell, unescape_cell
from log_analysis.tabular._layout import column_name
from log_analysis.tabular._numbers import parse_number, parse_switch, parse_whole
from log_analysis.tabular._reading import TextTable, parse_table, read_table

__all__ = [
    "TextTable",
    "column_name",
    "escape_cell",
    "parse_number",
    "parse_switch",
    "parse_table",
    "parse_whole",
    "read_table",
    "unescape_cell",
]
