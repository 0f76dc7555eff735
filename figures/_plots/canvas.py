"""A figure that is filled from the top down, in inches, and ends up as tall as its content.

Matplotlib's layout engines draw a figure several times, and shrink the axes to make room for long
names. Here the names are measured first and the figure grows.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D, BboxTransformTo, ScaledTranslation

from figures import _text
from figures._results import doubted, marks
from figures.style import FULL_WIDTH, MUTED, SMALL_FONT_SIZE, new_figure
from stats.core.cells import Cell
from stats.core.view import View
from stats.core.wording import counted, listed

MARGIN = 0.08
_SWATCH, _LEGEND_GAP, _LEGEND_LINE = 0.28, 0.18, 0.17

Look = Mapping[str, Any]
"""Properties of a Matplotlib line."""


class Canvas:
    """Positions are inches from the top left corner. `top` is where the next block goes."""

    def __init__(self, width: float = FULL_WIDTH) -> None:
        self.width, self.top = width, MARGIN
        self.room = width - 2 * MARGIN
        self.figure = new_figure(width, 1, constrained=False)
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}
        corner = ScaledTranslation(0, 1, BboxTransformTo(self.figure.bbox))
        self._inches = Affine2D().scale(1, -1) + self.figure.dpi_scale_trans + corner

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        self._boxes[axes] = (left, top, width, height)
        return axes

    def text(self, x: float, y: float, text: str, **look: Any) -> None:
        look = {"size": SMALL_FONT_SIZE, "va": "center", **look}
        self.figure.text(x, y, text, transform=self._inches, **look)

    def paragraph(self, text: str, *, size: float = SMALL_FONT_SIZE, **look: Any) -> None:
        lines = _text.wrapped(text, self.room, size, bold=look.get("weight") == "bold")
        self.text(MARGIN, self.top, lines, size=size, va="top", **look)
        self.top += _text.height(lines, size) + 0.04

    def legend(self, entries: Mapping[str, Look]) -> None:
        """Entries side by side, on as many lines as they need."""
        x, line = MARGIN, _LEGEND_LINE
        for label, look in entries.items():
            label = _text.wrapped(label, self.room - _SWATCH)
            needed = _SWATCH + _text.width(label)
            if x > MARGIN and x + needed > self.width - MARGIN:
                x, self.top, line = MARGIN, self.top + line, _LEGEND_LINE
            y = self.top + _text.height(label) / 2
            ends = [x, x + 0.11, x + 0.22]
            self.figure.add_artist(
                Line2D(ends, [y] * 3, transform=self._inches, markevery=[1], **look)
            )
            self.text(x + _SWATCH, y, label)
            x, line = x + needed + _LEGEND_GAP, max(line, _text.height(label) + 0.04)
        self.top += line + 0.05

    def key(self, names: Sequence[str]) -> None:
        """Names in columns, numbered from 1, for a plot that has room for their numbers alone."""
        indent = _text.width(f"{len(names)}  ")
        widest = max(map(_text.width, names)) + indent + _LEGEND_GAP
        columns = max(int(self.room // min(widest, 3.0)), 1)
        step = self.room / columns
        for start in range(0, len(names), columns):
            row = [_text.name(x, step - indent - 0.1) for x in names[start : start + columns]]
            for at, label in enumerate(row):
                x = MARGIN + at * step + indent
                self.text(x - 0.05, self.top, str(start + at + 1), ha="right", va="top")
                self.text(x, self.top, label, va="top", color=MUTED)
            self.top += max(map(_text.height, row)) + 0.02
        self.top += 0.06

    def finish(
        self,
        view: View,
        *notes: str,
        cells: Iterable[Cell] = (),
        methods: Collection[str] = (),
        estimator: str = "",
        units: str = "",
    ) -> Figure:
        """Add what must travel with a picture of these cells and methods, and fix its size."""
        split = "All splits" if view.split == "all" else f"{view.split.title()} split"
        units = units or " and ".join(view.units)
        scope = f"{split}, {estimator or view.estimator} estimator, by {units}."
        self.paragraph(" ".join(filter(None, [*notes, scope])), color=MUTED)
        kinds = dict.fromkeys(mark.partition(":")[0] for mark in marks(view))
        if caveats := [*kinds, *_doubts(view, {cell.name for cell in cells}, methods)]:
            self.paragraph(". ".join(caveats) + ".", weight="bold")
        total = self.top + MARGIN
        self.figure.set_size_inches(self.width, total)
        for axes, (left, top, width, height) in self._boxes.items():
            bottom = total - top - height
            axes.set_position(
                (left / self.width, bottom / total, width / self.width, height / total)
            )
        return self.figure


def _doubts(view: View, cells: Collection[str], methods: Collection[str]) -> Iterator[str]:
    shown = [x for x in doubted(view) if x.cell.name in cells and x.method in ("", *methods)]
    for kind in dict.fromkeys(each.kind for each in shown):
        alike = [each for each in shown if each.kind == kind]
        names = list(dict.fromkeys(each.cell.name for each in alike))
        where = listed(names) if len(names) <= 2 else counted(len(names), "cell")
        yield f"{kind}: " + " on ".join(filter(None, [listed(x.method for x in alike), where]))
