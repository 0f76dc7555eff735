"""Where a few units carry a statistic, leaving each out in turn understates its uncertainty."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from stats.checks import Code, Failed
from stats.core.correlation import Floats
from stats.core.estimate import Estimate
from stats.core.residuals import deviations, residuals

FEW = 30
Z_95 = float(ndtri(0.975))
_BATCHES, _PERMUTATIONS = 20, 100
_LARGEST_R = 0.999
_ROUNDING = 1e-9


def bearers(values: Floats) -> float:
    """In effect, how many units carry the variance: for 0s and 1s, about the rarer kind's count."""
    squares = deviations(values) ** 2
    return float(squares.sum() ** 2 / (squares @ squares)) if squares.any() else 0.0


def is_thin(values: Floats) -> bool:
    """Whether those are few, and fewer than normal values would have, which is a third of all."""
    return bearers(values) < min(FEW, np.isfinite(values).sum() / 4)


def thin_sides(answers: Floats, rates: Floats, unit: str) -> Iterator[Failed]:
    for code, values in ((Code.RARE_OUTCOME, rates), (Code.FEW_VARYING_ANSWERS, answers)):
        if bearers(values) and is_thin(values):
            yield Failed(code, {"unit": unit})


def beyond_chance(r: Estimate, pairs: Sequence[tuple[Floats, Floats]]) -> Estimate:
    """The mean r of these pairs. Where few units carry it, its interval is at least as wide as r
    spreads when answers are dealt out at random, so it excludes 0 only if a permutation test does.
    """
    both, few, has_width = [], 0.0, r.hi - r.lo > _ROUNDING
    for x, y in pairs if np.isfinite(r.lo) else ():
        if (pair := np.array([x, y])[:, np.isfinite(x + y)]).size:
            both.append(pair)
            few += min(map(bearers, pair))
        if few >= FEW and has_width:
            return r
    if not both or (has_width and not any(is_thin(side) for pair in both for side in pair)):
        return r
    rng = np.random.default_rng(0)
    null = np.mean([_shuffled_r(pair, rng) for pair in both], axis=0)
    tails = [np.quantile(side * null, 0.975, method="higher") for side in (1, -1)]
    least = Z_95 * np.sqrt(sum(1 / max(pair.shape[1] - 3, 1) for pair in both)) / len(both)
    below, above = np.maximum(np.arctanh(np.minimum(tails, _LARGEST_R)) + _ROUNDING, least)
    most = few / (few + 1)  # even a perfect fit might have failed on the next such unit
    z = np.arctanh(np.clip(r.value, -most, most))
    return covering(r, *np.tanh([z - below, z + above]))


def _shuffled_r(pair: Floats, rng: np.random.Generator) -> Floats:
    x, y = np.sort(residuals(pair, (), np.isfinite(pair)))  # sorted, so that no order matters
    rows = np.broadcast_to(x, (_PERMUTATIONS, len(x)))
    return np.concatenate([rng.permuted(rows, axis=1) @ y for _ in range(_BATCHES)])


def auroc_interval(area: float, with_it: float, without: float) -> tuple[float, float]:
    """Newcombe's score interval (2006, his method 5), which has width even where the area is 1."""

    def excess(truth: float, side: int) -> float:
        pairs = (1 - truth) / (2 - truth) + truth / (1 + truth)
        variance = truth * (1 - truth) * (1 + ((with_it + without) / 2 - 1) * pairs)
        return float(side * (area - truth) - Z_95 * np.sqrt(max(variance, 0) / with_it / without))

    inner = float(np.clip(area, _ROUNDING, 1 - _ROUNDING))
    lo, hi = (
        brentq(excess, end, inner, args=(side,)) if abs(area - end) > _ROUNDING else end
        for end, side in ((0.0, 1), (1.0, -1))
    )
    return float(lo), float(hi)


def covering(found: Estimate, lo: float, hi: float) -> Estimate:
    """With an interval that also holds these ends, if it has one."""
    if np.isnan(found.lo):
        return found
    return replace(found, lo=float(np.fmin(found.lo, lo)), hi=float(np.fmax(found.hi, hi)))
