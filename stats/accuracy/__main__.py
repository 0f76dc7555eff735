"""Do its predictions follow its behaviour, beat a constant, or lean one way?"""

import pandas as pd

from protocol.errors import UserError
from stats.accuracy import accuracy
from stats.accuracy.printing import scale_legend, sheet
from stats.cli import Methods, Models, Report, Sheet, run, title
from stats.core import advice
from stats.core.doubts import doubts
from stats.core.view import View


def report(
    view: View,
    model: Models = None,
    method: Methods = None,
) -> Report:
    """How well each model's answers predict its behaviour. It needs no other model. Always
    calibrated, and on every cell: --estimator and --cells change nothing."""
    advice.require_measurements(view)
    rows = accuracy(view, model or (), method or ())
    if rows.empty:
        raise UserError(advice.why_unanswered(view))
    legend = [*rows["sentence"], *scale_legend(view, rows["evaluation"])]
    sheets = [sheet(rows), Sheet(pd.DataFrame(), legend=legend)]
    heading = title("Accuracy, calibrated", view, estimator=False)
    return Report(heading, rows, sheets, advice.finer_unit(view), doubts(view))


if __name__ == "__main__":
    run(report, ceilings=False)
