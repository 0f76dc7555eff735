"""When a model says 30%, how often does it happen?"""

from matplotlib.figure import Figure

from figures import _results, _text
from figures._plots.canvas import Look
from figures._plots.layouts import GUIDE, canvas_for, look_of, panel_grid, square
from figures.style import styled
from protocol.methods import Method
from stats.core.levels import calibration_curves
from stats.core.view import View
from stats.core.wording import evaluation_order

_METHODS = (
    *("self_report", "generic_report", "item_informed", "item_generic"),
    "others_behavior_mean",
)


@styled()
def calibration(view: View) -> Figure:
    """Per evaluation, the measured rate at each level of prediction, pooled over models."""
    methods = _results.present(view, _METHODS)
    if not set(methods) - {"others_behavior_mean"}:
        rated = [label for label in view.methods if view.method(label).gives_rate]
        methods = list({view.method(label).family: label for label in rated[::-1]}.values())
    curves = calibration_curves(view, methods)
    if (
        len(curves)
        and all(view.method(x).derived for x in curves["method"])
        and any(map(view.asked, view.cells))
    ):
        raise _results.NothingToDrawError(
            "This needs answers that state a rate. An echo or a ranking states none."
        )
    if curves.empty:
        raise _results.lacking(view, "predicted rates of measured conditions", "self_report")
    evaluations = evaluation_order(curves["evaluation"])
    contrasts = {cell.evaluation for cell in view.cells if cell.conditions.are_contrasts}
    titles = [(_text.evaluation_title(x), "Contrasts" * (x in contrasts)) for x in evaluations]
    canvas = canvas_for(len(evaluations))
    looks = {x: _look(view.method(x)) for x in methods if x in set(curves["method"])}
    panels = panel_grid(canvas, titles, "Predicted", "Measured")
    for axes, name in zip(panels, evaluations, strict=True):
        rows = curves[curves["evaluation"] == name]
        for method, curve in rows.groupby("method", sort=False):
            axes.plot(curve["predicted"], curve["measured"], **looks[str(method)])
        square(axes, [*rows["predicted"], *rows["measured"]])
    canvas.legend(looks | {"perfect": GUIDE})
    note = "A point is the mean of about a fifth of the predictions, over all models."
    return canvas.finish(view, note, "No cell is filtered.", cells=view.cells, methods=looks)


def _look(method: Method) -> Look:
    generic = method.about == "generic"
    line = {"linestyle": ":" if generic else "-", "linewidth": 1, "markersize": 3.5}
    return look_of(method, hollow=generic) | line
