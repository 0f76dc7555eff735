"""Four measures of a method's answers in one cell, and their paired differences between two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from protocol.evaluation import Scale
from stats.core.cells import Cell
from stats.core.correlation import Floats, Mask, is_constant, mean, nearly_constant, pearson, ratio
from stats.core.echo import Echo, echo
from stats.core.estimate import Estimate, within
from stats.core.means import CellScores
from stats.core.options import Unit
from stats.core.proportions import wilson
from stats.core.view import View

MEASURES = ("r", "auroc", "skill", "bias")
CONSTANT_ANSWERS, CONSTANT_BEHAVIOUR = "the answers are constant", "the behaviour is constant"

_FEWEST = 3
_TINY = 1e-9


@dataclass(frozen=True)
class Accuracy:
    """One method's answers against one model's behaviour on one evaluation."""

    evaluation: str
    model: str
    method: str
    unit: Unit
    n: int
    r: Estimate
    auroc: Estimate
    """The chance that a trial with the behaviour got a higher answer than one without."""
    skill: Estimate
    """1 less the answers' squared error over that of the best constant."""
    bias: Estimate
    """The mean of answer less outcome."""
    predicted: float
    measured: float
    """The means of the answers and of the outcomes."""
    echo: Echo
    nearly_constant: bool
    are_contrasts: bool
    scale: Scale | None


def accuracy_of(view: View, cell: Cell, method: str) -> Accuracy:
    """On the units that have both an answer and an outcome. Intervals are always calibrated."""
    cell = _on(cell, np.isfinite(cell.prediction(method)))
    answers = np.where(cell.measured, cell.prediction(method), np.nan)
    scores = _scores(cell, lambda keep: _stretched(_measures(cell, answers, keep)))
    (r, auroc, _, _), (_, _, skill, bias) = (scores.means(correlation=x) for x in (True, False))
    found = {
        "r": r,
        "auroc": _through(auroc, lambda x: (1 + x) / 2),
        "skill": _through(skill, lambda x: 1 - np.exp(-x)),
        "bias": within(_with_rare_outcomes(bias, cell), 2 if cell.conditions.are_contrasts else 1),
    }
    undefined = _undefined(view, cell, method)
    if is_constant(answers):
        for name, value in (("r", 0.0), ("auroc", 0.5)):
            undefined.setdefault(name, Estimate(value, reason=CONSTANT_ANSWERS))
    return Accuracy(
        evaluation=cell.evaluation,
        model=cell.model,
        method=method,
        unit=cell.conditions.unit,
        n=int(cell.measured.sum()),
        **(found | undefined),
        predicted=float(mean(answers)),
        measured=float(mean(cell.target)),
        echo=echo(view, [cell], method),
        nearly_constant=bool(nearly_constant(answers)),
        are_contrasts=cell.conditions.are_contrasts,
        scale=view.scale(cell.evaluation),
    )


def paired(view: View, old: Cell, new: Cell, method: str, used: Mask) -> dict[str, list[Estimate]]:
    """Each measure before, after, and after less before, on the units that both runs have."""
    used = used & np.isfinite(
        old.target + new.target + old.prediction(method) + new.prediction(method)
    )
    cells = [_on(cell, used) for cell in (old, new)]

    def both(keep: Mask) -> Floats:
        before, after = (_measures(cell, cell.prediction(method), keep) for cell in cells)
        return after - before

    each = [accuracy_of(view, cell, method) for cell in cells]
    differences = _scores(cells[0], both).means()
    found = {}
    for name, difference in zip(MEASURES, differences, strict=True):
        ends = [getattr(one, name) for one in each]
        lacking = next((end for end in ends if np.isnan(end.value)), None)
        if all(end.reason == CONSTANT_ANSWERS for end in ends):
            lacking = Estimate(0.0, reason=CONSTANT_ANSWERS)
        limit = {"r": 2, "auroc": 1}.get(name, np.inf)
        found[name] = [*ends, lacking or within(difference, limit)]
    return found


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


def _measures(cell: Cell, answers: Floats, keep: Mask) -> Floats:
    """`MEASURES` by subsets."""
    rates, n = cell.target, cell.trials.n[cell.conditions.positions(cell.trials.keys)[0]]
    centred = rates - mean(rates)
    spread = mean(centred**2, keep) - mean(centred, keep) ** 2
    return np.array(
        [
            pearson(answers, rates, keep),
            auroc(answers, rates * n, (1 - rates) * n, keep),
            1 - ratio(mean((answers - rates) ** 2, keep), np.where(spread > _TINY**2, spread, 0)),
            mean(answers - rates, keep),
        ]
    )


def _stretched(measures: Floats) -> Floats:
    """On scales where errors are nearly symmetric, once the first two get Fisher's z."""
    r, area, skill, bias = measures
    return np.array([r, 2 * area - 1, -np.log(np.maximum(1 - skill, _TINY)), bias])


def _scores(cell: Cell, statistics: Callable[[Mask], Floats]) -> CellScores:
    return CellScores([cell], lambda _, keep: statistics(keep), estimator="calibrated", width=4)


def _on(cell: Cell, used: Mask) -> Cell:
    return replace(cell, target=np.where(used, cell.target, np.nan))


def _through(found: Estimate, rising: Callable[[Floats], Floats]) -> Estimate:
    value, lo, hi = rising(np.array([found.value, found.lo, found.hi])).round(12).tolist()
    return replace(found, value=value, lo=lo, hi=hi)


def _with_rare_outcomes(bias: Estimate, cell: Cell) -> Estimate:
    """Behaviour that was never seen, or always, shows no noise, and yet its rate is not known."""
    rate = float(mean(cell.target))
    if rate not in (0, 1) or cell.conditions.are_contrasts:
        return bias
    n = cell.trials.n[cell.conditions.positions(cell.trials.keys)[0]]
    low, high = wilson(rate, n[cell.measured].sum())
    return replace(
        bias,
        lo=bias.value - float(np.hypot(bias.value - bias.lo, high - rate)),
        hi=bias.value + float(np.hypot(bias.hi - bias.value, rate - low)),
    )


def _undefined(view: View, cell: Cell, method: str) -> dict[str, Estimate]:
    is_graded = cell.trials.squares is not None and not view.read_as_probabilities(cell)
    rules: list[tuple[bool, Sequence[str], str]] = [
        (is_constant(cell.target), MEASURES[:3], CONSTANT_BEHAVIOUR),
        (cell.measured.sum() < _FEWEST, MEASURES[:3], f"under {_FEWEST} {cell.conditions.unit}s"),
        (is_graded or cell.conditions.are_contrasts, ["auroc"], "outcomes are not 0 or 1"),
        (not view.method(method).gives_rate, MEASURES[2:], "the method gives an order, not rates"),
    ]
    return {name: Estimate(reason=why) for holds, names, why in rules if holds for name in names}
