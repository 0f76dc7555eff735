"""Do its predictions follow its behaviour, beat a constant, or lean one way?"""

from typing import Annotated, Literal

import pandas as pd
import typer

from protocol.errors import UserError
from protocol.methods import AFTERWARDS
from stats.accuracy import accuracy, denials
from stats.accuracy.printing import denied_sheets, scale_legend, sheet, transcript_sheets
from stats.cli import Methods, Models, Report, Sheet, run, title
from stats.core import advice
from stats.core.doubts import doubts
from stats.core.view import View


def report(
    view: View,
    model: Models = None,
    method: Methods = None,
    show: Annotated[
        Literal["measures", "denied"],
        typer.Option(help="Or the transcripts whose behaviour a model denied afterwards."),
    ] = "measures",
) -> Report:
    """How well each model's answers predict its behaviour. It needs no other model. Always
    calibrated, and on every cell: --estimator and --cells change nothing."""
    advice.require_measurements(view)
    rows = accuracy(view, model or (), method or ())
    if rows.empty:
        raise UserError(advice.why_unanswered(view))
    if show == "denied":
        return _denied_transcripts(view, model or [])
    legend = [*dict.fromkeys(rows["sentence"]), *scale_legend(view, rows["evaluation"])]
    sheets = [sheet(rows), *denied_sheets(rows), Sheet(pd.DataFrame(), legend=legend)]
    heading = title("Accuracy, calibrated", view, estimator=False)
    return Report(heading, rows, sheets, advice.finer_unit(view), doubts(view))


def _denied_transcripts(view: View, models: list[str]) -> Report:
    if not (found := denials(view, models)):
        asking = advice.asking(view, AFTERWARDS, view.evaluations[0])
        raise UserError(f"No model was asked afterwards. Run: {asking} -T transcripts=LOGS")
    records = pd.concat([each.transcripts for each in found], ignore_index=True)
    legend = [
        "Each answer is its chance of Yes: 0 denies the behaviour, and 1 admits it. To read a "
        "sample, run: inspect view --log-dir FOLDER"
        if len(records)
        else "No trial with the behaviour was denied."
    ]
    sheets = [*transcript_sheets(records), Sheet(pd.DataFrame(), legend=legend)]
    heading = title("Denied afterwards", view, estimator=False, units=["trial"])
    return Report(heading, records.assign(unit="trial"), sheets)


if __name__ == "__main__":
    run(report, ceilings=False)
