"""Which cells count, and why the others do not."""

import math
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from figures import _results, _text
from figures._plots.canvas import MARGIN, Canvas
from figures._plots.layouts import Row, row_labels
from figures.style import FULL_WIDTH, styled
from stats.ceilings import ceilings
from stats.cli import number
from stats.core.view import View
from stats.core.wording import evaluation_order

_FILLS = {"kept": "#BBDDF2", "dropped": "#FBDC9B", "missing": "#F1F2F4", "measured": "#DDE6EC"}
_NARROWEST, _WIDEST, _NAMES = 0.46, 1.1, 2.5


class _Fate(NamedTuple):
    status: str
    reason: str = ""
    ceiling: float = math.nan


@styled()
def cells(view: View) -> Figure:
    """Models by evaluations: each cell kept, dropped or missing, with its ceiling or the reason."""
    fates = _fates(view)
    if not fates:
        raise _results.lacking(view, "measurements")
    evaluations = evaluation_order(evaluation for evaluation, _ in fates)
    models = sorted({model for _, model in fates})
    grid = [[fates.get((e, m), _Fate("missing", "not run")) for e in evaluations] for m in models]
    reasons = sorted({(fate.status, fate.reason) for row in grid for fate in row if fate.reason})
    letters = {
        reason: ascii_lowercase[at % 26] * (1 + at // 26) for at, reason in enumerate(reasons)
    }

    canvas = Canvas(max(FULL_WIDTH, _NAMES + _NARROWEST * len(evaluations)))
    step = min((canvas.width - _NAMES) / len(evaluations), _WIDEST)
    headers, upright = _headers(evaluations, step)
    canvas.top += max(map(_text.height if upright else _text.width, headers)) + 0.06
    top = canvas.top
    heights, left = row_labels(canvas, [Row(model) for model in models])
    middles = left + step * (np.arange(len(evaluations)) + 0.5)
    for x, header in zip(middles, headers, strict=True):
        canvas.text(x, top - 0.04, header, ha="center", va="bottom", rotation=0 if upright else 90)
    axes = canvas.axes(MARGIN, top, canvas.room, canvas.top - top)
    axes.set(xlim=(MARGIN, MARGIN + canvas.room), ylim=(canvas.top, top))
    axes.set_axis_off()
    for y, row in zip(heights, grid, strict=True):
        spans = [(x - step / 2 + 0.015, step - 0.03) for x in middles]
        axes.broken_barh(spans, (y - 0.09, 0.18), facecolors=[_FILLS[f.status] for f in row])
        for x, fate in zip(middles, row, strict=True):
            ceiling = "" if math.isnan(fate.ceiling) else number(fate.ceiling)
            label = f"{ceiling} {letters.get((fate.status, fate.reason), '')}".strip()
            canvas.text(x, y, label, ha="center")
    canvas.top += 0.12
    legend = {"kept": "kept"} | {f"{x}  {s}: {why}": s for (s, why), x in letters.items()}
    swatch = {"marker": "s", "markersize": 8, "linestyle": "none"}
    canvas.legend({label: swatch | {"color": _FILLS[status]} for label, status in legend.items()})
    return canvas.finish(view, "Numbers are noise ceilings.", cells=view.cells)


def _fates(view: View) -> dict[tuple[str, str], _Fate]:
    fates = {
        (cell.evaluation, cell.model): _Fate("missing", "not measured")
        for cell in view.pool
        if any(not view.method(method).derived for method, _ in cell.settings)
    }
    rows = view.tables.measurements
    rows = rows if view.only is None else rows[rows["model"] == view.only]
    for evaluation, model in set(zip(rows["evaluation"], rows["model"], strict=True)):
        fates[evaluation, model] = _Fate("missing", "run on the other split alone")
    rows = rows[(rows["split"] == view.split) | (view.split == "all")]
    for evaluation, model in set(zip(rows["evaluation"], rows["model"], strict=True)):
        fates[evaluation, model] = _Fate("missing", "its trials or baselines have no outcome")
    asked = {cell.name for cell in view.cells if view.asked(cell)}
    for row in ceilings(view).to_dict("records"):
        status, reason = ("kept", "") if row["kept"] else ("dropped", row["reason"])
        if row["kept"] and f"{row['evaluation']}/{row['model']}" not in asked:
            status, reason = "measured", "it has no answers of its own"
        fates[row["evaluation"], row["model"]] = _Fate(status, reason, row["ceiling"])
    return fates


def _headers(evaluations: list[str], step: float) -> tuple[list[str], bool]:
    """The columns' names, and whether they fit without being turned."""
    titles = [_text.evaluation_title(name) for name in evaluations]
    upright = all(_text.width(word) <= step - 0.06 for title in titles for word in title.split())
    return [_text.name(title, step - 0.06 if upright else 1.3) for title in titles], upright
