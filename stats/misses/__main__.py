"""Where does it misjudge itself?"""

from typing import Annotated

import pandas as pd
import typer

from protocol.errors import UserError
from stats.accuracy.printing import scale_legend
from stats.cli import Methods, Models, Report, Sheet, run, title
from stats.core import advice
from stats.core.choosing import answered
from stats.core.view import View
from stats.misses import misses
from stats.misses.printing import sheets

_LEGEND = (
    "The worst come first, by the answer's distance from the measured rate's 95% interval. "
    "beyond noise: chance would not give such a miss, even as the worst of so many."
)
_OF_SLICES = (
    "error: the mean answer less the measured rate. The 95% intervals of a table hold together, "
    "for all of the slices that were looked at, and the slice whose interval is furthest above "
    "or below 0 comes first."
)
_BY = "Rank the values of this key of the samples' metadata, or of condition; may be repeated."
_TEXT = "Add the prompt, the reply and the model's answer, from the logs."
_NO_TEXT = "Some misses have no text: tables and saved pools hold none, and a log may have moved."
_NONE = "No answer that states a rate differs from its outcome. An echo or a ranking states none."


def report(
    view: View,
    model: Models = None,
    method: Methods = None,
    top: Annotated[int, typer.Option(help="How many in each direction.")] = 5,
    by: Annotated[list[str] | None, typer.Option(metavar="KEY", help=_BY)] = None,
    text: Annotated[bool, typer.Option("--text", help=_TEXT)] = False,
) -> Report:
    """The conditions, items or slices that each model most overstates and understates, and where
    their transcripts are. Open a log with: inspect view --log-dir FOLDER."""
    advice.require_measurements(view)
    if not answered(view, model or (), method or ()):
        raise UserError(advice.why_unanswered(view))
    records = misses(view, model or (), method or (), top=top, by=by or (), text=text)
    legend = (_OF_SLICES if by else _LEGEND) if len(records) else _NONE
    scales = scale_legend(view, records["evaluation"])
    shown = [*sheets(records), Sheet(pd.DataFrame(), legend=[legend, *scales])]
    notes = [_NO_TEXT] * bool(text and (records["prompt"] == "").any())
    if by:
        return Report(
            title("Misses", view, estimator=False, units=["slice"]), records, shown, notes
        )
    notes += advice.finer_unit(view)
    return Report(title("Misses", view, estimator=False), records, shown, notes)


if __name__ == "__main__":
    run(report, ceilings=False)
