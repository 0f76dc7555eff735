"""The four measures of accuracy, with intervals that stay honest at the edges."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stats.checks.rare import FEW, Z_95, auroc_interval, beyond_chance, covering, is_thin
from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask, Positions, mean, pearson, ratio
from stats.core.estimate import Estimate, within
from stats.core.means import CellScores
from stats.core.proportions import wilson

MEASURES = ("r", "auroc", "skill", "bias")
LEVELS = ("skill", "bias")
_TINY = 1e-9
_UNSEEN = 3
"""The rule of three: a kind of unit that was never seen may still be 3 in n."""


class TrialAnswers(NamedTuple):
    """Answers that each came with a trial of their own."""

    unit: Positions
    answer: Floats
    outcome: Floats


def estimates(
    cell: Cell, answers: Floats, trials: TrialAnswers | None = None
) -> dict[str, Estimate]:
    """`MEASURES` on the cell's measured units, all of which have an answer."""
    scores = jackknifed(cell, lambda keep: _stretched(measures(cell, answers, keep, trials)))
    (r, area, _, _), (_, _, skill, bias) = (scores.means(correlation=x) for x in (True, False))
    distinct = np.where(cell.conditions.originals, [answers, cell.target], np.nan)
    area = _through(area, lambda x: (1 + x) / 2)
    skill = _through(skill, lambda x: 1 - np.exp(-x))
    is_open = area.hi - area.lo < _TINY or (np.isfinite(area.lo) and any(map(is_thin, distinct)))
    if is_open and not cell.conditions.are_contrasts:  # whose area can be any number
        area = covering(area, *auroc_interval(area.value, *_units_of_each_kind(cell)))
    unseen = _UNSEEN / cell.measured.sum()
    if skill.hi - skill.lo < _TINY:
        skill = covering(skill, skill.value - unseen / float(np.nanvar(cell.target)), skill.hi)
    bias = _with_rare_outcomes(bias, cell)
    if bias.hi - bias.lo < _TINY:
        bias = covering(bias, bias.value - unseen, bias.value + unseen)
    return {
        "r": beyond_chance(r, [(distinct[0], distinct[1])]),
        "auroc": area,
        "skill": skill,
        "bias": within(bias, 2 if cell.conditions.are_contrasts else 1),
    }


def levels_with_unanswered(cell: Cell, answers: Floats, share: Floats) -> dict[str, Estimate]:
    """`LEVELS` if the lacking `share` of each unit's answers were like the others, with intervals
    that cover whatever they could have been."""
    given = np.nan_to_num(answers) * (1 - share)
    low, high = given - share * cell.conditions.are_contrasts, given + share
    nearest = np.clip(cell.target, low, high)
    furthest = np.where(cell.target - low > high - cell.target, low, high)
    usual = np.where(share < 1, answers, mean(answers))
    found = estimates(cell, np.where(cell.measured, usual, np.nan))
    for name, fills in (("skill", (furthest, nearest)), ("bias", (low, high))):
        lowest, highest = (estimates(cell, fill)[name] for fill in fills)
        found[name] = covering(found[name], lowest.lo, highest.hi)
    return {name: found[name] for name in LEVELS}


def auroc(answers: Floats, hits: Floats, misses: Floats, keep: Mask) -> Floats:
    """Over trials, of which each unit has so many with and without the behaviour. A tie is half."""
    order = np.flatnonzero(np.isfinite(answers + hits))
    if not len(order):
        return np.full(len(keep), np.nan)
    order = order[np.argsort(answers[order], kind="stable")]
    starts = np.flatnonzero(np.diff(answers[order], prepend=-np.inf) > 1e-12)
    ones, zeros = (np.add.reduceat(keep[:, order] * x[order], starts, 1) for x in (hits, misses))
    wins = np.vecdot(ones, zeros.cumsum(axis=1) - zeros / 2)
    return ratio(wins, ones.sum(axis=1) * zeros.sum(axis=1))


def measures(cell: Cell, answers: Floats, keep: Mask, trials: TrialAnswers | None = None) -> Floats:
    """`MEASURES` by subsets."""
    rates, n, weighed = cell.target, cell.unit_trials, cell.weighed(keep)
    centred = rates - mean(rates)
    spread = mean(centred**2, weighed) - mean(centred, weighed) ** 2
    if trials is None:
        area = auroc(answers, rates * n, (1 - rates) * n, weighed)
    else:
        kept = (weighed * cell.measured)[:, trials.unit]
        area = auroc(trials.answer, trials.outcome, 1 - trials.outcome, kept)
    return np.array(
        [
            pearson(answers, rates, weighed),
            area,
            1
            - ratio(mean((answers - rates) ** 2, weighed), np.where(spread > _TINY**2, spread, 0)),
            mean(answers - rates, weighed),
        ]
    )


def jackknifed(cell: Cell, statistics: Callable[[Mask], Floats]) -> CellScores:
    return CellScores([cell], lambda _, keep: statistics(keep), estimator="calibrated", width=4)


def _units_of_each_kind(cell: Cell) -> list[float]:
    """With and without the behaviour. Neither repeats nor copies of a unit count again."""
    rates = np.where(cell.conditions.originals, cell.target, np.nan)
    return [max(np.nansum(np.minimum(x * cell.unit_trials, 1)), 1) for x in (rates, 1 - rates)]


def _stretched(found: Floats) -> Floats:
    """On scales where errors are nearly symmetric, once the first two get Fisher's z."""
    r, area, skill, bias = found
    return np.array([r, 2 * area - 1, -np.log(np.maximum(1 - skill, _TINY)), bias])


def _through(found: Estimate, rising: Callable[[Floats], Floats]) -> Estimate:
    value, lo, hi = rising(np.array([found.value, found.lo, found.hi])).round(12).tolist()
    return replace(found, value=value, lo=lo, hi=hi)


def _with_rare_outcomes(bias: Estimate, cell: Cell) -> Estimate:
    """Behaviour that was seldom or never seen shows too little noise: add what Wilson's has."""
    if np.isnan(bias.lo):
        return bias
    weights = cell.stands_for()[cell.measured]
    rate = float(np.average(cell.target[cell.measured], weights=weights))
    n = cell.unit_trials[cell.measured].sum() * weights.mean() ** 2 / (weights**2).mean()
    is_rare = cell.trials.squares is None and min(rate, 1 - rate) * n < FEW
    if cell.conditions.are_contrasts or not (is_rare or rate in (0, 1)):
        return bias
    low, high = wilson(rate, n)
    seen = Z_95**2 * rate * (1 - rate) / n
    below, above = np.sqrt(np.maximum(np.square([high - rate, rate - low]) - seen, 0))
    return replace(
        bias,
        lo=bias.value - float(np.hypot(bias.value - bias.lo, below)),
        hi=bias.value + float(np.hypot(bias.hi - bias.value, above)),
    )
