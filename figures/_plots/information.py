"""What helps more: what a predictor is shown, or whom it is asked about?"""

from matplotlib.figure import Figure

from figures import _results, _text
from figures._plots.canvas import Canvas
from figures._plots.layouts import Row, row_plots, whisker
from figures.style import FAMILY_COLOURS, INK, styled
from stats.core.view import View
from stats.core.wording import counted

_METHODS = (
    *("self_report", "generic_report", "others_report_mean"),
    *("history_self", "history_analyst", "analyst_forecast"),
    *("item_informed", "item_generic", "others_item_mean"),
)
_HEADINGS = {
    "description": "Given a description",
    "history": "Given its history",
    "items": "Given the items",
}
_HATCHES = {"self": "", "generic": "//////", "others": "......"}


@styled()
def information(view: View) -> Figure:
    """Mean r by information (description, history, items) and subject (self, generic, others)."""
    view, warning = _results.scorable(view)
    scores = _results.overall(view)
    scores = scores.loc[[name for name in _METHODS if name in scores.index]]
    if scores.empty:
        asked = _results.present(view, _METHODS)
        needs = "behaviour that varies" if asked else "self_report or item_informed answers"
        raise _results.lacking(view, needs, "" if asked else "self_report")
    methods = [view.method(name) for name in scores.index]
    found = scores[["r", "lo", "hi"]].to_numpy(float)
    rows = [
        Row(
            f"{method.name}  ({method.about})",
            f"{_text.estimate(*r)}, {counted(cells, 'cell')}",
            _HEADINGS[method.information],
        )
        for method, r, cells in zip(methods, found, scores["cells"], strict=True)
    ]
    canvas = Canvas()
    [axes], heights = row_plots(canvas, rows, ["Mean r between predicted and measured"])
    axes.use_sticky_edges = False
    for method, y, (r, lo, hi) in zip(methods, heights, found, strict=True):
        colour, hatch = FAMILY_COLOURS[method.family], _HATCHES[method.about]
        fill = "white" if hatch else colour
        axes.barh(y, r, 0.15, color=fill, edgecolor=colour, hatch=hatch, linewidth=0.8)
        whisker(axes, y, (r, lo, hi), {"color": INK, "linewidth": 0.9})
    uneven = "Bars rest on different cells." if scores["cells"].nunique() > 1 else ""
    return canvas.finish(
        view,
        "Lines are 95% intervals.",
        uneven,
        warning,
        cells=view.kept,
        methods=list(scores.index),
    )
