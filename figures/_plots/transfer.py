"""Do a model's answers fit itself better than they fit other models?"""

import math

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from figures import _results, _text
from figures._plots.canvas import MARGIN, Canvas, Look
from figures._plots.layouts import canvas_for, look_of, panel_grid
from figures.style import GREY, INK, styled
from stats import transfer as statistics
from stats.cli import number
from stats.core.view import View
from stats.core.wording import evaluation_order

_COLOURS = colormaps["RdBu"].with_extremes(bad="#BDBDBD")
_MOST_NUMBERS = 12
_MOST_VECTOR_POINTS = 400
_ITSELF: Look = {"color": INK, "marker": "D", "markersize": 3.2, "linestyle": "none"}


@styled()
def transfer(view: View, method: str | None = None) -> Figure:
    """Per evaluation, a heatmap of each model's answers against each model's rates."""
    label, entries = _results.transfers(view, method)
    models = sorted({*entries["predictor"], *entries["subject"]})
    evaluations = evaluation_order(entries["evaluation"])
    summary = _by_statistic(statistics.advantage(view, [label]))
    titles = [
        (_text.evaluation_title(name), _own_and_others(summary, name)) for name in evaluations
    ]
    canvas = Canvas() if len(models) > _MOST_NUMBERS else canvas_for(len(evaluations))
    panels = panel_grid(canvas, titles, "Whose behaviour", "Whose answers")
    for axes, name in zip(panels, evaluations, strict=True):
        grid = entries[entries["evaluation"] == name].pivot(
            index="predictor", columns="subject", values="r"
        )
        _heatmap(axes, grid.reindex(index=models, columns=models))
    _colour_scale(canvas)
    canvas.key(models)
    note = f"r of {label} answers. Outlined: a model and itself. Grey: undefined or not run."
    return canvas.finish(view, note, "No cell is filtered.", cells=view.cells, methods=[label])


@styled()
def similarity(view: View, method: str | None = None) -> Figure:
    """How well answers fit another model, against how alike the two models behave."""
    label, entries = _results.transfers(view, method)
    entries = entries.dropna(subset=["r", "similarity"])
    if (entries["predictor"] == entries["subject"]).all():
        raise _results.lacking(view, "two models whose rates vary")
    evaluations = evaluation_order(entries["evaluation"])
    canvas = canvas_for(len(evaluations))
    titles = [(_text.evaluation_title(name), "") for name in evaluations]
    panels = panel_grid(
        canvas, titles, "r between the two models' rates", "r of answers with the other's rates"
    )
    look = look_of(view.method(label)) | {"markersize": 3, "linestyle": "none"}
    looks: dict[str, Look] = {
        "another model": look | {"alpha": 0.45, "markeredgewidth": 0},
        "a variant of its weights": look | {"markerfacecolor": "white", "markeredgecolor": INK},
        "itself": _ITSELF,
    }
    kinds = entries["same_weights"].astype(int) + (entries["predictor"] == entries["subject"])
    for axes, name in zip(panels, evaluations, strict=True):
        axes.set(xlim=(-1.06, 1.06), ylim=(-1.06, 1.06))
        axes.plot([-2, 2, np.nan, 0, 0], [0, 0, np.nan, -2, 2], color=GREY, linewidth=0.5)
        for kind, each in enumerate(looks.values()):
            pairs = entries[(entries["evaluation"] == name) & (kinds == kind)]
            crowded = len(pairs) > _MOST_VECTOR_POINTS
            axes.plot(pairs["similarity"], pairs["r"], rasterized=crowded, **each)
    canvas.legend({name: looks[name] for kind, name in enumerate(looks) if (kinds == kind).any()})
    note = f"A point is one model's {label} answers and one model's rates."
    return canvas.finish(view, note, cells=view.cells, methods=[label])


def _by_statistic(records: pd.DataFrame) -> dict[tuple[str, str], float]:
    return {(e, s): v for e, s, v in records[["evaluation", "statistic", "value"]].to_numpy()}


def _own_and_others(summary: dict[tuple[str, str], float], evaluation: str) -> str:
    own, others = (number(summary.get((evaluation, x), math.nan)) for x in ("own", "others"))
    return _text.signed(f"own {own}, others {others}")


def _heatmap(axes: Axes, grid: pd.DataFrame) -> None:
    size = len(grid)
    axes.imshow(grid.to_numpy(float), _COLOURS, vmin=-1, vmax=1, interpolation="none")
    corners = np.array([[-1, 1, 1, -1, -1, np.nan], [-1, -1, 1, 1, -1, np.nan]]) / 2
    x, y = (np.add.outer(np.arange(size), side).ravel() for side in corners)
    axes.plot(x, y, color=INK, linewidth=0.9 if size <= 20 else 0.5, clip_on=False)
    axes.set(xlim=(-0.5, size - 0.5), ylim=(size - 0.5, -0.5))
    axes.set_axis_off()  # plain text costs a fraction of what ticks do
    step = 1 if size <= _MOST_NUMBERS else 5 * math.ceil(size / 50)
    gap = 0.5 + size * 0.025
    for at in range(step - 1, size, step):
        axes.text(at, size - 1 + gap, str(at + 1), ha="center", va="top", size=6)
        axes.text(-gap, at, str(at + 1), ha="right", va="center", size=6)


def _colour_scale(canvas: Canvas) -> None:
    axes = canvas.axes(MARGIN + 0.35, canvas.top, 1.5, 0.09)
    axes.imshow(np.linspace(-1, 1, 101)[None, :], _COLOURS, aspect="auto", interpolation="none")
    axes.set_axis_off()
    canvas.text(MARGIN + 0.3, canvas.top + 0.045, "−1", ha="right")
    canvas.text(MARGIN + 1.9, canvas.top + 0.045, "+1")
    canvas.top += 0.2
