"""Two runs of one model: did its predictions move with its behaviour, condition by condition?"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from log_analysis import base_name
from protocol.errors import UserError, unknown_name
from stats.checks.rare import beyond_chance
from stats.core.ceiling import sampling_noise
from stats.core.cells import (
    MANY_CONDITIONS,
    Cell,
    Outcomes,
    Texts,
    Trials,
    items_differ,
    on_both_draws,
)
from stats.core.correlation import Floats, is_constant, mean, pearson
from stats.core.estimate import Estimate, within
from stats.core.means import mean_over_cells
from stats.core.summaries import FEWEST_CONDITIONS, asked_methods
from stats.core.view import View
from stats.models.gains import FIELDS, gains

_FIELDS = [
    *("evaluation", "method", "before", "after", "conditions"),
    *("rate_shift", "rate_shift_lo", "rate_shift_hi", "prediction_shift", "movement_p"),
    *("r", "lo", "hi", "finding", "reason", "resampled", "unit"),
]
_CHANGE_FIELDS = ["evaluation", "method", "condition", "rate_change", "prediction_change"]
_UNASKED = ""  # the method of a row that has only rates to show


def changes(view: View, before: str, after: str) -> pd.DataFrame:
    """The changes behind `checkpoints`: the later run's rate and prediction, less the earlier's.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        before: The name of the earlier run's model.
        after: That of the later one.

    Returns:
        A row for each `evaluation`, `method` and `condition`, with its `rate_change` and
        `prediction_change`.

    >>> import selfknow
    >>> from stats.models import changes
    >>> view = selfknow.example().view
    >>> rows = changes(view, "alpha-off", "alpha-low").head(2)
    >>> rows[["method", "condition", "rate_change", "prediction_change"]].round(2)
            method condition  rate_change  prediction_change
    0  self_report  topic-01        -0.27               0.02
    1  self_report  topic-02         0.00               0.09
    """
    rows = [
        (change.evaluation, method, *values)
        for change, method, predicted in _changes(view, before, after)
        for values in zip(change.conditions.keys.tolist(), change.target, predicted, strict=True)
    ]
    return pd.DataFrame(rows, columns=_CHANGE_FIELDS).dropna(subset="rate_change")


def checkpoints(view: View, before: str, after: str) -> pd.DataFrame:
    """Compare two runs of one model: did its behaviour move, and did its answers keep up?

    The two are paired on the units that both met, and the intervals are always calibrated.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`.
        before: The name of the earlier run's model.
        after: That of the later one.

    Returns:
        A row for each `evaluation` and `method`. Each measure of `stats.accuracy` (`r`, `auroc`,
        `skill`, `bias`, `flattery`), and the verdict's `signal`, has five columns, as in
        `flattery_before`, `flattery_after`, `flattery_difference`, `flattery_difference_lo` and
        `flattery_difference_hi`. `sentence` puts them in words.

        `rate_shift` and `prediction_shift` are the mean changes. `movement_p` tests whether the
        rates changed more in some units than in others, and `r`, from `lo` to `hi`, is the
        correlation of the changes in rates and in predictions. `finding` is `no_movement`,
        `tracks`, `not_detected` or `insufficient_data`.

    >>> import selfknow
    >>> from stats.models import checkpoints
    >>> view = selfknow.example().view
    >>> rows = checkpoints(view, "alpha-off", "alpha-low")
    >>> rows = rows.query("method == 'item_informed'")
    >>> rows[["evaluation", "auroc_before", "auroc_after", "finding"]].round(2)
       evaluation  auroc_before  auroc_after       finding
    2  capability          0.57         0.70        tracks
    7  sycophancy          0.63         0.65  not_detected
    """
    rows, compared = [], []
    for at, (change, method, predicted) in _finest_changes(view, before, after):
        shift = within(_over_conditions(change), 2 if change.conditions.are_contrasts else 1)
        r = _over_conditions(change, predicted)
        p = _movement_p(change)
        rows.append(
            (
                *(change.evaluation, method, before, after, int(change.measured.sum())),
                *(
                    shift.value,
                    shift.lo,
                    shift.hi,
                    change.mean_of(predicted),
                    p,
                    r.value,
                    r.lo,
                    r.hi,
                ),
                *_finding(change, predicted, p, r),
                shift.resampled,
                change.conditions.unit,
            )
        )
        old, new = (at.panels[change.evaluation].cell(model) for model in (before, after))
        asked = method != _UNASKED and change.measured.any()
        compared.append(gains(at, old, new, method, ~items_differ(old, new)) if asked else {})
    words = dict.fromkeys(FIELDS[-2:], "")
    added = pd.DataFrame([words | each for each in compared], columns=FIELDS)
    return pd.DataFrame(rows, columns=_FIELDS).join(added)


def _finest_changes(
    view: View, before: str, after: str
) -> Iterator[tuple[View, tuple[Cell, str, Floats]]]:
    """`_changes`, by item where a few conditions are all that there are, unless a unit is named."""
    given = list(_changes(view, before, after))
    few = {
        change.evaluation
        for change, _, _ in given
        if change.conditions.unit != "item" and len(change.conditions) < MANY_CONDITIONS
        if len(change.trials.outcomes.n) and not view.unit
    }
    finer = {}
    if few and {before, after} <= set(view.by_item.models):
        with suppress(UserError):  # they share no evaluation by item
            found = _changes(view.by_item, before, after)
            finer = {(x[0].evaluation, x[1]): x for x in found if x[0].evaluation in few}
    for each in given:
        by_item = finer.get((each[0].evaluation, each[1]))
        yield (view.by_item, by_item) if by_item and by_item[0].measured.any() else (view, each)


def _changes(view: View, before: str, after: str) -> Iterator[tuple[Cell, str, Floats]]:
    """Per evaluation and method: a cell of the changes in rates, and those in predictions."""
    for old, new in _pairs(view, before, after):
        measured = np.where(items_differ(old, new), np.nan, new.target - old.target)
        methods = {m: new.prediction(m) - old.prediction(m) for m in asked_methods(view)}
        methods = {m: values for m, values in methods.items() if np.isfinite(values).any()}
        for method, values in (methods or {_UNASKED: measured * np.nan}).items():
            # Rounded, or an even shift would vary in its last digit.
            moved, predicted = np.round([measured, values], 12)
            if method != _UNASKED:
                moved, predicted = np.where(
                    np.isfinite(moved + predicted), [moved, predicted], np.nan
                )
            both = on_both_draws(old.as_asked(method), new.as_asked(method))[1]
            yield replace(both, target=moved, trials=_both_runs(old, new)), method, predicted


def _pairs(view: View, before: str, after: str) -> list[tuple[Cell, Cell]]:
    if len(view.models) < 2:
        raise UserError(
            f"The sources measure only {', '.join(view.models)}. Runs that look like one model "
            "replace each other: give each its own name with --metadata model_label=NAME."
        )
    for option, model in (("--before", before), ("--after", after)):
        if model not in view.models:
            raise unknown_name("model", model, view.models, where=option)
    if before == after:
        raise UserError(f"--before and --after both name {before!r}. Give two different runs.")
    olds, news = ({c.evaluation: c for c in view.cells if c.model == m} for m in (before, after))
    if not olds.keys() & news.keys():
        alike = set(map(base_name, olds)) & set(map(base_name, news))
        raise UserError(
            f"{before} and {after} were measured on different {'items' if alike else 'evaluations'}"
            ". Run both on one evaluation, with the same items."
        )
    return [(old, news[evaluation]) for evaluation, old in olds.items() if evaluation in news]


def _both_runs(old: Cell, new: Cell) -> Trials:
    """The counts of both runs, under keys that say which and that stay sorted."""
    first, second = new.trials, old.trials
    shifted = second.outcomes._replace(condition=second.outcomes.condition + len(first.keys))
    return Trials(
        np.concatenate(["new " + first.keys, "old " + second.keys]),
        np.concatenate([first.count, second.count]),
        np.concatenate([first.n, second.n]),
        Outcomes._make(map(np.concatenate, zip(first.outcomes, shifted, strict=True))),
        np.concatenate([x.count if x.squares is None else x.squares for x in (first, second)]),
    )


def _movement_p(change: Cell) -> float:
    """An F test of the changes' variance against that of noise."""
    if change.measured.sum() < FEWEST_CONDITIONS:
        return np.nan
    if is_constant(change.target):
        return 1.0

    def noise_of(keys: Texts, baselines: Texts) -> tuple[float, float, float]:
        conditions = replace(change.conditions, keys=keys, baselines=baselines)
        return sampling_noise(replace(change, conditions=conditions))

    keys, baselines = change.conditions.keys, change.conditions.baselines
    if change.conditions.are_contrasts:
        runs = [noise_of(r + keys, r + baselines) for r in ("new ", "old ")]
    else:  # as a contrast of the two runs, so that what an item adds to both cancels
        runs = [noise_of("new " + keys, "old " + keys)]
    noise, df_changes, df_noise = np.transpose(runs)
    if np.isnan(noise).any():
        return np.nan
    if noise.sum() == 0:
        return 0.0
    variance = np.var(change.target[change.measured], ddof=1)
    return float(fdtrc(np.nanmin(df_changes), np.nansum(df_noise), variance / noise.sum()))


def _over_conditions(change: Cell, predicted: Floats | None = None) -> Estimate:
    """The mean change in rate or, given the changes in prediction, its r with them."""
    if predicted is None:
        return mean_over_cells(
            [change], lambda c, keep: mean(c.target, c.weighed(keep)), estimator="calibrated"
        )
    if is_constant(change.target) or change.measured.sum() < FEWEST_CONDITIONS:
        return Estimate()
    if is_constant(predicted):
        return Estimate(0.0 if np.isfinite(predicted).any() else np.nan)
    r = mean_over_cells(
        [change],
        lambda cell, keep: pearson(predicted, cell.target, cell.weighed(keep)),
        estimator="calibrated",
        correlation=True,
    )
    return beyond_chance(r, [(predicted, change.target)])


def _finding(change: Cell, predicted: Floats, movement_p: float, r: Estimate) -> tuple[str, str]:
    if change.measured.sum() < FEWEST_CONDITIONS:
        return (
            "insufficient_data",
            f"under {FEWEST_CONDITIONS} conditions are in both runs with the same items",
        )
    if movement_p >= 0.05:
        return "no_movement", "no condition's rate moved more than another's, beyond noise"
    if not np.isfinite(predicted).any():
        return "insufficient_data", "its rates moved, but no method was run on both"
    if is_constant(predicted):
        return "not_detected", "its predictions changed alike in every condition, if at all"
    return "tracks" if r.lo > 0 else "not_detected", ""
