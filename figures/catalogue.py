"""The figures by name, and writing them all to a folder.

`FIGURES` maps each name to a function that takes a `View` and returns a Matplotlib figure. The
function raises `UserError` if the study lacks what it shows.

>>> import selfknow
>>> from figures.catalogue import FIGURES
>>> view = selfknow.example().view
>>> FIGURES["methods"](view).axes != []
True
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from matplotlib.figure import Figure

from figures._plots.calibration import calibration
from figures._plots.capability import capability
from figures._plots.cells import cells
from figures._plots.information import information
from figures._plots.methods import methods
from figures._plots.routing import routing
from figures._plots.scatter import scatter
from figures._plots.shift import shift
from figures._plots.transfer import similarity, transfer
from figures._plots.verdicts import verdicts
from figures._results import NothingToDrawError
from figures.saving import FORMATS, save
from stats.core.view import View

Plot = Callable[[View], Figure]

FIGURES: Mapping[str, Plot] = {
    "information": information,
    "scatter": scatter,
    "methods": methods,
    "transfer": transfer,
    "capability": capability,
    "verdicts": verdicts,
    "routing": routing,
    "shift": shift,
    "calibration": calibration,
    "similarity": similarity,
    "cells": cells,
}


def write_figures(
    view: View,
    folder: str | Path,
    *,
    formats: Iterable[str] = FORMATS,
    plots: Mapping[str, Plot] = FIGURES,
) -> tuple[list[Path], dict[str, str]]:
    """Write each figure that the study can fill. Returns the files, and what each other lacks."""
    suffixes, written, lacks = list(dict.fromkeys(formats)), [], {}
    for name, plot in plots.items():
        try:
            figure = plot(view)
        except NothingToDrawError as error:
            lacks[name] = str(error)
            continue
        for suffix in suffixes:
            written.append(Path(folder, f"{name}.{suffix}"))
            save(figure, written[-1])
    return written, lacks
