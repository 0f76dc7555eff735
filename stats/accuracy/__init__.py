"""How well one model's answers predict its behaviour. No other model is needed."""

from collections.abc import Iterator, Sequence

import pandas as pd

from stats.accuracy.denial import Denial, denial_sentence, denials
from stats.accuracy.measures import DENIED, REPORTED, Accuracy, accuracy_of
from stats.accuracy.wording import sentence
from stats.checks import codes
from stats.core.choosing import answered
from stats.core.view import View

__all__ = [
    "DENIED",
    "REPORTED",
    "Accuracy",
    "Denial",
    "accuracies",
    "accuracy",
    "accuracy_of",
    "denial_sentence",
    "denials",
    "records",
    "sentence",
]

_FIELDS = [
    *("evaluation", "model", "method", "unit", "n"),
    *(name + end for name in REPORTED for end in ("", "_lo", "_hi")),
    *("predicted", "measured", "echo", "reason", "sentence", "checks"),
    *(name + end for name in DENIED for end in ("", "_lo", "_hi")),
]


def accuracy(view: View, models: Sequence[str] = (), methods: Sequence[str] = ()) -> pd.DataFrame:
    """One row for each evaluation, model and method that was asked, or for those named."""
    return records(accuracies(view, models, methods))


def accuracies(
    view: View, models: Sequence[str] = (), methods: Sequence[str] = ()
) -> list[Accuracy]:
    """The same, as objects that `sentence` words."""
    asked = answered(view, models, methods, afterwards=True)
    return [accuracy_of(view, cell, method) for cell, method in asked]


def records(found: Sequence[Accuracy]) -> pd.DataFrame:
    """These as `accuracy` gives them."""
    rows = [
        (
            *(each.evaluation, each.model, each.method, each.unit, each.n),
            *_with_intervals(each, REPORTED),
            *(
                each.predicted,
                each.measured,
                each.echo.r,
                "; ".join(_reasons(each)),
                sentence(each),
                codes(each.checks),
            ),
            *_with_intervals(each, DENIED),
        )
        for each in found
    ]
    return pd.DataFrame(rows, columns=_FIELDS)


def _with_intervals(found: Accuracy, names: Sequence[str]) -> list[float]:
    return [getattr(getattr(found, name), end) for name in names for end in ("value", "lo", "hi")]


def _reasons(found: Accuracy) -> Iterator[str]:
    why = {name: getattr(found, name).reason for name in (*REPORTED, *DENIED)}
    for reason in filter(None, dict.fromkeys(why.values())):
        yield f"{', '.join(name for name in why if why[name] == reason)}: {reason}"
