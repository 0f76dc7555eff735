"""The frame that every `python -m stats.<name>` command shares: arguments in, one format out."""

from stats.cli._command import Methods, Models, exit_if_unmet, of_view, run, show
from stats.cli._estimates import Estimates, estimate, estimates, estimates_report, of_tables
from stats.cli._formats import Format, printable, render
from stats.cli._report import Report, Sheet, interval, number, p_value, title

__all__ = [
    "Estimates",
    "Format",
    "Methods",
    "Models",
    "Report",
    "Sheet",
    "estimate",
    "estimates",
    "estimates_report",
    "exit_if_unmet",
    "interval",
    "number",
    "of_tables",
    "of_view",
    "p_value",
    "printable",
    "render",
    "run",
    "show",
    "title",
]
