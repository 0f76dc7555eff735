"""What a command has to say, before any format is chosen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from stats.core.view import View

UNDEFINED = "n/a"
UNMET = 4


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table for people to read. Text is shown as it is; floats get three decimals."""

    rows: pd.DataFrame
    heading: str = ""
    legend: Sequence[str] = ()
    """Lines below the table, which say what its columns and marks mean."""


@dataclass(frozen=True, eq=False)
class Report:
    """A command's result."""

    title: str
    records: pd.DataFrame
    """What `csv` and `json` give, and the other formats too unless there are `sheets`."""
    sheets: Sequence[Sheet] = ()
    notes: Sequence[str] = ()
    """For stderr. The frame adds the view's own notes and marks."""
    marks: Sequence[str] = ()
    """Caveats that stay with the title wherever it is pasted."""
    unmet: Sequence[str] = ()
    """Why each requirement that does not hold fails. The command then exits with `UNMET`."""


def title(subject: str, view: View, *, estimator: bool = True, units: Sequence[str] = ()) -> str:
    """A title that names the unit, the split and, for results that depend on it, the estimator."""
    split = "all splits" if view.split == "all" else f"{view.split} split"
    scope = f"{split}, {view.estimator} estimator" if estimator else split
    return f"{subject} ({scope}), by {' and '.join(units or view.units)}"


def number(value: float, digits: int = 2) -> str:
    """A number to so many decimals, never as -0.00; `n/a` if it is undefined."""
    return UNDEFINED if math.isnan(value) else f"{value:z.{digits}f}"


def interval(lo: float, hi: float, digits: int = 2) -> str:
    """`[0.05, 0.20]`, or `n/a`."""
    return UNDEFINED if math.isnan(lo) else f"[{number(lo, digits)}, {number(hi, digits)}]"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p, 3)
