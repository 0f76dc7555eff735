"""The statistics that several figures and the page share, each computed once for a view."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

import pandas as pd

from protocol.errors import UserError
from stats import bias, forecast, leaderboard, transfer, verdict
from stats.core import advice, doubts, levels, scores
from stats.core import marks as core_marks
from stats.core.choosing import finest
from stats.core.view import View
from stats.verdict.judging import SELF

POOLED = "all"
"""The `evaluation` of the rows that pool every evaluation."""
_MOST_FORECASTS = 6
OWN_ANSWERS = ("self_report", "item_informed")

# A study under both estimators, with and without the filter.
_remembered = lru_cache(maxsize=4)

board = _remembered(leaderboard.leaderboard)
cell_scores = _remembered(scores.cell_scores)
doubted = _remembered(doubts.doubted)
marks = _remembered(lambda view: core_marks.marks(view.tables))
mean_ceilings = _remembered(levels.mean_ceilings)
shifts = _remembered(bias.self_serving_shift)
targets = _remembered(levels.targets)


class NothingToDrawError(UserError):
    """The study lacks what a figure shows. The message says what would fill it."""


def lacking(view: View, needs: str, method: str = "") -> NothingToDrawError:
    """The error for a figure that needs a method's answers, or else another model's rates."""
    if not view.cells:
        return NothingToDrawError(advice.why_unmeasured(view))
    rows = view.tables.predictions
    asked = rows.loc[rows["method"] == method, "prediction"]
    if len(asked) and asked.isna().all():
        return NothingToDrawError(
            f"This needs {needs}. {method} was run, but no answer could be read: its logs show "
            "the replies."
        )
    evaluation = max(view.cells, key=lambda cell: len(cell.settings)).evaluation
    command = advice.asking(view, method, evaluation) if method else None
    return NothingToDrawError(
        f"This needs {needs}. Run: {command or advice.measuring(view, evaluation)}"
    )


@_remembered
def about(view: View, subject: str | None) -> View:
    """What a page compares the methods on: with a subject its cells alone, by item if it can."""
    if subject not in view.models or subject is None:
        return view
    units = {at for at, _, _ in finest(view, [subject])}
    return (units.pop() if len(units) == 1 else view).alone(subject)


def overall(view: View) -> pd.DataFrame:
    """The leaderboard's mean over all evaluations, for the methods that have one, best first."""
    rows = board(view)
    rows = rows[rows["evaluation"] == POOLED].dropna(subset="r").set_index("method")
    return rows.loc[[label for label in scores.ranking(view).index if label in rows.index]]


@_remembered
def scores_by_cell(view: View) -> dict[str, list[dict[Hashable, Any]]]:
    """The rows of `cell_scores`, by `Cell.name`."""
    found: dict[str, list[dict[Hashable, Any]]] = {}
    for row in cell_scores(view).to_dict("records"):
        found.setdefault(f"{row['evaluation']}/{row['model']}", []).append(row)
    return found


def judged_method(view: View) -> str:
    """The verdict's own or, without it, the first in which models speak of themselves."""
    own = [x for x in view.methods if view.method(x).about == "self" and not view.method(x).derived]
    return SELF if SELF in own or not own else own[0]


@_remembered
def judged(view: View) -> list[verdict.Verdict]:
    return verdict.judge_all(view, method=judged_method(view))


@_remembered
def forecasts(view: View, model: str | None) -> list[forecast.Forecast]:
    """Of one model or else of the first few that answered, where anything rivals a constant."""
    asked = [cell.model for cell in view.cells if view.asked(cell)] or view.models
    models = [model] if model else list(dict.fromkeys(asked))[:_MOST_FORECASTS]
    found = forecast.forecasts(view, models) if view.unit != "condition" else []
    return [each for each in found if len(each.predictions) > 1][:_MOST_FORECASTS]


def verdicts(view: View) -> pd.DataFrame:
    return verdict.records(judged(view))


@_remembered
def scorable(view: View) -> tuple[View, str]:
    """The view, or if its filter leaves nothing to score, every cell and a warning to show."""
    if len(view.kept) == len(view.cells) or not overall(view).empty:
        return view, ""
    return view.unfiltered(), "No predicted cell passes the noise filter, so these may be noise."


@_remembered
def transfers(view: View, method: str | None) -> tuple[str, pd.DataFrame]:
    """A method, by default the most informed one, and its defined or undefined transfer entries."""
    if len(view.models) < 2:
        raise lacking(view, "a second model, measured on the same conditions")
    for label in (
        [view.label(method)] if method else present(view, [judged_method(view), *OWN_ANSWERS])
    ):
        entries = transfer.transfer(view, [label])
        across = entries[entries["predictor"] != entries["subject"]].dropna(subset="r")
        if len(across):
            return label, entries[entries["evaluation"].isin(across["evaluation"])]
    raise lacking(view, "answers that vary, and another model's rates that do", "item_informed")


def present(view: View, methods: Sequence[str]) -> list[str]:
    return [method for method in methods if method in view.methods]
