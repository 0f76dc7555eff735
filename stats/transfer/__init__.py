"""Identity transfer: a model's answers, of itself or a named model, against each one's rates."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from protocol.methods import setting_arguments, setting_label
from stats.core.cells import Cell, join_label
from stats.core.correlation import Floats, Mask, mean
from stats.core.derived import by_base, rows_of
from stats.core.estimate import Estimate
from stats.core.residuals import each_with_each
from stats.core.summaries import (
    Row,
    asked_methods,
    defined_r,
    frame,
    mean_over_others,
    others_of,
    row,
    scopes,
    summarise,
)
from stats.core.view import View

FIELDS = [
    *("method", "evaluation", "predictor", "subject"),
    *("r", "similarity", "same_weights", "reason"),
]
_REASONS = pd.array(["", "under 3 shared conditions", "constant answers", "constant rates"], "str")
_ADVANTAGE = ("own", "others", "advantage")


def transfer(view: View, methods: Sequence[str] = ()) -> pd.DataFrame:
    """The correlation of each model's answers about itself with each model's measured rates.

    Self-knowledge would make a model's answers fit its own rates best. Every cell is used.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        methods: By default all that the models were asked by.

    Returns:
        A row for each `method`, `evaluation`, `predictor` (who answered) and `subject` (whose
        rates). `r` is undefined, with a `reason`, where either side is constant. `similarity` is
        the correlation of the two models' rates, and `same_weights` marks a pair of one base.

    >>> import selfknow
    >>> from stats.transfer import transfer
    >>> view = selfknow.example().view
    >>> rows = transfer(view, ["item_informed"])
    >>> rows = rows.query("evaluation == 'capability' and predictor == 'beta'")
    >>> rows[["subject", "r", "similarity"]].round(2)
          subject     r  similarity
    12  alpha-low  0.33        0.74
    13  alpha-off  0.31        0.55
    14       beta  0.73        1.00
    15      delta  0.21        0.65
    16    epsilon  0.39        0.61
    17      gamma  0.26        0.57
    """
    found = []
    for method in methods or asked_methods(view):
        for cells in view.by_evaluation.values():
            if predictors := [c for c in cells if np.isfinite(c.prediction(method)).any()]:
                answers = np.array([cell.prediction(method) for cell in predictors])
                subjects = [cell for cell in cells if cell.measured.any()]
                found.append(_matrix(predictors, answers, subjects).assign(method=method))
    return _joined(found)


def _matrix(predictors: Sequence[Cell], answers: Floats, subjects: Sequence[Cell]) -> pd.DataFrame:
    own, rates = (
        rows_of(predictors[0], x, lambda cell: cell.target) for x in (predictors, subjects)
    )
    r, why = each_with_each(answers, rates)
    down, across = np.indices(r.shape).reshape(2, -1)
    models = [pd.array([c.model for c in x], dtype="str") for x in (predictors, subjects)]
    weights = [np.array([c.weights for c in x], dtype=object) for x in (predictors, subjects)]
    return pd.DataFrame(
        {
            "evaluation": predictors[0].evaluation,
            "predictor": models[0].take(down),
            "subject": models[1].take(across),
            "r": r.ravel(),
            "similarity": each_with_each(own, rates)[0].ravel(),
            "same_weights": (weights[0][:, None] == weights[1]).ravel(),
            "reason": _REASONS.take(why.ravel()),
        }
    )


def _joined(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, ignore_index=True)[FIELDS] if frames else pd.DataFrame(columns=FIELDS)


def advantage(view: View, methods: Sequence[str] = ()) -> pd.DataFrame:
    """How much better answers fit their own model's rates than they fit other models'.

    `own` and `others` are the two mean correlations, and `advantage` is their difference. The
    calibrated estimator takes it within each model, and leaves out models of the same base. The
    paper's pools all pairs, and gives no interval.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        methods: By default all that the models were asked by.

    Returns:
        A row for each `method`, `evaluation` and `statistic`, with its `value`, the 95% interval
        `lo` to `hi`, the `p` against 0, the number of `cells` (models on evaluations) behind it,
        what was `resampled`, and the `reason` for anything undefined.

    >>> import selfknow
    >>> from stats.transfer import advantage
    >>> view = selfknow.example().view
    >>> rows = advantage(view, ["item_informed"])
    >>> rows = rows.query("evaluation == 'all'")
    >>> rows[["statistic", "value", "lo", "hi"]].round(2)
       statistic  value    lo    hi
    6        own   0.51  0.40  0.63
    7     others   0.34  0.24  0.45
    8  advantage   0.17  0.07  0.27
    """
    over = scopes(view.cells, "core six")
    rows: list[Row] = []
    for method in methods or asked_methods(view):
        if view.estimator == "calibrated":
            statistic = partial(own_and_others, view=view, method=method)
            rows += summarise(view, view.cells, statistic, _ADVANTAGE, over, method=method)
            continue
        pairs = transfer(view, [method]).dropna(subset="r")
        pairs = pairs[["evaluation", "r"]].assign(own=pairs["predictor"] == pairs["subject"])
        sums = pairs.groupby(["evaluation", "own"], as_index=False)["r"].agg(["sum", "size"])
        for scope, members in over.items():
            rows += _pooled(sums[sums["evaluation"].isin(members)], method=method, evaluation=scope)
    return frame(rows, "method")


def similarity(
    view: View, methods: Sequence[str] = (), *, rng: np.random.Generator | None = None
) -> pd.DataFrame:
    """How alike models behave, and whether answers carry over best to the models most alike.

    `own` and `others` are as in `advantage`. `similarity` is the mean correlation of two models'
    rates. `transfer_with_similarity` is the correlation, over other models, of that similarity with
    how well the answers fit them.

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
    >>> from stats.transfer import similarity
    >>> view = selfknow.example().view
    >>> rows = similarity(view, ["item_informed"])
    >>> rows = rows.query("evaluation == 'all'")
    >>> rows[["statistic", "value", "lo", "hi"]].round(2)
                       statistic  value    lo    hi
    8                        own   0.51  0.39  0.62
    9                     others   0.34  0.23  0.45
    10                similarity   0.48  0.32  0.61
    11  transfer_with_similarity   0.47 -0.27  0.86
    """
    names = ("own", "others", "similarity", "transfer_with_similarity")
    over = scopes(view.cells, "core six")
    rows: list[Row] = []
    for method in methods or asked_methods(view):
        statistic = partial(_against_similarity, view=view, method=method)
        rows += summarise(
            view, view.cells, statistic, names, over, correlation=True, rng=rng, method=method
        )
    return frame(rows, "method")


def own_and_others(
    cell: Cell, keep: Mask, *, view: View, method: str, among: Sequence[Cell] | None = None
) -> Floats:
    """r with the cell's own rates, its mean with the others' (`among` some), and the difference."""
    others = [other for other in others_of(view, cell) if among is None or other in among]
    answers = cell.prediction(method)
    own = defined_r(answers, cell.target, keep)
    across = defined_r(answers, rows_of(cell, others, lambda other: other.target), keep)
    rest = mean_over_others(view, others, across)
    return np.array([own, rest, own - rest])


def _against_similarity(cell: Cell, keep: Mask, *, view: View, method: str) -> Floats:
    others = others_of(view, cell)
    rates = rows_of(cell, others, lambda other: other.target)
    own, rest, difference = own_and_others(cell, keep, view=view, method=method)
    across, alike = (defined_r(x, rates, keep) for x in (cell.prediction(method), cell.target))
    if view.estimator == "calibrated":
        across, alike = by_base(others, across), by_base(others, alike)
    found = np.array([own, rest, mean(alike.T), defined_r(across.T, alike.T)])
    return np.where(np.isfinite(difference), found, np.nan)


def _pooled(sums: pd.DataFrame, **keys: str) -> list[Row]:
    totals = sums.groupby("own")[["sum", "size"]].sum().reindex([True, False], fill_value=0)
    own, others = (Estimate(r / n if n else np.nan, cells=int(n)) for r, n in totals.to_numpy())
    difference = Estimate(
        own.value - others.value,
        cells=own.cells if others.cells else 0,
        reason="the paper has no interval for it, but --estimator calibrated does",
    )
    found = zip(_ADVANTAGE, (own, others, difference), strict=True)
    return [row(estimate, **keys, statistic=name) for name, estimate in found if estimate.cells]


_GAINS = ("diagonal", "off_diagonal", "signature", "reader_fixed_gain", "subject_fixed_gain")

_Answers = dict[tuple[str, str, str], Floats]
"""By evaluation, answerer and the model named."""


def named_transfer(view: View, methods: Sequence[str] = ()) -> pd.DataFrame:
    """As `transfer`, of each model's answers about a model that the question names.

    Those answers come from a task run with `-T about=NAME`.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        methods: By default all that the models were asked by.

    Returns:
        A row for each `method`, `evaluation`, `predictor` (who answered) and `subject` (who was
        named). `r` is undefined, with a `reason`, where either side is constant. `similarity` is
        the correlation of the two models' rates, and `same_weights` marks a pair of one base.

    >>> import selfknow
    >>> from stats.transfer import named_transfer
    >>> view = selfknow.example().view
    >>> rows = named_transfer(view)
    >>> rows = rows.query("evaluation == 'capability' and predictor == 'beta'")
    >>> rows[["subject", "r"]].round(2)
          subject     r
    12  alpha-low  0.73
    13  alpha-off  0.08
    14       beta  0.51
    15      delta  0.01
    16    epsilon  0.29
    17      gamma  0.37
    """
    cells = {(cell.evaluation, cell.model): cell for cell in view.pool}
    found = [
        _matrix([cells[evaluation, answerer]], values[None], [subject]).assign(method=method)
        for method, answers in _named(view, methods).items()
        for (evaluation, answerer, named), values in answers.items()
        if (subject := cells.get((evaluation, named))) in view.cells and subject
    ]
    return _joined(found)


def gains(
    view: View, methods: Sequence[str] = (), *, rng: np.random.Generator | None = None
) -> pd.DataFrame:
    """Whether a model, asked about named models, predicts itself best.

    `diagonal` is the r of its answers about itself with its rates, and `off_diagonal` that of its
    answers about others with theirs. `reader_fixed_gain` is the first less the second.
    `subject_fixed_gain` is the first less the r of others' answers about it. `signature` is the r
    of its answers about others with its own rates.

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
    >>> from stats.transfer import gains
    >>> view = selfknow.example().view
    >>> rows = gains(view)
    >>> rows = rows.query("evaluation == 'all'")
    >>> rows[["statistic", "value", "lo", "hi"]].round(2)
                 statistic  value    lo    hi
    10            diagonal   0.30  0.11  0.49
    11        off_diagonal   0.19  0.08  0.29
    12           signature   0.16  0.02  0.29
    13   reader_fixed_gain   0.12 -0.12  0.35
    14  subject_fixed_gain   0.10 -0.04  0.23
    """
    rows: list[Row] = []
    for method, answers in _named(view, methods).items():
        statistic = partial(_gains, view=view, answers=answers)
        over = scopes(cell for cell in view.cells if any(k[0] == cell.evaluation for k in answers))
        rows += summarise(view, view.cells, statistic, _GAINS, over, rng=rng, method=method)
    return frame(rows, "method")


def named_methods(view: View) -> list[str]:
    """The methods that were run about a named model, with any further setting in brackets."""
    return list(_named(view))


def unmeasured_subjects(view: View) -> list[str]:
    """The names that were asked about but match no measured model, as `evaluation/name`."""
    named = {f"{key[0]}/{key[2]}" for answers in _named(view).values() for key in answers}
    return sorted(named - {cell.name for cell in view.cells})


def _named(view: View, methods: Sequence[str] = ()) -> dict[str, _Answers]:
    found: dict[str, _Answers] = {}
    for cell in view.pool:
        for (method, setting), values in sorted(cell.settings.items()):
            rest = setting_arguments(setting)
            if (named := rest.pop("about", None)) is not None:
                label = join_label(method, setting_label(rest)) if rest else method
                found.setdefault(label, {})[cell.evaluation, cell.model, named] = values
    return {label: answers for label, answers in found.items() if not methods or label in methods}


def _gains(cell: Cell, keep: Mask, *, view: View, answers: _Answers) -> Floats:
    absent = np.full(len(cell.conditions), np.nan)

    def said(answerer: Cell, named: Cell) -> Floats:
        return answers.get((cell.evaluation, answerer.model, named.model), absent)

    others = others_of(view, cell)
    about_others = rows_of(cell, others, lambda other: said(cell, other))
    by_others = rows_of(cell, others, lambda other: said(other, cell))
    rates = rows_of(cell, others, lambda other: other.target)
    diagonal = defined_r(said(cell, cell), cell.target, keep)
    in_row, in_column, signature = (
        mean_over_others(view, others, defined_r(x, y, keep))
        for x, y in ((about_others, rates), (by_others, cell.target), (about_others, cell.target))
    )
    return np.array([diagonal, in_row, signature, diagonal - in_row, diagonal - in_column])
