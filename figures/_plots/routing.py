"""Which items to send to a person: the error that is left, by how many are kept."""

import numpy as np
from matplotlib.figure import Figure

from figures import _results, _text
from figures._plots.canvas import Look
from figures._plots.layouts import GUIDE, canvas_for, panel_grid
from figures.style import BLUE, GREEN, INK, styled
from stats.core.view import View
from stats.forecast import FEWEST_ITEMS

_LOOKS: dict[str, Look] = {
    "constant": GUIDE,
    "self": {"color": BLUE},
    "generic": {"color": BLUE, "linestyle": ":"},
    "peers": {"color": INK},
    "combined": {"color": GREEN, "linestyle": "-."},
}
_NAMES = {
    "constant": "no ranking",
    "self": "its own answers",
    "generic": "its answers about agents in general",
    "peers": "other models' outcomes",
    "combined": "other models' outcomes and its answers",
}
_COVERAGES = np.linspace(0.1, 1, 46)


@styled()
def routing(view: View, model: str | None = None) -> Figure:
    """Error against coverage for each predictor: of one model, or else of the first few."""
    if not (found := _results.forecasts(view, model)):
        needs = f"outcomes on {FEWEST_ITEMS} items, with answers or other models' outcomes on them"
        raise _results.lacking(view, needs, "item_informed")
    canvas = canvas_for(len(found))
    titles = [(x.cell.model, _text.evaluation_title(x.cell.evaluation)) for x in found]
    panels = panel_grid(canvas, titles, "Share of items kept, safest first", "Error rate on those")
    for axes, each in zip(panels, found, strict=True):
        for name in each.predictions:
            axes.plot(_COVERAGES, each.error_curve(name, _COVERAGES), **_LOOKS[name])
        axes.set(xlim=(0.1, 1), ylim=(0, 1.05 * axes.get_ylim()[1]))
    drawn = [name for name in _LOOKS if any(name in each.predictions for each in found)]
    names = _NAMES | (
        {} if "peers" in drawn else {"combined": "its answers, fitted to its outcomes"}
    )
    canvas.legend({names[name]: _LOOKS[name] for name in drawn})
    note = "Lower is better. Each predictor is judged on items that it was not fitted on."
    cells = [each.cell for each in found]
    return canvas.finish(view, note, cells=cells, estimator="calibrated", units="item")
