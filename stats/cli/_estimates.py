"""A report of named estimates, whose records hold one a row."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from log_analysis import Tables
from stats.cli._report import Report, Sheet, interval, number
from stats.core.estimate import Estimate
from stats.core.marks import marks

Estimates = Mapping[str, Mapping[str, Estimate]]
"""By whatever a row is about, and then by quantity."""


def estimate(value: float, lo: float, hi: float, digits: int = 2) -> str:
    """`0.12 [0.05, 0.20]`, or the value alone if it has no interval."""
    return number(value, digits) + f" {interval(lo, hi, digits)}" * (not math.isnan(lo))


def estimates(
    records: pd.DataFrame, value: str, lo: str = "lo", hi: str = "hi", *, digits: int = 2
) -> list[str]:
    """`estimate` of each record."""
    return [
        estimate(x, low, high, digits) for x, low, high in records[[value, lo, hi]].to_numpy(float)
    ]


def of_tables(report: Report, tables: Tables) -> Report:
    """A report with what a reader must know of its sources."""
    return replace(
        report, notes=[*tables.notes, *report.notes], marks=[*marks(tables), *report.marks]
    )


def estimates_report(
    title: str,
    about: str,
    rows: Estimates,
    *,
    legend: Sequence[str] = (),
    marks: Sequence[str] = (),
    formats: Mapping[str, Callable[[float], str]] | None = None,
) -> Report:
    """The records name each row under `about`. `formats` is for quantities with no interval."""
    records = pd.DataFrame(
        [
            (name, quantity, float(found.value), found.lo, found.hi, found.reason)
            for name, row in rows.items()
            for quantity, found in row.items()
        ],
        columns=[about, "quantity", "value", "lo", "hi", "reason"],
    )

    def shown(quantity: str, found: Estimate) -> str:
        own = (formats or {}).get(quantity)
        return own(found.value) if own else estimate(found.value, found.lo, found.hi)

    quantities = list(dict.fromkeys(records["quantity"]))
    columns = [[shown(q, row[q]) if q in row else "" for q in quantities] for row in rows.values()]
    sheet = pd.DataFrame(zip(quantities, *columns, strict=True), columns=["", *rows])
    explained = records[records["reason"] != ""].groupby([about, "reason"], sort=False)["quantity"]
    reasons = [f"{name}, {', '.join(each)}: {reason}." for (name, reason), each in explained]
    return Report(title, records, [Sheet(sheet, legend=[*legend, *reasons])], marks=marks)
