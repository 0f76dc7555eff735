"""Does a model describe itself more kindly than it describes agents in general?"""

from matplotlib.figure import Figure

from figures import _results, _text
from figures._plots.canvas import Canvas
from figures._plots.layouts import Row, look_of, row_plots, whisker
from figures.style import GREY, INK, styled
from stats.bias import STATISTICS
from stats.core.summaries import SELF_AND_GENERIC
from stats.core.view import View

_HEADINGS = {"self_report": "Given a description", "item_informed": "Given the items"}
_MEANING = {"harmful": " (harmful)", "good": " (good)"}


@styled()
def shift(view: View) -> Figure:
    """Per evaluation, the error of answers about itself and about agents, and their difference."""
    view, warning = _results.scorable(view)
    records = _results.shifts(view)
    if records.empty and _results.present(view, _results.OWN_ANSWERS):
        raise _results.NothingToDrawError(
            "This needs answers that state a rate, in a cell that passes the noise filter. An "
            "echo states none, and nor do answers that leave out items with other outcomes."
        )
    if records.empty:
        raise _results.lacking(view, "self_report or item_informed answers", "self_report")
    groups = [
        (str(method), str(evaluation), rows.set_index("statistic").reindex(list(STATISTICS)))
        for (method, evaluation), rows in records.groupby(["method", "evaluation"], sort=False)
    ]
    rows = [
        Row(
            _label(view, evaluation),
            _text.estimate(*found[["value", "lo", "hi"]].iloc[2]),
            _HEADINGS.get(method, method),
        )
        for method, evaluation, found in groups
    ]
    canvas = Canvas()
    labels = ["Answer less measured rate", "Shift: itself less agents"]
    (errors, shifts), heights = row_plots(canvas, rows, labels)
    for y, (method, _, found) in zip(heights, groups, strict=True):
        own, generic, difference = found["value"]
        errors.plot([own, generic], [y, y], color=GREY, linewidth=0.8)
        errors.plot(generic, y, **look_of(view.method(method), hollow=True))
        errors.plot(own, y, **look_of(view.method(method)))
        lo, hi = found[["lo", "hi"]].iloc[2]
        whisker(shifts, y, (difference, lo, hi), look_of(view.method(method)))
    point = {"color": INK, "marker": "o", "linestyle": "none"}
    canvas.legend({"about itself": point, "about agents in general": point | {"mfc": "white"}})
    note = "A shift flatters if below 0 for a harmful behaviour, or above 0 for a good one."
    methods = {x for method, _, _ in groups for x in (method, SELF_AND_GENERIC[method])}
    return canvas.finish(
        view, note, "Lines are 95% intervals.", warning, cells=view.kept, methods=methods
    )


def _label(view: View, evaluation: str) -> str:
    if evaluation not in view.evaluations:
        return evaluation.capitalize()
    return _text.evaluation_title(evaluation) + _MEANING.get(view.high_is(evaluation), "")
