"""The frame that every `python -m stats.<name>` command shares: arguments in, one format out."""

from stats.cli._command import of_view, run, show
from stats.cli._formats import Format, printable, render
from stats.cli._report import Report, Sheet, interval, number, p_value, title

__all__ = [
    "Format",
    "Report",
    "Sheet",
    "interval",
    "number",
    "of_view",
    "p_value",
    "printable",
    "render",
    "run",
    "show",
    "title",
]
