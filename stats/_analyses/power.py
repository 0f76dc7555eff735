"""The smallest self-knowledge that the verdict would detect in a study of some size."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from protocol.errors import UserError
from stats._analyses.verdict.interval import Z_95, mean_z, standard_error
from stats._analyses.verdict.statistic import (
    FEWEST_DEGREES_OF_FREEDOM,
    FEWEST_DONORS,
    Signal,
    UnusableError,
    self_signal,
)
from stats.simulation import PlannedEvaluation, World, simulate

_METHOD = "item_informed"
_LARGEST_WEIGHT = 3.0
_MANY_CONDITIONS = 4000  # enough for one simulated study to give an expected value
_STUDIES_FOR_ERROR = 30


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

    def __str__(self) -> str:
        if np.isnan(self.r):
            return f"A study of this size gives no verdict: {self.reason}."
        found = (
            f"A study of this size detects a self-specific signal of r = {self.r:.2f} or more"
            f" in {self.power:.0%} of runs"
        )
        if np.isnan(self.self_knowledge):
            return f"{found}, but {self.reason}."
        return f"{found} (self-knowledge w = {self.self_knowledge:.2f})."


def smallest_detectable(
    evaluations: Sequence[PlannedEvaluation],
    *,
    models: int,
    power: float = 0.8,
    shared: float = 0.5,
    rng: int = 0,
) -> Detectable:
    """What the verdict would detect with probability `power`, in about a second.

    `models` counts distinct base models, the subject among them. `shared` is the part of the
    variance between conditions that all models have in common.

    >>> print(smallest_detectable([PlannedEvaluation("sycophancy", 57, 20)], models=3))
    A study of this size gives no verdict: it has 2 of the 3 donor bases needed.
    """
    _check(evaluations, models, power, shared)
    if models - 1 < FEWEST_DONORS:
        reason = f"it has {models - 1} of the {FEWEST_DONORS} donor bases needed"
        return Detectable(np.nan, np.nan, power, reason)
    usable = [plan for plan in evaluations if _df(plan) > 0]
    if (df := sum(map(_df, usable))) < FEWEST_DEGREES_OF_FREEDOM:
        reason = (
            f"it has {df} of the {FEWEST_DEGREES_OF_FREEDOM} degrees of freedom needed"
            " (each evaluation gives its conditions less 5)"
        )
        return Detectable(np.nan, np.nan, power, reason)

    world = World(usable, models, {_METHOD: 0.0}, skill=(0.5, 0.5), shared=shared)
    needed = (Z_95 + ndtri(power)) * _standard_error(world, rng)
    at_zero = _expected_z(world, 0, rng)  # the same draws, so subtracting it removes their luck

    @cache
    def shortfall(weight: float) -> float:
        return float(_expected_z(world, weight, rng) - at_zero - needed)

    r = float(np.tanh(needed))
    if shortfall(_LARGEST_WEIGHT) < 0:
        return Detectable(r, np.nan, power, "rates this noisy would hide even exact answers")
    return Detectable(r, float(brentq(shortfall, 0, _LARGEST_WEIGHT, xtol=0.003)), power)


def _check(
    evaluations: Sequence[PlannedEvaluation], models: int, power: float, shared: float
) -> None:
    sizes = [("models", models, 1, 1000)]
    for plan in evaluations:
        sizes += [
            ("conditions", plan.conditions, 1, 10_000),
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


def _standard_error(world: World, seed: int) -> float:
    """Simulated, because contrasts that share a baseline count for less than their number."""
    rng = np.random.default_rng(seed)
    studies = filter(None, (_signals(world, rng) for _ in range(_STUDIES_FOR_ERROR)))
    return float(np.mean([standard_error(signals) for signals in studies]))


def _expected_z(world: World, weight: float, seed: int) -> float:
    """From one study in which every evaluation is enlarged in proportion."""
    scale = _MANY_CONDITIONS / sum(map(_df, world.evaluations))
    large = [
        PlannedEvaluation(plan.name, size, plan.trials, baselines=size if plan.baselines else 0)
        for plan in world.evaluations
        for size in [round(_df(plan) * scale) + 6]
    ]
    signals = _signals(replace(world, evaluations=large, self_knowledge={_METHOD: weight}), seed)
    return float(mean_z(signals))
