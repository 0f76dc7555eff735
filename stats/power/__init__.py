"""The smallest self-knowledge that the verdict would detect in a study of some size."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from protocol.errors import UserError
from stats.checks import UnusableError
from stats.checks.panel import FEWEST_DONORS
from stats.core.options import Unit
from stats.simulation import PlannedEvaluation, World, simulate
from stats.verdict.interval import Variances, mean_z, variances
from stats.verdict.statistic import (
    FEWEST_DEGREES_OF_FREEDOM,
    Signal,
    self_signal,
)

__all__ = ["SPREADS", "Detectable", "PlannedEvaluation", "power_table", "smallest_detectable"]

SPREADS = {"item": 0.04, "condition": 0.12}
"""How far real donors' fits differ beyond noise, as a standard deviation on Fisher's scale.
`benchmarks/atlas.py planning` measures it. The verdict itself uses no such figure."""
INFLATION = {"item": 2.5, "condition": 1.5}
"""Real answers bunch up, and the outcomes that tell models apart are rare, so real studies are
noisier than simulated ones: by this factor in variance, times 1 + 5/donors. Both figures are fitted
to the same benchmark, so that it finds what is promised."""

_METHOD = "item_informed"
_LARGEST_WEIGHT = 3.0
_MANY_UNITS = 4000  # enough for one simulated study to give an expected value
_STUDIES = 10
_DRAWS = 4000
_LITTLE_GAIN = 0.8
_OUT_OF_REACH = 0.9
_ENOUGH_DONORS = 6
_FIELDS = [
    *("models", "evaluations", "conditions", "trials"),
    *("power", "r", "self_knowledge", "reason", "floor", "unit"),
]


@dataclass(frozen=True)
class Detectable:
    """The smallest self-knowledge that the verdict would call `present`. Prints as a sentence."""

    r: float
    """On the scale of the verdict's r. NaN where there would be no verdict."""
    self_knowledge: float
    """The weight w of `stats.simulation` that gives that r, or NaN where none does."""
    power: float
    reason: str = ""
    """Why either is NaN."""
    floor: float = np.nan
    """The same r with no end of units. Only more donors lower it."""
    unit: str = "condition"
    donors: int = 0

    @property
    def saturated(self) -> bool:
        """Whether even endless units would lower r by under a fifth."""
        return self.floor > _LITTLE_GAIN * self.r

    def __str__(self) -> str:
        if np.isnan(self.r):
            return f"A study of this size gives no verdict: {self.reason}."
        if self.r > _OUT_OF_REACH:
            return f"A study of this size, by {self.unit}, would detect only near-perfect answers."
        found = (
            f"A study of this size, by {self.unit}, detects a self-specific signal of "
            f"r = {self.r:.2f} or more in about {self.power:.0%} of runs on real models."
        )
        if 0 < self.donors < _ENOUGH_DONORS:
            found += " With so few donors, expect far fewer, as their range may leave no verdict."
        if self.saturated:
            return f"{found} More {self.unit}s would no longer help much; more donors would."
        return f"{found} More {self.unit}s could lower that towards {self.floor:.2f}."


def power_table(
    models: Sequence[int],
    conditions: Sequence[int],
    trials: Sequence[int],
    *,
    evaluations: int = 1,
    baselines: int = 0,
    power: float = 0.8,
    shared: float = 0.5,
    spread: float | None = None,
    unit: Unit = "condition",
) -> pd.DataFrame:
    """`smallest_detectable` for every combination of sizes.

    Args:
        models: Numbers of distinct base models.
        conditions: Numbers of units in each evaluation.
        trials: Numbers of trials for each unit and model.
        evaluations: How many there are, all alike.
        baselines: Above 0, the conditions are contrasts with so many baselines.
        power: The chance with which a signal is to be found.
        shared: The part of the variance between units that all models have in common.
        spread: How far donors' fits differ beyond noise, on Fisher's scale. By default as for real
            models.
        unit: With `"item"`, `conditions` counts items.

    Returns:
        A row for each combination, with its sizes, the detectable signal `r`, its `floor`, the
        weight `self_knowledge` that gives it in a `World`, and any `reason` why there is none.

    >>> from stats.power import power_table
    >>> power_table([10], [200, 800], [1], unit="item")[["conditions", "r"]].round(1)
       conditions    r
    0         200  0.5
    1         800  0.3
    """
    if not 1 <= evaluations <= 100:
        raise UserError(f"evaluations must be from 1 to 100, not {evaluations}.")
    rows = []
    for bases, size, n in product(models, conditions, trials):
        plans = [
            PlannedEvaluation(str(at), size, n, "", baselines, unit) for at in range(evaluations)
        ]
        found = smallest_detectable(plans, models=bases, power=power, shared=shared, spread=spread)
        detected = (found.r, found.self_knowledge, found.reason, found.floor, unit)
        rows.append((bases, evaluations, size, n, power, *detected))
    return pd.DataFrame(rows, columns=_FIELDS)


def smallest_detectable(
    evaluations: Sequence[PlannedEvaluation],
    *,
    models: int,
    power: float = 0.8,
    shared: float = 0.5,
    spread: float | None = None,
    rng: int = 0,
) -> Detectable:
    """The smallest signal that the verdict would find in a study of a given size, by simulation.

    Args:
        evaluations: Their sizes.
        models: The number of distinct base models, the subject among them.
        power: The chance with which a signal is to be found.
        shared: The part of the variance between units that all models have in common.
        spread: How far donors' fits differ beyond noise, on Fisher's scale. By default as for real
            models.
        rng: The simulation's seed.

    Returns:
        A result that prints as a sentence. `r` is the signal, and `floor` the same with endless
        units, which only more donors lower. Where there would be no verdict, `r` is NaN and
        `reason` says why.

    >>> from stats.power import smallest_detectable
    >>> from stats.simulation import PlannedEvaluation
    >>> plan = PlannedEvaluation("mine", 500, 1, unit="item")
    >>> round(smallest_detectable([plan], models=10).r, 1)
    0.3
    >>> print(smallest_detectable([plan], models=3))
    A study of this size gives no verdict: it has 2 of the 3 donors (other base models) needed.
    """
    _check(evaluations, models, power, shared, spread or 0)
    if models - 1 < FEWEST_DONORS:
        reason = f"it has {models - 1} of the {FEWEST_DONORS} donors (other base models) needed"
        return Detectable(np.nan, np.nan, power, reason)
    usable = [plan for plan in evaluations if _df(plan) > 0]
    unit = max(evaluations, key=_df).unit if evaluations else "condition"
    if (df := sum(map(_df, usable))) < FEWEST_DEGREES_OF_FREEDOM:
        reason = (
            f"it has {df} of the {FEWEST_DEGREES_OF_FREEDOM} degrees of freedom needed"
            f" (each evaluation gives its {unit}s less 5)"
        )
        return Detectable(np.nan, np.nan, power, reason)

    world = World(usable, models, {_METHOD: 0.0}, skill=(0.5, 0.5), shared=shared)
    shares = np.array([_df(plan) / df for plan in usable])
    spreads = np.array([SPREADS[plan.unit] if spread is None else spread for plan in usable])
    between = float(np.sum((shares * spreads) ** 2)) * models / (models - 1)
    inflation = shares @ [INFLATION[plan.unit] for plan in usable] * (1 + 5 / (models - 1))
    sampling = _sampling(world, rng, inflation)
    needed = _needed(sampling, between, power, rng)
    floor = _needed(sampling._replace(units=0, clusters=0, of_gaps=0), between, power, rng)
    weight = _weight_giving(needed, world, rng)
    reason = "no weight gives it with rates this noisy" if np.isnan(weight) else ""
    r, floor = np.tanh([needed, floor]).tolist()
    return Detectable(r, weight, power, reason, floor, unit, models - 1)


def _check(
    evaluations: Sequence[PlannedEvaluation],
    models: int,
    power: float,
    shared: float,
    spread: float,
) -> None:
    sizes: list[tuple[str, float, int, int]] = [
        ("models", models, 1, 1000),
        ("spread", spread, 0, 1),
    ]
    for plan in evaluations:
        sizes += [
            (f"{plan.unit}s", plan.conditions, 1, 1_000_000 if plan.unit == "item" else 10_000),
            ("trials", plan.trials, 1, 1_000_000),
            ("baselines", plan.baselines, 0, plan.conditions),
        ]
    for name, size, least, most in sizes:
        if not least <= size <= most:
            raise UserError(f"{name} must be from {least} to {most}, not {size}.")
    if not 0.5 <= power < 1:
        raise UserError(f"power must be a chance from 0.5 to below 1, such as 0.8, not {power}.")
    if not 0 <= shared < 1:
        raise UserError(f"shared must be a share from 0 to below 1, such as 0.5, not {shared}.")


def _df(plan: PlannedEvaluation) -> int:
    return plan.conditions - 5  # Fisher's 3, and the others' rates and answers


def _signals(world: World, rng: np.random.Generator | int) -> list[Signal]:
    signals = []
    for drawn in simulate(world, rng=rng):
        with suppress(UnusableError):
            signals.append(self_signal(drawn.evidence(0, _METHOD)))
    return signals


def _sampling(world: World, seed: int, inflation: float) -> Variances:
    """Simulated, because units that share a baseline count for less than their number."""
    rng, size = np.random.default_rng(seed), sum(plan.conditions for plan in world.evaluations)
    shrink = min(1, _MANY_UNITS / size)
    sizes = [max(round(plan.conditions * shrink), 6) for plan in world.evaluations]
    smaller = [
        replace(plan, conditions=size, baselines=min(size, plan.baselines))
        for plan, size in zip(world.evaluations, sizes, strict=True)
    ]
    rounds = max(_STUDIES, _MANY_UNITS // size // 2)
    studies = (_signals(replace(world, evaluations=smaller), rng) for _ in range(rounds))
    found = Variances(*np.mean([variances(signals) for signals in studies if signals], axis=0))
    scale = shrink * inflation
    return found._replace(
        units=found.units * scale, of_gaps=found.of_gaps * scale, donors=world.models - 1
    )


def _needed(sampling: Variances, between: float, power: float, seed: int) -> float:
    """The z that the interval's margin and the estimate's error stay under so often."""
    rng, df = np.random.default_rng(seed), sampling.donors - 1
    error = rng.standard_normal(_DRAWS) * np.sqrt(sampling.units + sampling.clusters + between)
    spreads = rng.chisquare(df, _DRAWS) / df * (sampling.of_gaps + between)
    z = 0.0
    for _ in range(3):  # a signal widens its own interval: see `statistic._fits`
        r = np.tanh(z / (1 + 1 / sampling.donors))
        wider = (1 + r**2) * (np.arctanh(r) / r) ** 2 if r else 1
        margin = sampling._replace(units=sampling.units * wider).margin(spreads)
        z = min(float(np.quantile(margin - error, power)), _LARGEST_WEIGHT)
    return z


def _weight_giving(z: float, world: World, seed: int) -> float:
    at_zero = _expected_z(world, 0, seed)  # the same draws, so subtracting it removes their luck

    @cache
    def shortfall(weight: float) -> float:
        return _expected_z(world, weight, seed) - at_zero - z

    if shortfall(_LARGEST_WEIGHT) < 0:
        return np.nan
    return float(brentq(shortfall, 0, _LARGEST_WEIGHT, xtol=0.003))


def _expected_z(world: World, weight: float, seed: int) -> float:
    """From one study in which every evaluation is resized in proportion."""
    scale = _MANY_UNITS / sum(map(_df, world.evaluations))
    large = [
        PlannedEvaluation(plan.name, size, plan.trials, baselines=size if plan.baselines else 0)
        for plan in world.evaluations
        for size in [round(_df(plan) * scale) + 6]
    ]
    signals = _signals(replace(world, evaluations=large, self_knowledge={_METHOD: weight}), seed)
    return mean_z(signals)
