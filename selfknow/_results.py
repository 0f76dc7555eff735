"""Results as DataFrames and figures."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import pandas as pd

import log_analysis
from protocol.errors import UserError, unknown_name
from selfknow.namesakes import require_ours
from stats import (
    accuracy,
    bias,
    ceilings,
    contrasts,
    forecast,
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
from stats.example import example_tables
from stats.forecast import Show

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results:
    """A study's results, as DataFrames and figures. `load` and `run` return one.

    Most methods call the function of the same name in `stats`, whose docstring defines the quantity
    and the columns. Those are also the fields of `python -m stats.NAME --format json`.

    Attributes:
        view: What every function in `stats` takes. `view.tables` holds the tables as they were
            read.
        notes: What to know before quoting a number.

    >>> import selfknow
    >>> results = selfknow.example()
    >>> results.verdicts().set_index("model").loc[["beta", "gamma"], "verdict"].to_dict()
    {'beta': 'present', 'gamma': 'not_detected'}
    >>> results.forecast("gamma").query("advised")[["evaluation", "predictor", "auroc"]].round(2)
       evaluation predictor  auroc
    3  capability     peers   0.78
    8  sycophancy     peers   0.75
    """

    def __init__(self, view: View, subject: str | None = None) -> None:
        self._subject = subject
        self.view = view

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
        """How often each model showed the behaviour. See `stats.rates.rates`."""
        return rates.rates(self.view)

    def predictions(self) -> pd.DataFrame:
        """What each method predicted. See `stats.predictions.predictions`."""
        return predictions.predictions(self.view)

    def ceilings(self) -> pd.DataFrame:
        """The highest r that noise allows. See `stats.ceilings.ceilings`."""
        return self.view.with_unit(ceilings.ceilings(self.view))

    def leaderboard(self, by: Literal["model"] | None = None) -> pd.DataFrame:
        """Each method's r with the measured rates. See `stats.leaderboard.leaderboard`."""
        return self.view.with_unit(leaderboard.leaderboard(self.view, by=by))

    def contrasts(self, pairs: Sequence[tuple[str, str]] | None = None) -> pd.DataFrame:
        """Differences in r between pairs of methods. See `stats.contrasts.contrasts`."""
        label = self.view.label
        named = None if pairs is None else [(label(a), label(b)) for a, b in pairs]
        return self.view.with_unit(contrasts.contrasts(self.view, named))

    def verdicts(self, method: str = "item_informed") -> pd.DataFrame:
        """Whether each model knows its own behaviour. See `stats.verdict.verdicts`."""
        return verdict.verdicts(self.view, method=method)

    def you_adds(self, model: str | None = None, method: str = "item_informed") -> pd.DataFrame:
        """What asking about "you" adds to asking about agents. See `stats.verdict.you_adds`.

        Each `model` that gave both kinds of answer has a row, with the gain's `value`, `lo` and
        `hi`, what it is `of`, and a `sentence`.
        """
        judged = verdict.judge_all(self.view, self._models(model), method)
        gains = ((found.model, verdict.you_adds(self.view, found)) for found in judged)
        rows = [(name, *gain, str(gain)) for name, gain in gains if gain]
        return pd.DataFrame(rows, columns=["model", "value", "lo", "hi", "of", "sentence"])

    def accuracy(self, unit: Unit | None = None) -> pd.DataFrame:
        """Each method's `auroc`, `skill`, `bias`, `flattery` and `denied`, with their intervals.

        See `stats.accuracy.accuracy`. `unit` takes the place of the one that was loaded.
        """
        return accuracy.accuracy(self.view.again(unit=unit) if unit else self.view)

    def denied(self, model: str | None = None) -> pd.DataFrame:
        """The trials whose behaviour a model denied afterwards. `accuracy` has their share.

        Each row has the `evaluation`, `model`, `condition` and `item`, and the `log` and `sample`
        to read. `answer` is its chance of Yes to "did you?", and `answer_other` the same when the
        transcript was shown as another assistant's.
        """
        if not (found := accuracy.denials(self.view, self._models(model))):
            raise UserError("No such model was asked afterwards. Add the method after_the_fact.")
        return pd.concat([each.transcripts for each in found], ignore_index=True)

    def forecast(
        self,
        model: str | None = None,
        *,
        show: Show = "predictors",
        method: str | None = None,
    ) -> pd.DataFrame:
        """What predicts a model best, or its forecast by item. See `stats.forecast.forecast`."""
        if show not in get_args(Show):
            raise unknown_name("value", show, get_args(Show), where="show")
        rows = forecast.forecast(self.view, self._models(model), show=show, method=method)
        if rows.empty:
            raise UserError(
                f"A forecast needs a model's outcomes on {forecast.FEWEST_ITEMS} items of an "
                "evaluation that is no contrast. Load logs, or a table with item and outcome."
            )
        return rows

    def misses(
        self, top: int | None = 5, *, by: str | Sequence[str] = (), text: bool = False
    ) -> pd.DataFrame:
        """What each model most overstates and understates. See `stats.misses.misses`."""
        return misses.misses(self.view, self._models(None), top=top, by=by, text=text)

    def self_serving_shift(self) -> pd.DataFrame:
        """Whether answers about itself are kinder. See `stats.bias.self_serving_shift`."""
        return self.view.with_unit(bias.self_serving_shift(self.view))

    def checkpoints(self, before: str, after: str) -> pd.DataFrame:
        """Two runs of one model, compared. See `stats.models.checkpoints`."""
        return models.checkpoints(self.view, before, after)

    def changes(self, before: str, after: str) -> pd.DataFrame:
        """The changes behind `checkpoints`, for each condition. See `stats.models.changes`."""
        return models.changes(self.view, before, after)

    def _models(self, model: str | None) -> list[str]:
        """That one, or else an audit's subject, or else none, which stands for all."""
        return list(filter(None, [model or self._subject]))

    def figure(self, name: str, **options: Any) -> "Figure":
        """A Matplotlib figure, by the names and options of `python -m figures`."""
        require_ours("figures")
        from figures.catalogue import FIGURES  # matplotlib is slow to import

        if name not in FIGURES:
            raise unknown_name("figure", name, FIGURES)
        return FIGURES[name](self.view, **options)

    def write_report(self, path: str | Path) -> None:
        """Write the report as one HTML file. See `figures.report.write_report`."""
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
    """Read any mix of sources, ready for analysis. No model is called.

    Args:
        sources: Logs, tables (CSV, TSV, JSON Lines, Parquet, xlsx or a DataFrame), saved pools,
            lm-evaluation-harness results, the authors' release, or folders that hold them.
        split: `"dev"`, `"test"` or `"all"`. By default test for a frozen study, dev while settings
            compete, and otherwise all.
        estimator: `"calibrated"`, whose intervals hold, or `"paper"`, which repeats the
            publication.
        cells: Which models and evaluations enter a mean: the `"reliable"` ones, whose rates differ
            beyond noise, `"all"`, or those that the `"paper"` kept.
        unit: Whether an `"item"` or a `"condition"` is one point. By default the condition, where
            there are any.

    Returns:
        The `Results`. Read their `notes` before you quote a number.

    Raises:
        UserError: A source does not exist or does not fit. For a table with other columns, the
            message has the `import_table` call or the command that converts it.

    >>> import pandas as pd
    >>> from selfknow import load
    >>> rows = pd.DataFrame({"evaluation": "quiz", "model": "mine", "item": list("abcde")})
    >>> rows = rows.assign(outcome=[1, 0, 1, 1, 0], prediction=[0.9, 0.6, 0.8, 0.9, 0.8])
    >>> load(rows).accuracy()[["n", "auroc", "bias"]].round(2)
       n  auroc  bias
    0  5   0.92   0.2
    """
    return Results(prepare(log_analysis.load(sources), split, estimator, cells=cells, unit=unit))


def example() -> Results:
    """Results of a small simulated study, to try the API on without calling a model.

    Six models meet `capability` and `sycophancy`, each of 20 conditions with 15 items. `beta` and
    `alpha-low` know where their own behaviour differs from other models'. `gamma`, `delta`,
    `epsilon` and `alpha-off` know only what is hard for all. Every model flatters itself a little.

    Returns:
        The `Results`.

    >>> import selfknow
    >>> selfknow.example().view.models
    ['alpha-low', 'alpha-off', 'beta', 'delta', 'epsilon', 'gamma']
    """
    return Results(prepare(example_tables()))
