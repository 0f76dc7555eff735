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
    """Mean r between answers and rates, with the other models' mean rate held fixed in both.

    That mean is a noisy measure of shared difficulty, so whoever reads the difficulty well scores
    above 0. Calibrated adds `less_placebo`: less the same r with each donor's rates instead.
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
    """Each cell's partial r, with the paper's permutation p or else a calibrated interval."""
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
    """Mean r between how an answer about oneself departs from the generic one, and how the model's
    rate departs from the others'. Unfiltered, for each pair of wordings that the study has."""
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
    """A model's own answers against other models', as predictions of its rates, on kept cells.

    `averaged` scores the mean of the donors' answers, which gains from having less noise. `single`
    is the mean score of one donor's answers, so `own_less_single` is the fair comparison.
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
