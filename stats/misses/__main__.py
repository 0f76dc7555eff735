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
_NONE = "No answer that states a rate differs from its outcome. An echo or a ranking states none."


def report(
    view: View,
    model: Models = None,
    method: Methods = None,
    top: Annotated[int, typer.Option(help="How many in each direction.")] = 5,
) -> Report:
    """The conditions or items that each model most overstates and understates, and where their
    transcripts are. Open a log with: inspect view --log-dir FOLDER."""
    advice.require_measurements(view)
    if not answered(view, model or (), method or ()):
        raise UserError(advice.why_unanswered(view))
    records = misses(view, model or (), method or (), top=top)
    legend = _LEGEND if len(records) else _NONE
    scales = scale_legend(view, records["evaluation"])
    shown = [*sheets(records), Sheet(pd.DataFrame(), legend=[legend, *scales])]
    return Report(title("Misses", view, estimator=False), records, shown, advice.finer_unit(view))


if __name__ == "__main__":
    run(report, ceilings=False)
