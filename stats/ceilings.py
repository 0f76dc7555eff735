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
    """One row per cell: the highest r that its noise allows, and whether the filter keeps it."""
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
