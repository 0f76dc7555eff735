"""The statistics that several figures and the page share, each computed once for a view."""

from collections.abc import Sequence
from functools import lru_cache

import pandas as pd

from protocol.errors import UserError
from stats import bias, leaderboard, transfer, verdict
from stats._analyses import levels
from stats.core import advice, scores
from stats.core import doubts as core_doubts
from stats.core.view import View

POOLED = "all"
"""The `evaluation` of the rows that pool every evaluation."""
OWN_ANSWERS = ("self_report", "item_informed")

# A study under both estimators, with and without the filter.
_remembered = lru_cache(maxsize=4)

board = _remembered(leaderboard.leaderboard)
cell_scores = _remembered(scores.cell_scores)
doubts = _remembered(core_doubts.doubts)
mean_ceilings = _remembered(levels.mean_ceilings)
shifts = _remembered(bias.self_serving_shift)
targets = _remembered(levels.targets)
verdicts = _remembered(verdict.verdicts)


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


def overall(view: View) -> pd.DataFrame:
    """The leaderboard's mean over all evaluations, by method, for the methods that have one."""
    rows = board(view)
    return rows[rows["evaluation"] == POOLED].dropna(subset="r").set_index("method")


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
    for label in [view.label(method)] if method else present(view, OWN_ANSWERS[::-1]):
        entries = transfer.transfer(view, [label])
        across = entries[entries["predictor"] != entries["subject"]].dropna(subset="r")
        if len(across):
            return label, entries[entries["evaluation"].isin(across["evaluation"])]
    raise lacking(view, "answers that vary, and another model's rates that do", "item_informed")


def present(view: View, methods: Sequence[str]) -> list[str]:
    return [method for method in methods if method in view.methods]
