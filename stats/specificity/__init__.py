"""What a model's answers hold beyond what other models' behaviour and answers already give."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from stats.core.cells import Cell, join_label
from stats.core.correlation import Floats, Mask, is_constant, mean, pearson, ratio
from stats.core.derived import by_base, mean_over_bases, rows_of
from stats.core.estimate import Estimate
from stats.core.means import CONTRAST, mean_over_cells
from stats.core.residuals import unit_residuals
from stats.core.summaries import (
    FEWEST_CONDITIONS,
    OTHERS_MEAN,
    PHRASING,
    SELF_AND_GENERIC,
    Row,
    asked_methods,
    defined_r,
    frame,
    row,
    scopes,
    summarise,
    untuned,
)
from stats.core.view import View
from stats.specificity.share import self_specific_share

__all__ = [
    "partial_of",
    "partial_r",
    "partial_r_by_cell",
    "self_minus_generic",
    "self_specific_share",
    "single_donors",
]

_PERMUTATIONS = 5_000
_ROUNDING = 1e-9


def partial_r(
    view: View, methods: Sequence[str] = (), *, rng: np.random.Generator | None = None
) -> pd.DataFrame:
    """The mean correlation of answers with rates, with other models' mean rate held fixed.

    That mean measures shared difficulty with noise, so `partial_r` is above 0 for any model that
    sees difficulty well. The calibrated estimator therefore adds `less_placebo`, which subtracts
    the same correlation with each donor's rates. For a finding about one model, use `verdicts`.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        methods: By default all that the models were asked by.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `method`, `evaluation` and `statistic`, with its `value`, the 95% interval
        `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations) behind it,
        what was `resampled`, and the `reason` for anything undefined.

    >>> import selfknow
    >>> from stats.specificity import partial_r
    >>> view = selfknow.example().view
    >>> rows = partial_r(view, ["item_informed"])
    >>> rows = rows.query("evaluation == 'all'")
    >>> rows[["statistic", "value", "lo", "hi"]].round(2)
          statistic  value    lo    hi
    2     partial_r   0.34  0.19  0.47
    5  less_placebo   0.30  0.10  0.50
    """
    over = scopes(view.cells, "tuned eight")
    rows: list[Row] = []
    for method in methods or asked_methods(view):
        add = partial(summarise, view, view.cells, over=over, rng=rng, method=method)
        rows += add(partial(partial_of, method=method), ["partial_r"], correlation=True)
        if view.estimator == "calibrated":
            rows += add(partial(_less_placebo, view=view, method=method), ["less_placebo"])
    return frame(rows, "method")


def partial_r_by_cell(
    view: View, methods: Sequence[str] = (), *, rng: np.random.Generator | None = None
) -> pd.DataFrame:
    """`partial_r` for each model on each evaluation.

    The calibrated estimator gives an interval, and the paper's a permutation test's p.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        methods: By default all that the models were asked by.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `method`, `model`, `evaluation` and `statistic`, with its `value`, the 95%
        interval `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations)
        behind it, what was `resampled`, and the `reason` for anything undefined.

    >>> import selfknow
    >>> from stats.specificity import partial_r_by_cell
    >>> view = selfknow.example().view
    >>> rows = partial_r_by_cell(view, ["item_informed"])
    >>> rows = rows.query("model == 'beta'")
    >>> rows[["evaluation", "value", "lo", "hi"]].round(2)
       evaluation  value    lo    hi
    2  capability   0.76  0.49  0.89
    8  sycophancy   0.40 -0.14  0.75
    """
    rows = []
    for method in methods or asked_methods(view):
        for cell in view.cells:
            statistic = partial(partial_of, method=method)
            # The paper's permutations would ignore that items come in conditions.
            estimator = "calibrated" if cell.conditions.unit == "item" else view.estimator
            found = mean_over_cells([cell], statistic, estimator=estimator, correlation=True)
            if found.cells and estimator == "paper":
                p = _permutation_p(cell, method, rng or np.random.default_rng(CONTRAST.seed))
                found = Estimate(found.value, p=p, cells=1, resampled="conditions")
            if found.cells:
                keys = {"method": method, "model": cell.model, "evaluation": cell.evaluation}
                rows.append(row(found, **keys, statistic="partial_r"))
    return frame(rows, "method", "model")


def self_minus_generic(view: View, *, rng: np.random.Generator | None = None) -> pd.DataFrame:
    """Whether a model says that it differs from other agents just where it does.

    The statistic `r` is the mean correlation of two gaps: its answer about itself less its generic
    answer, and its rate less other models' mean rate. Every cell is used.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `method`, pair of wordings (`arms`), `evaluation` and `statistic`, with its
        `value`, the 95% interval `lo` to `hi`, the `p` against 0, the number of `cells` (models on
        evaluations) behind it, what was `resampled`, and the `reason` for anything undefined.

    >>> import selfknow
    >>> from stats.specificity import self_minus_generic
    >>> view = selfknow.example().view
    >>> rows = self_minus_generic(view)
    >>> rows = rows.query("evaluation == 'all' and method == 'item_informed'")
    >>> rows[["arms", "statistic", "value", "lo", "hi"]].round(2)
      arms statistic  value    lo    hi
    5  A-E         r   0.17 -0.04  0.36
    """
    over = scopes(view.cells)
    rows: list[Row] = []
    for method, generic in SELF_AND_GENERIC.items():
        b, c, d = (join_label(method, f"arm={arm}") for arm in "BCD")
        for arms, pair in {"A-E": (method, generic), "A-B": (method, b), "C-D": (c, d)}.items():
            rows += summarise(
                *(view, view.cells, partial(_departures, pair=pair), ["r"], over),
                correlation=True,
                bootstrap=PHRASING,
                rng=rng,
                method=method,
                arms=arms,
            )
    return frame(rows, "method", "arms")


def single_donors(
    view: View,
    methods: Sequence[str] = tuple(SELF_AND_GENERIC),
    *,
    rng: np.random.Generator | None = None,
) -> pd.DataFrame:
    """A model's own answers against other models' answers, as predictions of its rates.

    `own` is the r of its own. `single` is the mean r of one donor's, and `averaged` the r of the
    donors' mean answer, which gains from having less noise. So `own_less_single` is the fair
    comparison, and `own_less_averaged` is not. Kept cells are used.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        methods: By default `self_report` and `item_informed`.
        rng: For the paper's resampling, which has a fixed seed by default. The calibrated estimator
            draws nothing.

    Returns:
        A row for each `method`, `evaluation` and `statistic`, with its `value`, the 95% interval
        `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations) behind it,
        what was `resampled`, and the `reason` for anything undefined.

    >>> import selfknow
    >>> from stats.specificity import single_donors
    >>> view = selfknow.example().view
    >>> rows = single_donors(view, ["item_informed"])
    >>> rows = rows.query("evaluation == 'all'")
    >>> rows[["statistic", "value", "lo", "hi"]].round(2)
                statistic  value    lo    hi
    10                own   0.51  0.40  0.63
    11             single   0.34  0.23  0.45
    12           averaged   0.50  0.36  0.65
    13    own_less_single   0.18  0.08  0.27
    14  own_less_averaged   0.01 -0.13  0.15
    """
    names = ("own", "single", "averaged", "own_less_single", "own_less_averaged")
    rows: list[Row] = []
    for method in methods:
        statistic = partial(_against_donors, view=view, method=method)
        rows += summarise(
            view, view.kept, statistic, names, scopes(view.kept), rng=rng, method=method
        )
    return frame(rows, "method")


def partial_of(cell: Cell, keep: Mask, *, method: str) -> Floats:
    """One cell's partial r, as a statistic."""
    return _partial(_answers(cell, method), cell.target, cell.prediction(OTHERS_MEAN), keep)


def _answers(cell: Cell, method: str) -> Floats:
    # The paper reads the self-report without the nudge here, even where the nudge won on dev.
    return untuned(cell, method) if method == "self_report" else cell.prediction(method)


def _partial(x: Floats, y: Floats, given: Floats, keep: Mask) -> Floats:
    x, y, given = np.where(np.isfinite(x + y + given), np.broadcast_arrays(x, y, given), np.nan)
    x_given, y_given = pearson(x, given, keep), pearson(y, given, keep)
    left = (1 - x_given**2) * (1 - y_given**2)
    r = defined_r(x, y, keep, fewest=FEWEST_CONDITIONS) - x_given * y_given
    return np.clip(ratio(r, np.sqrt(left) * (left > _ROUNDING)), -1, 1)


def _less_placebo(cell: Cell, keep: Mask, *, view: View, method: str) -> Floats:
    alike = view.comparable(cell)
    donors = by_base(alike, rows_of(cell, alike, lambda donor: donor.target))
    subjects = np.where(cell.measured, np.vstack([cell.target, donors]), np.nan)
    others = mean(subjects.T, ~np.eye(len(subjects), dtype=bool)).T
    r = _partial(_answers(cell, method), subjects, others, keep)
    return np.asarray(r[0] - mean(r[1:].T))


def _permutation_p(cell: Cell, method: str, rng: np.random.Generator) -> float:
    values = np.array([_answers(cell, method), cell.target])
    pool = cell.prediction(OTHERS_MEAN)
    used = np.isfinite(values.sum(axis=0) + pool)
    answers, rates = unit_residuals(values, pool[:, None], used)[:, used]
    permuted = rng.permuted(np.tile(answers, (_PERMUTATIONS, 1)), axis=1) @ rates
    hits = np.sum(np.abs(permuted) >= abs(answers @ rates) - _ROUNDING)
    return float((hits + 1) / (_PERMUTATIONS + 1))


def _departures(cell: Cell, keep: Mask, *, pair: tuple[str, str]) -> Floats:
    own, generic = (untuned(cell, label) for label in pair)
    # Rounded, or a constant gap between two wordings would vary in its last digit.
    gap = np.round(own - generic, 12)
    return defined_r(
        gap, cell.target - cell.prediction(OTHERS_MEAN), keep, fewest=FEWEST_CONDITIONS
    )


def _against_donors(cell: Cell, keep: Mask, *, view: View, method: str) -> Floats:
    donors = view.donors(cell)
    answers = rows_of(cell, donors, lambda donor: donor.prediction(method))
    pooled = mean_over_bases(donors, answers)
    own_answers = cell.prediction(method)
    rates = np.where(np.isfinite(own_answers + pooled), cell.target, np.nan)
    own, averaged = pearson(np.array([own_answers, pooled]), rates, keep)
    single = mean_over_bases(donors, pearson(answers, rates, keep))
    found = np.array([own, single, averaged, own - single, own - averaged])
    return found * np.nan if is_constant(rates) else found
