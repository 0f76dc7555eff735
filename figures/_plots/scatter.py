"""Predicted against measured, for one model on one evaluation."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from figures import _results, _text
from figures._plots.layouts import canvas_for, look_of, panel_grid, square
from figures.style import styled
from protocol.errors import UserError, unknown_name
from protocol.names import evaluation_name
from stats.cli import number
from stats.core.cells import Cell
from stats.core.scores import r_of, states_rate
from stats.core.view import View
from stats.core.wording import counted

_MOST_WITH_INTERVALS = 150


@styled()
def scatter(
    view: View, model: str | None = None, evaluation: str | None = None, method: str | None = None
) -> Figure:
    """One cell's conditions with their intervals, the diagonal, r and the ceiling.

    What is not named is chosen by `example`.
    """
    cell, label = example(view, model, evaluation, method)
    measured, predicted = _results.targets(view)[cell], cell.prediction(label)
    shown = measured.assign(predicted=predicted).dropna(subset=["measured", "predicted"])
    r = r_of([label])(cell, cell.measured[None, :]).item()
    score = _text.signed(f"r = {number(r)}, ceiling {number(cell.ceiling.value)}")
    subtitle = f"{_text.evaluation_title(cell.evaluation)}, {label}: {score}"
    scale = view.scale(cell.evaluation)
    kind = "contrast" if cell.conditions.are_contrasts else "score" if scale else "rate"
    gives_rate = states_rate(view, cell, label)
    canvas = canvas_for(1)
    x_label = f"Predicted {kind if gives_rate else 'score'}"
    [axes] = panel_grid(canvas, [(cell.model, subtitle)], x_label, f"Measured {kind}")
    look = look_of(view.method(label))
    few = len(shown) <= _MOST_WITH_INTERVALS
    if few:
        axes.vlines(shown["predicted"], shown["lo"], shown["hi"], look["color"], lw=0.7, alpha=0.55)
    look = {**look, "alpha": 1 if few else 0.2}
    axes.plot(shown["predicted"], shown["measured"], ls="none", ms=4, mec="white", mew=0.4, **look)
    if scale:
        for axis in (axes.xaxis, axes.yaxis) if gives_rate else (axes.yaxis,):
            ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(*scale)
            ticks = [tick for tick in ticks if scale.low <= tick <= scale.high]
            axis.set_ticks([scale.fraction(x) for x in ticks], [f"{x:g}" for x in ticks])
    if gives_rate:
        within = kind != "contrast" and shown["predicted"].between(0, 1).all()
        square(
            axes, None if within else shown[["predicted", "lo", "hi"]].to_numpy().ravel().tolist()
        )
    return canvas.finish(
        view,
        f"{counted(len(shown), cell.conditions.unit)}{', with 95% intervals' * few}.",
        "" if gives_rate else "These answers state no rate, so there is no diagonal.",
        ""
        if cell.kept
        else f"The filter drops this cell: {cell.ceiling.reason or 'as published'}.",
        cells=[cell],
        methods=[label],
    )


def example(
    view: View, model: str | None = None, evaluation: str | None = None, method: str | None = None
) -> tuple[Cell, str]:
    """The cell and method that fit these names.

    Among several: a kept cell, the model's own answers, and then the median r, so that the
    example is neither the best nor the worst.
    """
    scores = _results.cell_scores(view)
    if scores.empty:
        raise _results.lacking(view, "predictions of measured conditions", "self_report")
    wanted = {
        "model": model,
        "evaluation": evaluation and evaluation_name(evaluation),
        "method": method and view.label(method),
    }
    for column, name in wanted.items():
        if name and name not in set(scores[column]):
            raise unknown_name(column, name, set(scores[column]))
    for column, name in wanted.items():
        scores = scores[scores[column] == name] if name else scores
    if scores.empty:
        names = ", ".join(filter(None, wanted.values()))
        raise UserError(f"Nothing was both predicted and measured for {names}. Name fewer of them.")
    preferred = [_results.judged_method(view), *_results.OWN_ANSWERS, *view.methods]
    scores = scores[scores["kept"] == scores["kept"].any()]
    label = min(scores["method"], key=preferred.index)
    scores = scores[scores["method"] == label].sort_values("r", kind="stable")
    middle = scores.iloc[(len(scores) - 1) // 2]
    key = (middle["evaluation"], middle["model"])
    return next(cell for cell in view.cells if (cell.evaluation, cell.model) == key), label
