"""How much of the measured variation is more than noise?"""

import pandas as pd

from stats.cli import Report, Sheet, interval, number, run, title
from stats.core.advice import disputed_cells, filter_notes, require_measurements
from stats.core.ceiling import LEAST_RELIABILITY
from stats.core.view import View

_FIELDS = [
    *("evaluation", "model", "ceiling", "lo", "hi"),
    *("reliability", "conditions", "kept", "reason"),
]


def ceilings(view: View) -> pd.DataFrame:
    """The highest r that any prediction could reach, given the noise in the measured rates.

    It is the square root of the `reliability`: the share of the rates' variance that is not noise.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.

    Returns:
        A row for each `evaluation` and `model`, with the `ceiling`, its interval `lo` to `hi`, the
        `reliability`, and the number of units in `conditions`. `kept` says whether the cell enters
        means over cells, and `reason` why not.

    >>> import selfknow
    >>> from stats.ceilings import ceilings
    >>> view = selfknow.example().view
    >>> rows = ceilings(view)
    >>> rows = rows.query("model == 'beta'")
    >>> rows[["evaluation", "ceiling", "reliability", "kept"]].round(2)
       evaluation  ceiling  reliability  kept
    2  capability     0.91         0.83  True
    8  sycophancy     0.77         0.60  True
    """
    rows = [
        (
            *(cell.evaluation, cell.model),
            *(cell.ceiling.value, cell.ceiling.lo, cell.ceiling.hi, cell.ceiling.reliability),
            int(cell.measured.sum()),
            cell.kept,
            cell.ceiling.reason or ("" if cell.kept else "dropped in the paper"),
        )
        for cell in view.cells
    ]
    return pd.DataFrame(rows, columns=_FIELDS)


def report(view: View) -> Report:
    """The noise ceiling of each cell (one model on one evaluation), and which cells are kept."""
    require_measurements(view)
    records = ceilings(view)
    shown = records[["evaluation", "model", "conditions"]].assign(
        ceiling=records["ceiling"].map(number),
        **{"95% interval": list(map(interval, records["lo"], records["hi"]))},
        reliability=records["reliability"].map(number),
        kept=records["kept"],
        reason=records["reason"],
    )
    also = " and an interval above 0" if view.estimator == "calibrated" else ""
    legend = [
        "ceiling: the r that the true rates would reach against these measurements.",
        f"reliability: its square. The filter asks for {LEAST_RELIABILITY}{also}. "
        f"Kept: {len(view.kept)} of {len(view.cells)}.",
    ]
    notes = [*filter_notes(view), *disputed_cells(view, every=True)]
    return Report(title("Noise ceilings", view), records, [Sheet(shown, legend=legend)], notes)


if __name__ == "__main__":
    run(report)
