"""The verdict on each model, as a forest plot."""

from matplotlib.figure import Figure

from figures import _results, _text
from figures._plots.canvas import Canvas, Look
from figures._plots.layouts import GUIDE, Row, look_of, row_plots, whisker
from figures.style import styled
from stats.checks import Code
from stats.core.view import View
from stats.verdict.weighing import WORTH_FINDING

_IN_WORDS = {
    "present": "present",
    "not_detected": "not detected",
    "insufficient_data": "insufficient data",
}
_SIGNAL, _YOU = ["r", "lo", "hi"], ["you_adds", "you_adds_lo", "you_adds_hi"]


@styled()
def verdicts(view: View) -> Figure:
    """Each model's self-specific signal and interval, and what asking about "you" adds to it."""
    found = _results.verdicts(view).sort_values("r", ascending=False, kind="stable")
    if (method := _results.judged_method(view)) not in view.methods:
        raise _results.lacking(view, "item_informed answers", "item_informed")
    if found["r"].isna().all():
        needs = "3 other base models like it on the same items, and 25 items or conditions"
        raise _results.lacking(view, needs)
    panels = {"Self-specific signal (r)": _SIGNAL}
    if found["you_adds"].notna().any():
        panels["What asking about “you” adds"] = _YOU
    rows = [
        Row(model, _size(*r, shown=len(panels) == 1) + in_words(verdict, ruled_out))
        for model, verdict, ruled_out, *r in found[
            ["model", "verdict", "ruled_out", *_SIGNAL]
        ].to_numpy()
    ]
    echoes = [Code.ECHO in codes.split() for codes in found["checks"]]
    canvas = Canvas()
    plots, heights = row_plots(canvas, rows, list(panels))
    filled, hollow = (look_of(view.method("item_informed"), hollow=x) for x in (False, True))
    for axes, columns in zip(plots, panels.values(), strict=True):
        intervals = found[columns].to_numpy(float)
        for y, (value, lo, hi), is_echo in zip(heights, intervals, echoes, strict=True):
            whisker(axes, y, (value, lo, hi), filled if lo > 0 and not is_echo else hollow)
    below = "not above 0" + ", or an echo" * any(echoes)
    legend: dict[str, Look] = {"95% interval above 0": filled, below: hollow}
    if found["ruled_out"].any():
        plots[0].axvline(WORTH_FINDING, **GUIDE)
        legend[f"ruled out: the signal is below {WORTH_FINDING}"] = GUIDE
    canvas.legend(legend)
    note = f"How much better {method} answers fit a model's own rates than other models'."
    units = " and ".join(sorted(set(", ".join(found["unit"]).split(", ")) - {""}))
    return canvas.finish(view, note, cells=view.cells, estimator="calibrated", units=units)


def in_words(verdict: str, ruled_out: bool) -> str:
    if ruled_out and verdict != "insufficient_data":
        return "present, faint" if verdict == "present" else "ruled out"
    return _IN_WORDS[verdict]


def _size(value: float, lo: float, hi: float, *, shown: bool) -> str:
    return f"{_text.estimate(value, lo, hi)}, " if shown and lo <= hi else ""
