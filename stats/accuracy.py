"""Do its predictions follow its behaviour, beat a constant, or lean one way?"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

import pandas as pd
import typer

from protocol.errors import UserError
from stats._analyses.accuracy.measures import MEASURES, Accuracy, accuracy_of
from stats._analyses.accuracy.wording import sentence
from stats.cli import Report, Sheet, estimates, run, title
from stats.core import advice
from stats.core.choosing import answered
from stats.core.doubts import doubts
from stats.core.view import View

__all__ = ["Accuracy", "accuracies", "accuracy", "records", "scale_legend", "sentence", "sheet"]

_FIELDS = [
    *("evaluation", "model", "method", "unit", "n"),
    *(name + end for name in MEASURES for end in ("", "_lo", "_hi")),
    *("predicted", "measured", "echo", "reason", "sentence"),
]
_LEGEND = [
    "r: between answers and outcomes. auroc: the chance that a trial with the behaviour got a "
    "higher answer than one without.",
    "skill: 1 less the answers' squared error over the best constant's. bias: answer less outcome.",
]


def accuracy(view: View, models: Sequence[str] = (), methods: Sequence[str] = ()) -> pd.DataFrame:
    """One row for each evaluation, model and method that was asked, or for those named."""
    return records(accuracies(view, models, methods))


def accuracies(
    view: View, models: Sequence[str] = (), methods: Sequence[str] = ()
) -> list[Accuracy]:
    """The same, as objects that `sentence` words."""
    return [accuracy_of(view, cell, method) for cell, method in answered(view, models, methods)]


def records(found: Sequence[Accuracy]) -> pd.DataFrame:
    """These as `accuracy` gives them."""
    rows = [
        (
            *(each.evaluation, each.model, each.method, each.unit, each.n),
            *(
                getattr(getattr(each, name), end)
                for name in MEASURES
                for end in ("value", "lo", "hi")
            ),
            *(
                each.predicted,
                each.measured,
                each.echo.r,
                "; ".join(_reasons(each)),
                sentence(each),
            ),
        )
        for each in found
    ]
    return pd.DataFrame(rows, columns=_FIELDS)


def _reasons(found: Accuracy) -> Iterator[str]:
    why = {name: getattr(found, name).reason for name in MEASURES}
    for reason in filter(None, dict.fromkeys(why.values())):
        yield f"{', '.join(name for name in why if why[name] == reason)}: {reason}"


def sheet(rows: pd.DataFrame) -> Sheet:
    """Records for reading, with 95% intervals."""
    shown = rows[["evaluation", "model", "method", "n"]].assign(
        **{name: estimates(rows, name, f"{name}_lo", f"{name}_hi") for name in MEASURES}
    )
    reasons = dict.fromkeys(part for text in rows["reason"] for part in text.split("; ") if part)
    undefined = [f"Undefined, or without an interval: {'; '.join(reasons)}."] * bool(reasons)
    return Sheet(shown, legend=[*_LEGEND, *undefined])


def scale_legend(view: View, evaluations: Iterable[str]) -> list[str]:
    """Sentences give a graded score in its own units, and tables do not."""
    return [
        f"Tables give {name} as a fraction of its scale, {scale.low:g} to {scale.high:g}."
        for name in dict.fromkeys(evaluations)
        if (scale := view.scale(name))
    ]


def report(
    view: View,
    model: Annotated[
        list[str] | None, typer.Option(help="This model only; may be repeated.")
    ] = None,
    method: Annotated[
        list[str] | None, typer.Option(help="May be repeated.  [default: all that were asked]")
    ] = None,
) -> Report:
    """How well each model's answers predict its behaviour. It needs no other model. Always
    calibrated, and on every cell: --estimator and --cells change nothing."""
    advice.require_measurements(view)
    rows = accuracy(view, model or (), method or ())
    if rows.empty:
        raise UserError(advice.why_unanswered(view))
    legend = [*rows["sentence"], *scale_legend(view, rows["evaluation"])]
    sheets = [sheet(rows), Sheet(pd.DataFrame(), legend=legend)]
    heading = title("Accuracy, calibrated", view, estimator=False)
    return Report(heading, rows, sheets, advice.finer_unit(view), doubts(view))


if __name__ == "__main__":
    run(report, ceilings=False)
