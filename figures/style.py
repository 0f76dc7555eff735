"""The look that every figure shares. Nothing here touches pyplot or the caller's own settings."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from protocol.methods import Family

FULL_WIDTH, HALF_WIDTH = 6.8, 3.3
"""Inches: two columns of a paper, and one."""
FONT_SIZE, SMALL_FONT_SIZE = 8.0, 7.0

# Okabe and Ito's palette, whose colours stay apart under each kind of colour blindness.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE = "#56B4E9", "#CC79A7"
INK, GREY, FAINT = "#1F2328", "#6E7781", "#E3E6EA"
MUTED = "#57606A"
"""For secondary text."""
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION)

FAMILY_COLOURS: dict[Family, str] = {
    "asking": ORANGE,
    "history": GREEN,
    "items": BLUE,
    "sampling": PURPLE,
    "pool": GREY,
    "ensemble": SKY,
    "other": VERMILION,
}
FAMILY_MARKERS: dict[Family, str] = dict(zip(FAMILY_COLOURS, "s^ovDPX", strict=True))
"""So that a family can be told without its colour."""

_SETTINGS: dict[Any, Any] = {
    # Names are users' text: a dollar sign must never start a formula.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],  # the first comes with Matplotlib
    "font.size": FONT_SIZE,
    "text.color": INK,
    "text.hinting": "no_hinting",  # text is then as wide in a PNG as in a PDF
    "figure.facecolor": "white",
    "figure.titlesize": FONT_SIZE + 1,
    "figure.labelsize": FONT_SIZE,
    "axes.facecolor": "white",
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.titlesize": FONT_SIZE,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelsize": FONT_SIZE,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": SMALL_FONT_SIZE,
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": SMALL_FONT_SIZE for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    "savefig.dpi": 200,
    "savefig.bbox": "standard",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "selfknow",  # the same data give the same file
}


@contextmanager
def styled() -> Iterator[None]:
    """Around, or as a decorator of, any function that builds a figure."""
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        yield


class _StyledFigure(Figure):
    """Matplotlib makes ticks as it draws, so the style must hold then too, whoever draws."""

    def draw(self, renderer: RendererBase) -> None:
        with styled():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """Lets a notebook show the figure although pyplot does not know of it."""
        self.savefig(image := io.BytesIO(), format="png", dpi=130)
        return image.getvalue()


def new_figure(width: float, height: float, *, constrained: bool = True) -> Figure:
    """An empty figure of this size in inches. Unless `constrained`, the caller places its axes."""
    figure = _StyledFigure(figsize=(width, height))
    figure.set_layout_engine("constrained" if constrained else "none")
    return figure
