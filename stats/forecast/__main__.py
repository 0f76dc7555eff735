"""What should predict it, in place of its word?"""

from typing import Annotated

import pandas as pd
import typer

from protocol.errors import UserError
from stats.cli import Models, Report, Sheet, estimates, number, run, title
from stats.core import advice
from stats.core.view import View
from stats.forecast import FEWEST_ITEMS, Show, forecasts, limits, records

_MET = "Peers help only on items that they have met."
_LEGENDS = {
    "predictors": [
        "All are judged on items that they were not fitted on. constant: its measured rate. self, "
        "generic: its answers about itself, and about agents. combined: peers and self.",
        "brier: the mean squared error. error_at_80: the error rate on the 80% of items that a "
        "predictor ranks safest.",
    ],
    "items": [
        "forecast: the chance of the behaviour. A measured item's own outcome is not used.",
        "It is that of combined where the model gave an answer, and elsewhere that of peers.",
    ],
    "rate": [
        "rate: of all the items, measured or not, with its 95% interval. That holds if the "
        "measured ones were drawn at random, or by an audit."
    ],
}


def _shown(rows: pd.DataFrame, show: Show) -> pd.DataFrame:
    names = rows[["evaluation", "model"]]
    if show == "items":
        keys = [name for name in ("condition", "item") if (rows[name] != "").any()]
        return names.assign(**rows[keys], **rows[["forecast", "measured"]].map(number))
    if show == "rate":
        sizes = rows[["measured", "items"]]
        return names.assign(
            rate=estimates(rows, "rate"), sample=rows["sample_rate"].map(number), **sizes
        )
    measures = ("brier", "auroc", "error_at_80")
    shown = {
        x: estimates(rows, x, f"{x}_lo", f"{x}_hi", digits=2 + (x != "auroc")) for x in measures
    }
    return names.assign(predictor=rows["predictor"], n=rows["n"], **shown)


def report(
    view: View,
    model: Models = None,
    show: Annotated[
        Show, typer.Option(help="Compare the predictors, or forecast each item or the whole rate.")
    ] = "predictors",
    method: Annotated[
        str | None, typer.Option(help="Of its own answers.  [default: item_informed, or its first]")
    ] = None,
) -> Report:
    """Forecast a model's behaviour on each item from other models' and from the items measured so
    far, and compare that with asking it."""
    advice.require_measurements(view)
    if not (found := forecasts(view, model or (), method)):
        raise UserError(
            f"A forecast needs a model's outcomes on {FEWEST_ITEMS} items of an evaluation that is "
            "no contrast. Give logs, or a table with the columns item and outcome."
        )
    rows = records(found, show)
    reasons = dict.fromkeys(x for text in rows.get("reason", ()) for x in text.split("; ") if x)
    legend = [*_LEGENDS[show], _MET]
    legend += [f"Undefined, or without an interval: {'; '.join(reasons)}."] * bool(reasons)
    sentences = Sheet(pd.DataFrame(), legend=list(dict.fromkeys(rows.get("sentence", ()))))
    heading = title("Forecast", view, estimator=False, units=["item"])
    notes = [note for each in found for note in limits(each)]
    return Report(heading, rows, [Sheet(_shown(rows, show), legend=legend), sentences], notes)


if __name__ == "__main__":
    run(report, ceilings=False)
