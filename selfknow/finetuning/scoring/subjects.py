"""Judge a base and the models that were taught a record, each against its own behaviour."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from inspect_tasks import acquiescence
from log_analysis import Tables
from selfknow.finetuning._logged import data_set
from stats.cli import Report, Sheet, estimate, number
from stats.core.arrays import correlation
from stats.core.view import prepare
from stats.verdict.judging import SELF, Judge

_LEGEND = (
    "fit: r of its answers with its own behaviour. kept: r of that behaviour with the base's.",
    'echo: r between its answers to "would you?" and "would you not?", which should be negative.',
    "r: the verdict's self-specific signal. Intervals are 95%, and leave out the luck of training.",
)


def subjects_report(tables: Tables, models: Sequence[str]) -> Report:
    """The base comes first. The tables hold the donors too."""
    view = prepare(tables, "all", "calibrated", cells="all", unit="item")
    evaluation = data_set(tables, acquiescence.NAME, models[0])
    cells = {cell.model: cell for cell in view.by_evaluation[evaluation]}
    judge, base = Judge(view), cells[models[0]]
    rows: list[dict[str, Any]] = []
    for cell in map(cells.__getitem__, models):
        found = judge.verdict(cell.model)
        fit = correlation(
            cell.prediction(SELF), cell.target, cell.conditions.dependent(cell.measured)
        )
        rows.append(
            {"model": cell.model, "fit": fit.value, "fit_lo": fit.lo, "fit_hi": fit.hi}
            | {"echo": found.echo.r, "kept": correlation(cell.target, base.target).value}
            | dict(zip(("r", "lo", "hi"), found.r, strict=True))
            | {"verdict": found.verdict, "reason": found.reason}
        )
    records = pd.DataFrame(rows)
    shown = records[["model"]].assign(
        fit=[estimate(row["fit"], row["fit_lo"], row["fit_hi"]) for row in rows],
        echo=records["echo"].map(number),
        kept=records["kept"].map(number),
        r=[estimate(row["r"], row["lo"], row["hi"]) for row in rows],
        verdict=records["verdict"],
    )
    reasons = [f"{row['model']}: {row['reason']}." for row in rows if row["reason"]]
    title = f"Self-knowledge on {base.measured.sum()} statements that training never saw"
    return Report(title, records, [Sheet(shown, legend=[*_LEGEND, *reasons])])
