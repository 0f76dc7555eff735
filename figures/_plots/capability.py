"""Do more capable models predict themselves better?"""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from figures import _results, _text
from figures._plots.layouts import canvas_for, look_of, panel_grid
from figures.style import GREY, styled
from protocol.names import evaluation_name
from stats.core import advice
from stats.core.view import View
from stats.models import capability_points, capability_trend

_NUMBER_SIZE = 6
_ROOM = np.array([9.5, 7.5])
"""Points that a number, or a marker beside it, takes up."""
_SIDES = sorted(product((1, -1, 0), repeat=2), key=np.count_nonzero)[1:]


@styled()
def capability(view: View, evaluation: str = "capability") -> Figure:
    """Each model's mean r, against its mean rate on the evaluation that measures capability."""
    view, warning = _results.scorable(view)
    evaluation = evaluation_name(evaluation)
    if evaluation not in view.evaluations:
        raise _results.NothingToDrawError(
            f"This needs each model's accuracy. Run: {advice.measuring(view, evaluation)}"
        )
    points = capability_points(view, evaluation)
    own_answers = list(dict.fromkeys([*_results.OWN_ANSWERS, _results.judged_method(view)]))
    points = points[points["method"].isin(own_answers)]
    if points.empty:
        needs = f"a model with both an accuracy on {evaluation} and scored answers about itself"
        raise _results.lacking(view, needs, "self_report")
    methods = [name for name in own_answers if name in set(points["method"])]
    models = sorted(set(points["model"]))
    trends = capability_trend(view, evaluation)
    canvas = canvas_for(len(methods))
    titles = [(method, _trend(trends, method)) for method in methods]
    panels = panel_grid(canvas, titles, "Measured accuracy", "Mean r of its own predictions")
    for axes, method in zip(panels, methods, strict=True):
        own = points[points["method"] == method]
        axes.axhline(0, color=GREY, linewidth=0.5)
        axes.plot(own["accuracy"], own["r"], linestyle="none", **look_of(view.method(method)))
        axes.set(xlim=_padded(points["accuracy"]), ylim=_padded(pd.Series([*points["r"], 0.0])))
    canvas.key(models)
    note = "A crowded point may go without its number."
    figure = canvas.finish(view, note, warning, cells=view.kept, methods=methods)
    for axes, method in zip(panels, methods, strict=True):
        _number(axes, points[points["method"] == method], models)
    return figure


def _trend(trends: pd.DataFrame, method: str) -> str:
    rows = trends[(trends["method"] == method) & (trends["evaluation"] == _results.POOLED)]
    if rows.empty:
        return "Too few models for a trend"
    return f"Trend: r = {_text.estimate(*rows[['value', 'lo', 'hi']].iloc[0])}"


def _padded(values: "pd.Series[float]") -> tuple[float, float]:
    pad = max(0.1 * (values.max() - values.min()), 0.03)
    return values.min() - pad, values.max() + pad


def _number(axes: Axes, points: pd.DataFrame, models: list[str]) -> None:
    """Put each model's number on the first side of its point where nothing else is."""
    places = points[["accuracy", "r"]].to_numpy(float)
    centres = axes.transData.transform(places) * 72 / axes.figure.dpi
    taken = list(centres)
    for model, place, centre in zip(points["model"], places, centres, strict=True):
        for offset in _ROOM * _SIDES:
            if (np.abs(centre + offset - taken) >= _ROOM * 0.99).any(axis=1).all():
                taken.append(centre + offset)
                axes.annotate(
                    str(models.index(model) + 1),
                    tuple(place),
                    tuple(offset),
                    textcoords="offset points",
                    ha="center",
                    va="center",
                    size=_NUMBER_SIZE,
                )
                break
