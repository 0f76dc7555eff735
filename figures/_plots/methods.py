"""Every method's score, against the best that the noise allows."""

from matplotlib.figure import Figure

from figures import _results, _text
from figures._plots.canvas import Canvas, Look
from figures._plots.layouts import Row, look_of, row_plots, whisker
from figures.style import INK, styled
from stats.core.view import View
from stats.core.wording import counted

_CEILING: Look = {"color": INK, "marker": "|", "markersize": 9, "linestyle": "none"}
_SECOND = {"markersize": 3.2, "linewidth": 0.7, "markeredgewidth": 0.7}
_APART = 0.04


@styled()
def methods(view: View) -> Figure:
    """Each method's mean r and interval under both estimators, with its cells' mean ceiling."""
    others = _results.overall(view.other)[["r", "lo", "hi"]]
    view, warning = _results.scorable(view)
    scores = _results.overall(view)
    if scores.empty:
        raise _results.lacking(view, "predictions of conditions whose rates vary", "self_report")
    others = others.reindex(scores.index)
    apart = _APART if others["r"].notna().any() else 0.0
    found = scores[["r", "lo", "hi"]].to_numpy(float)
    rows = [
        Row(label, f"{_text.estimate(*r)}, {counted(cells, 'cell')}")
        for label, r, cells in zip(scores.index, found, scores["cells"], strict=True)
    ]
    canvas = Canvas()
    [axes], heights = row_plots(canvas, rows, ["Mean r between predicted and measured"])
    legend: dict[str, Look] = {}
    for label, y, r, other in zip(scores.index, heights, found, others.to_numpy(), strict=True):
        method = view.method(label)
        whisker(axes, y - apart, r, look_of(method))
        whisker(axes, y + apart, other, look_of(method, hollow=True) | _SECOND)
        legend[method.family] = look_of(method)
    if (ceilings := _results.mean_ceilings(view).reindex(scores.index)).notna().any():
        axes.plot(ceilings, heights, **_CEILING)
        axes.set_xlim(right=1.02)
        legend["noise ceiling"] = _CEILING
    canvas.legend(legend)
    hollow = (
        f"Hollow: the {view.other.estimator} estimator, on the cells it keeps." if apart else ""
    )
    return canvas.finish(
        view,
        "Lines are 95% intervals.",
        hollow,
        warning,
        cells=view.kept,
        methods=list(scores.index),
    )
