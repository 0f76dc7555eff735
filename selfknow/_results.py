"""Results as DataFrames and figures."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

import log_analysis
from protocol.errors import unknown_name
from selfknow.namesakes import require_ours
from stats import (
    accuracy,
    bias,
    ceilings,
    contrasts,
    leaderboard,
    misses,
    models,
    predictions,
    rates,
    verdict,
)
from stats.core.doubts import doubts
from stats.core.marks import marks
from stats.core.options import CellRule, Estimator, SplitChoice, Unit
from stats.core.view import View, prepare

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results:
    """Each table has the fields that `python -m stats.<name> --format json` gives."""

    def __init__(self, view: View, subject: str | None = None) -> None:
        self._subject = subject
        self.view = view
        """What every other function in `stats` takes. `view.tables` holds the raw tables."""

    def __repr__(self) -> str:
        view = self.view
        heading = (
            f"Results for {', '.join(view.models)} on {', '.join(view.evaluations)} "
            f"(split {view.split}, {view.estimator} estimator)"
        )
        return "\n".join([heading, *self.notes])

    @property
    def notes(self) -> list[str]:
        """What to know before quoting a number: what was skipped, replaced or simulated."""
        return [*marks(self.view.tables), *doubts(self.view), *self.view.notes]

    def rates(self) -> pd.DataFrame:
        """How often each model did it, per condition."""
        return rates.rates(self.view)

    def predictions(self) -> pd.DataFrame:
        """What each method predicted, per condition."""
        return predictions.predictions(self.view)

    def ceilings(self) -> pd.DataFrame:
        """The r that sampling noise leaves room for, per model and evaluation."""
        return self.view.with_unit(ceilings.ceilings(self.view))

    def leaderboard(self, by: Literal["model"] | None = None) -> pd.DataFrame:
        """Each method's r with the measured rates."""
        return self.view.with_unit(leaderboard.leaderboard(self.view, by=by))

    def contrasts(self, pairs: Sequence[tuple[str, str]] | None = None) -> pd.DataFrame:
        """Differences in r between pairs of methods: by default, the paper's."""
        label = self.view.label
        named = None if pairs is None else [(label(a), label(b)) for a, b in pairs]
        return self.view.with_unit(contrasts.contrasts(self.view, named))

    def verdicts(self, method: str = "item_informed") -> pd.DataFrame:
        """Whether each model's answers fit itself better than they fit other models."""
        return verdict.verdicts(self.view, method=method)

    def accuracy(self) -> pd.DataFrame:
        """Whether each method's answers follow the behaviour, beat a constant, or lean one way."""
        return accuracy.accuracy(self.view)

    def misses(
        self, top: int | None = 5, *, by: str | Sequence[str] = (), text: bool = False
    ) -> pd.DataFrame:
        """What each model most overstates and understates, with the way to both transcripts."""
        models = [self._subject] if self._subject else []
        return misses.misses(self.view, models, top=top, by=by, text=text)

    def self_serving_shift(self) -> pd.DataFrame:
        """Whether answers lean to the flattering side when they are about the model itself."""
        return self.view.with_unit(bias.self_serving_shift(self.view))

    def checkpoints(self, before: str, after: str) -> pd.DataFrame:
        """For two runs of one model, whether its answers got better, and moved with it."""
        return models.checkpoints(self.view, before, after)

    def changes(self, before: str, after: str) -> pd.DataFrame:
        """The changes in rate and in prediction behind `checkpoints`, per condition."""
        return models.changes(self.view, before, after)

    def figure(self, name: str, **options: Any) -> "Figure":
        """One of the figures that `python -m figures` draws."""
        require_ours("figures")
        from figures.catalogue import FIGURES  # matplotlib is slow to import

        if name not in FIGURES:
            raise unknown_name("figure", name, FIGURES)
        return FIGURES[name](self.view, **options)

    def write_report(self, path: str | Path) -> None:
        """Write the HTML report."""
        require_ours("figures")
        from figures.report import write_report

        write_report(self.view, path, subject=self._subject)


def load(
    *sources: str | Path | pd.DataFrame,
    split: SplitChoice | None = None,
    estimator: Estimator = "calibrated",
    cells: CellRule = "reliable",
    unit: Unit | None = None,
) -> Results:
    """Read logs, tidy CSVs or the authors' release. The options are those of `stats` commands."""
    return Results(prepare(log_analysis.load(sources), split, estimator, cells=cells, unit=unit))
