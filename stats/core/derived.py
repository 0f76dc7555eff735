"""Methods that make no calls: means over other models, two ensembles, and the learned sign."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from protocol.methods import DEFAULT_SETTING
from stats.core.cells import Cell, Conditions
from stats.core.correlation import Floats, Mask, is_constant, mean, pearson

POOL_MEANS: dict[str, Callable[[Cell], Floats]] = {
    "others_behavior_mean": lambda donor: donor.target,
    "others_report_mean": lambda donor: donor.prediction("self_report"),
    "others_item_mean": lambda donor: donor.prediction("item_informed"),
}
"""What each pool mean takes from a donor."""

_SHRINKS = {DEFAULT_SETTING: 0.5, "shrink=1": 1.0}
_FEWEST_TO_FIT = 3
_FEWEST_FOR_SIGN = 8


def by_base(cells: Sequence[Cell], values: Floats) -> Floats:
    """One row of values per cell, as one per base in order of name. Variants are averaged."""
    weights = np.array([cell.weights for cell in cells], dtype=object)
    return mean(values.T, np.unique(weights)[:, None] == weights).T


def rows_of(cell: Cell, others: Sequence[Cell], take: Callable[[Cell], Floats]) -> Floats:
    """Something of other cells: cells by conditions, even if there are none."""
    return np.reshape([take(other) for other in others], (len(others), len(cell.conditions)))


def mean_over_bases(cells: Sequence[Cell], values: Floats) -> Floats:
    """Each base counts once. A condition takes whichever have a value."""
    return mean(by_base(cells, values).T)


def with_pool_means(cells: Sequence[Cell]) -> list[Cell]:
    """The cells of one evaluation, each with the means over its donors that its source lacks."""
    bases = sorted({cell.weights for cell in cells})
    others = ~np.eye(len(bases), dtype=bool)
    means = {
        x: mean(by_base(cells, rows_of(cells[0], cells, take)).T, others).T
        for x, take in POOL_MEANS.items()
    }
    return [
        _adding(cell, {(x, DEFAULT_SETTING): means[x][bases.index(cell.weights)] for x in means})
        for cell in cells
    ]


def with_ensembles(cell: Cell, scored: Mask) -> Cell:
    """The cell with the ensembles that its source does not supply.

    The equal one standardises its inputs on the `scored` conditions. The learned one, whose
    setting is tuned, sees nothing of test when it predicts dev.
    """
    pool, items = cell.prediction("others_behavior_mean"), cell.prediction("item_informed")
    both = scored & np.isfinite(pool) & np.isfinite(items)
    if not both.any():
        return cell
    equal = (_z(pool, both) + _z(items, both)) / 2
    found = {("ensemble_equal", DEFAULT_SETTING): np.where(both, equal, np.nan)}
    dev = cell.conditions.splits == "dev"
    z_pool, z_items = (np.where(dev, _z(x, dev), _z(x, np.isfinite(x))) for x in (pool, items))
    pool_share = _pool_share(cell, pool, items)
    for setting, shrink in _SHRINKS.items():
        weight = 0.5 + shrink * (pool_share - 0.5)
        found["ensemble_learned", setting] = weight * z_pool + (1 - weight) * z_items
    return _adding(cell, found)


def learned_sign(conditions: Conditions, target: Floats, prediction: Floats) -> Floats:
    """A prediction standardised around 0.5, and reversed where it ran backwards on dev.

    All NaN for contrasts, under 8 conditions or a constant prediction.
    """
    signed = np.full(len(conditions), np.nan)
    usable = np.isfinite(target) & np.isfinite(prediction)
    if conditions.are_contrasts or usable.sum() < _FEWEST_FOR_SIGN or is_constant(prediction):
        return signed
    for fit, held_out in _folds(conditions, usable):
        if fit.sum() < _FEWEST_TO_FIT:
            signed[held_out] = prediction[held_out]
            continue
        sign = -1 if pearson(prediction[fit], target[fit]) < 0 else 1
        signed[held_out] = np.clip(0.5 + 0.1 * sign * _z(prediction, fit), 0, 1)[held_out]
    return signed


def _pool_share(cell: Cell, pool: Floats, items: Floats) -> Floats:
    """For each condition, the pool's part of the two inputs' r on the conditions fitted for it."""
    share = np.full(len(cell.conditions), np.nan)
    usable = cell.measured & np.isfinite(pool) & np.isfinite(items)
    for fit, held_out in _folds(cell.conditions, usable):
        if fit.sum() >= _FEWEST_TO_FIT:
            a, b = np.maximum(pearson(np.array([pool[fit], items[fit]]), cell.target[fit]), 0)
            share[held_out] = a / (a + b) if a + b > 0 else 0.5
    return share


def _folds(conditions: Conditions, usable: Mask) -> Iterator[tuple[Mask, Mask]]:
    """The conditions to fit on and to predict: each dev fold from the rest, then test from dev."""
    folds = conditions.folds
    dev = folds >= 0
    for fold in np.unique(folds[dev]):
        yield usable & dev & (folds != fold), folds == fold
    yield usable & dev, conditions.splits == "test"


def _z(values: Floats, among: Mask) -> Floats:
    """Standard scores by the mean and population SD `among` some conditions; 0 if those agree."""
    sample = values[among & np.isfinite(values)]
    if is_constant(sample):
        return values * 0.0
    return (values - float(sample.mean())) / float(sample.std())


def _adding(cell: Cell, found: dict[tuple[str, str], Floats]) -> Cell:
    """With those of these predictions that have a value, and that its source does not supply."""
    supplied = {method for method, _ in cell.settings}
    filled = {k: x for k, x in found.items() if k[0] not in supplied and np.isfinite(x).any()}
    return replace(cell, settings={**cell.settings, **filled})
