"""The two arrangements that the figures use: labelled rows, and a grid of square panels."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from figures import _text
from figures._plots.canvas import MARGIN, Canvas, Look
from figures.style import (
    FAMILY_COLOURS,
    FAMILY_MARKERS,
    FONT_SIZE,
    FULL_WIDTH,
    GREY,
    HALF_WIDTH,
    MUTED,
)
from protocol.methods import Method

_LABEL_ROOM = 2.2
_ROW_PADDING = 0.085
_PANEL_GAP = 0.4
_AXIS_ROOM = 0.6

GUIDE: Look = {"color": GREY, "linewidth": 0.7, "linestyle": (0, (3, 2))}
"""For a diagonal, or any other line that is not data."""


def look_of(method: Method, *, hollow: bool = False) -> dict[str, Any]:
    """A family's colour and marker."""
    colour = FAMILY_COLOURS[method.family]
    marker = FAMILY_MARKERS[method.family]
    return {"color": colour, "marker": marker, "markerfacecolor": "white" if hollow else colour}


def whisker(axes: Axes, y: float, estimate: Iterable[float], look: Look) -> None:
    """A point with its interval, if it has one."""
    value, lo, hi = estimate
    axes.plot([lo, value, hi], [y] * 3, markevery=[1], **look)


class Row(NamedTuple):
    label: str
    aside: str = ""
    """Shown to the right of the plot."""
    heading: str = ""
    """Shown above the first of the rows that have it."""


def row_labels(canvas: Canvas, rows: Sequence[Row]) -> tuple[list[float], float]:
    """Write labels down the left. Returns each row's middle, and where the plot may start."""
    labels = [_text.name(row.label, _LABEL_ROOM) for row in rows]
    headings = {row.heading: _text.name(row.heading, _LABEL_ROOM, bold=True) for row in rows}
    widths = [*map(_text.width, labels), *(_text.width(x, bold=True) for x in headings.values())]
    right, middles = MARGIN + max(widths), []
    for row, label in zip(rows, labels, strict=True):
        if heading := headings.pop(row.heading, ""):
            canvas.text(right, canvas.top + 0.08, heading, ha="right", va="top", weight="bold")
            canvas.top += _text.height(heading) + 0.1
        height = _text.height(label) + _ROW_PADDING
        middles.append(canvas.top + height / 2)
        canvas.text(right, middles[-1], label, ha="right")
        canvas.top += height
    return middles, right + 0.12


def row_plots(
    canvas: Canvas, rows: Sequence[Row], x_labels: Sequence[str]
) -> tuple[list[Axes], list[float]]:
    """Plots side by side that share labelled rows, and the height of each row in them."""
    top = canvas.top
    middles, left = row_labels(canvas, rows)
    right = canvas.width - MARGIN - max(_text.width(row.aside) for row in rows)
    for row, y in zip(rows, middles, strict=True):
        canvas.text(canvas.width - MARGIN, y, row.aside, ha="right", color=MUTED)
    step = (right - left + 0.15) / len(x_labels)
    labels = [_text.wrapped(label, step - 0.1) for label in x_labels]
    plots = []
    for at, label in enumerate(labels):
        axes = canvas.axes(left + at * step, top, step - 0.3, canvas.top - top)
        axes.set(ylim=(canvas.top, top), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(max(int(step * 1.8), 3), steps=[1, 2, 5, 10]))
        axes.grid(axis="x")
        axes.axvline(0, color=GREY, linewidth=0.8)
        canvas.text(
            left + (at + 0.5) * step - 0.15, canvas.top + 0.22, label, ha="center", va="top"
        )
        plots.append(axes)
    canvas.top += 0.32 + max(map(_text.height, labels))
    return plots, middles


def canvas_for(panels: int) -> Canvas:
    """One column of a paper for a single panel, and otherwise two."""
    return Canvas(HALF_WIDTH if panels == 1 else FULL_WIDTH)


def panel_grid(
    canvas: Canvas, titles: Sequence[tuple[str, str]], x_label: str, y_label: str
) -> list[Axes]:
    """A square panel for each title and subtitle, with one pair of axis labels for all."""
    columns = 2 if len(titles) == 4 else min(len(titles), 3)
    step = (canvas.width - _AXIS_ROOM - 0.17 + _PANEL_GAP) / columns
    side, top, panels = step - _PANEL_GAP, canvas.top, []
    for start in range(0, len(titles), columns):
        lefts = _AXIS_ROOM + step * np.arange(len(titles[start : start + columns]))
        _titles(canvas, titles[start : start + columns], lefts.tolist(), side)
        panels += [canvas.axes(left, canvas.top, side, side) for left in lefts]
        canvas.top += side + 0.3
    for axes in panels:
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5 if side > 2 else 4, steps=[1, 2, 5, 10]))
    canvas.text(MARGIN, (top + canvas.top) / 2, y_label, rotation=90, size=FONT_SIZE)
    middle = _AXIS_ROOM + (columns * step - _PANEL_GAP) / 2
    canvas.text(middle, canvas.top, x_label, ha="center", size=FONT_SIZE)
    canvas.top += 0.18
    return panels


def _titles(
    canvas: Canvas, titles: Sequence[tuple[str, str]], lefts: Sequence[float], room: float
) -> None:
    names = [_text.name(title, room, FONT_SIZE, bold=True) for title, _ in titles]
    canvas.top += max(_text.height(name, FONT_SIZE) for name in names)
    lines = [_text.wrapped(subtitle, room) for _, subtitle in titles]
    for left, name, line in zip(lefts, names, lines, strict=True):
        canvas.text(left, canvas.top, name, va="bottom", size=FONT_SIZE, weight="bold")
        canvas.text(left, canvas.top + 0.02, line, va="top", color=MUTED)
    canvas.top += 0.08 + (max(map(_text.height, lines)) if any(lines) else 0)


def square(axes: Axes, values: Sequence[float] | None) -> None:
    """One scale on both axes, and the diagonal: 0 to 1, or else around 0 and these values."""
    low, high = (0.0, 1.0) if values is None else np.nanpercentile([*values, -0.01, 0.01], [0, 100])
    limits = (low - 0.04 * (high - low), high + 0.04 * (high - low))
    axes.set(xlim=limits, ylim=limits)
    axes.plot(limits, limits, zorder=1, **GUIDE)
