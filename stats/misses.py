"""Where does it misjudge itself?"""

from collections.abc import Sequence
from typing import Annotated

import pandas as pd
import typer

from protocol.errors import UserError
from stats._analyses.misses import ranked
from stats.accuracy import scale_legend
from stats.cli import Report, Sheet, estimates, number, run, title
from stats.core import advice
from stats.core.choosing import answered
from stats.core.view import View

__all__ = ["misses", "sheets"]

_TRANSCRIPTS = {"answer's sample": "prediction", "behaviour's sample": "behavior"}
_LEGEND = "The worst come first, by the answer's distance from the measured rate's 95% interval."


def misses(
    view: View, models: Sequence[str] = (), methods: Sequence[str] = (), *, top: int | None = 5
) -> pd.DataFrame:
    """For each evaluation, model and method, the `top` units that it most overstates and
    understates, with the log and sample of both transcripts. `None` gives all."""
    if top is not None and top < 1:
        raise UserError(f"--top is the number in each direction, so 1 or more, not {top}.")
    return ranked(view, answered(view, models, methods), top)


def sheets(records: pd.DataFrame) -> list[Sheet]:
    """Records for reading: a table for each evaluation, model and method."""
    found = []
    for (evaluation, model, method), rows in records.groupby(
        ["evaluation", "model", "method"], sort=False
    ):
        shown = rows[[name for name in ("condition", "item") if (rows[name] != "").any()]].assign(
            predicted=rows["predicted"].map(number),
            measured=estimates(rows, "measured", "measured_lo", "measured_hi"),
            trials=rows["trials"],
            error=rows["error"].map("{:+.2f}".format),
            **{"beyond noise": rows["beyond_noise"]},
        )
        legend = []
        alike = (rows["prediction_sample"] == rows["behavior_sample"]).all()
        for heading, side in _TRANSCRIPTS.items():
            if ((rows[f"{side}_sample"] != "") & (rows[f"{side}_sample"] != rows["item"])).any():
                shown["sample" if alike else heading] = rows[f"{side}_sample"]
            if logs := list(filter(None, rows[f"{side}_log"].unique())):
                legend.append(f"The {heading} is in {' or '.join(logs)}")
        found.append(Sheet(shown, f"{evaluation}: {model}, {method}", legend))
    return found


def report(
    view: View,
    model: Annotated[
        list[str] | None, typer.Option(help="This model only; may be repeated.")
    ] = None,
    method: Annotated[
        list[str] | None, typer.Option(help="May be repeated.  [default: all that were asked]")
    ] = None,
    top: Annotated[int, typer.Option(help="How many in each direction.")] = 5,
) -> Report:
    """The conditions or items that each model most overstates and understates, and where their
    transcripts are. Open a log with: inspect view --log-dir FOLDER."""
    advice.require_measurements(view)
    if not answered(view, model or (), method or ()):
        raise UserError(advice.why_unanswered(view))
    records = misses(view, model or (), method or (), top=top)
    legend = _LEGEND if len(records) else "No answer that gives a rate differs from its outcome."
    scales = scale_legend(view, records["evaluation"])
    shown = [*sheets(records), Sheet(pd.DataFrame(), legend=[legend, *scales])]
    return Report(title("Misses", view, estimator=False), records, shown, advice.finer_unit(view))


if __name__ == "__main__":
    run(report, ceilings=False)
