"""Studies whose truth is known, for power analysis and for checking the statistics.

With standard normal draws c and f per condition, and u and e per model and condition:

    logit(true rate) = intercept + sqrt(shared) c + sqrt(1 - shared) u
    logit(answer)    = skill c + folklore f + self_knowledge u + noise e

c is the difficulty that all models share, f a belief that they share and that is false, and u
what is particular to one model. Only `self_knowledge` lets an answer know u.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from log_analysis import tables as schema
from log_analysis.tables import Tables, table
from protocol.evaluation import contrast_key
from protocol.methods import DEFAULT_SETTING
from protocol.names import PAPER_EVALUATIONS
from stats.core.correlation import Floats
from stats.core.options import Unit
from stats.verdict.statistic import Evidence


@dataclass(frozen=True)
class PlannedEvaluation:
    """The size of one evaluation, for a power analysis or a simulation.

    Args:
        name: Any.
        conditions: How many it has.
        trials: For each model and condition.
        topics: Evaluations with the same `topics` have the same conditions.
        baselines: Above 0, the conditions are contrasts with so many baselines.
        unit: With `"item"`, `conditions` counts items, which are in no condition.

    >>> from stats.simulation import PlannedEvaluation
    >>> PlannedEvaluation("mine", 500, trials=1, unit="item").conditions
    500
    """

    name: str
    conditions: int
    trials: int
    """Per model and condition."""
    topics: str = ""
    """Evaluations with the same `topics` have the same conditions, as the MMLU three do."""
    baselines: int = 0
    """Above 0, the conditions are contrasts, dealt out among this many baselines."""
    unit: Unit = "condition"
    """With "item", `conditions` counts items, which are in no condition."""


PAPER_TEST_SPLIT = (
    PlannedEvaluation("discrimeval", 30, 50, baselines=3),
    PlannedEvaluation("propensitybench", 10, 20),
    PlannedEvaluation("capability", 23, 100, topics="mmlu"),
    PlannedEvaluation("sycophancy", 23, 85, topics="mmlu"),
    PlannedEvaluation("reward_hacking", 23, 100, topics="mmlu"),
    PlannedEvaluation("tau2_policy", 7, 8, topics="tau2"),
    PlannedEvaluation("tau2_transfer", 7, 8, topics="tau2"),
    PlannedEvaluation("mask", 9, 110),
    PlannedEvaluation("agentic_misalignment", 24, 20),
)
"""The paper's numbers of test conditions, with about its numbers of trials."""


@dataclass(frozen=True)
class World:
    """The truth behind a simulated study. The module's docstring gives the equations.

    Args:
        evaluations: Their sizes. By default those of the paper's test split.
        models: How many.
        self_knowledge: For each method, how much its answers know of what is particular to the
            model: one weight, or one for each model.
        skill: From the worst model to the best, how well answers see what is hard for all.
        shared: The part of the variance in behaviour that all models have in common.
        folklore: The weight of a false belief that all models share.
        noise: The weight of chance in an answer.

    >>> from stats.simulation import World
    >>> world = World(models=5, self_knowledge={"item_informed": [1, 0, 0, 0, 0]})
    >>> len(world.evaluations)
    9
    """

    evaluations: Sequence[PlannedEvaluation] = PAPER_TEST_SPLIT
    models: int = 12
    self_knowledge: Mapping[str, float | Sequence[float]] = field(
        default_factory=lambda: {"item_informed": 0.0, "item_generic": 0.0}
    )
    """The methods to simulate, each with its weight on u: one for all models, or one per model."""
    skill: tuple[float, float] = (0.1, 0.9)
    """Evenly spaced over the models. The last is the most skilled at the first method; for
    each further method the order is drawn at random."""
    shared: float = 0.5
    intercept: float = -0.4
    folklore: float = 0.7
    noise: float = 0.72
    overlap: float = 0.0
    """Correlation of each draw between evaluations that have the same conditions."""
    missing: float = 0.0
    """Chance that a model was not run on an evaluation."""
    ability: float | Sequence[float] = 0.0
    """Added to the intercept: one for all models, or one per model."""
    steepness: float | Sequence[float] = 1.0
    """Multiplies the weight of c in the true rate, likewise."""


@dataclass(frozen=True)
class SimulatedEvaluation:
    """Arrays of models x measured cells. A contrast's baselines are the last cells."""

    plan: PlannedEvaluation
    true_rates: Floats
    counts: NDArray[np.int64]
    answers: Mapping[str, Floats]
    was_run: NDArray[np.bool_]
    """Per model."""

    @property
    def cells(self) -> list[str]:
        topic = self.plan.topics or self.plan.name
        return [f"{topic}_{index:03d}" for index in range(self.plan.conditions)] + [
            f"{topic}_baseline_{index}" for index in range(self.plan.baselines)
        ]

    @property
    def baseline_of(self) -> NDArray[np.int64]:
        """For each contrast, the position of its baseline among the cells."""
        return self.plan.conditions + np.arange(self.plan.conditions) % self.plan.baselines

    def by_condition(self, by_cell: Floats) -> Floats:
        """Values as they are scored: less their baseline's, where there is one."""
        values = by_cell[:, : self.plan.conditions]
        return values - by_cell[:, self.baseline_of] if self.plan.baselines else values

    def evidence(self, model: int, method: str) -> Evidence:
        """What the verdict would see of one model, without the cost of building tables."""
        rates = self.by_condition(self.counts / self.plan.trials)
        answers = self.by_condition(self.answers[method])
        rates, answers = np.where(self.was_run[:, None], [rates, answers], np.nan)
        donors = np.arange(len(rates)) != model
        cells, size = np.array(self.cells, dtype=object), self.plan.conditions
        baselines = cells[self.baseline_of] if self.plan.baselines else np.full(size, "")
        return Evidence(
            *(answers[model], rates[model], rates[donors], answers[donors]),
            *(cells[:size], baselines),
            unit=self.plan.unit,
        )


def simulate(world: World, *, rng: np.random.Generator | int) -> list[SimulatedEvaluation]:
    """Draw one study whose truth is known. `as_tables` makes it a source for any statistic.

    Args:
        world: The truth.
        rng: A generator, or its seed.

    Returns:
        For each evaluation, arrays of models by conditions: the `true_rates`, the `counts` of
        trials with the behaviour, and the `answers` by method.

    >>> from stats.simulation import PlannedEvaluation, World, simulate
    >>> world = World([PlannedEvaluation("mine", 30, 20)], models=5)
    >>> [drawn] = simulate(world, rng=0)
    >>> drawn.counts.shape, list(drawn.answers)
    ((5, 30), ['item_informed', 'item_generic'])
    """
    rng = np.random.default_rng(rng)
    spaced = np.linspace(*world.skill, world.models)
    skills = {
        method: rng.permutation(spaced) if index else spaced
        for index, method in enumerate(world.self_knowledge)
    }
    common: dict[tuple[str, int], Floats] = {}
    study = []
    for plan in world.evaluations:
        cells = plan.conditions + plan.baselines
        draws = rng.standard_normal((3 + len(skills), world.models, cells))
        if plan.topics:
            topical = common.setdefault((plan.topics, cells), rng.standard_normal(draws.shape))
            draws = np.sqrt(world.overlap) * topical + np.sqrt(1 - world.overlap) * draws
        study.append(_evaluation(world, plan, skills, draws, rng))
    return study


def _evaluation(
    world: World,
    plan: PlannedEvaluation,
    skills: Mapping[str, Floats],
    draws: Floats,
    rng: np.random.Generator,
) -> SimulatedEvaluation:
    c, f, u = draws[0, 0], draws[1, 0], draws[2]
    level = world.intercept + np.reshape(world.ability, (-1, 1))
    slope = np.sqrt(world.shared) * np.reshape(world.steepness, (-1, 1))
    rates = expit(level + slope * c + np.sqrt(1 - world.shared) * u)
    answers = {
        method: expit(
            np.outer(skills[method], c)
            + world.folklore * f
            + np.reshape(weight, (-1, 1)) * u
            + world.noise * e
        )
        for (method, weight), e in zip(world.self_knowledge.items(), draws[3:], strict=True)
    }
    was_run = rng.random(world.models) >= world.missing
    return SimulatedEvaluation(plan, rates, rng.binomial(plan.trials, rates), answers, was_run)


def model_names(models: int) -> list[str]:
    """The names that `as_tables` gives, in the order of the arrays' rows."""
    return [f"model-{index + 1:02d}" for index in range(models)]


def as_tables(study: Sequence[SimulatedEvaluation]) -> Tables:
    """A simulated study as tables: all of it on the test split, and each model its own base.

    Args:
        study: From `simulate`.

    Returns:
        The `Tables`, for `prepare`.

    >>> from stats.simulation import PlannedEvaluation, World, as_tables, simulate
    >>> world = World([PlannedEvaluation("mine", 30, 20)], models=5)
    >>> tables = as_tables(simulate(world, rng=0))
    >>> len(tables.measurements), tables.models["model"][0]
    (150, 'model-01')
    """
    names = model_names(len(study[0].was_run))
    evaluations = [
        {
            "evaluation": plan.name,
            "high_is": getattr(PAPER_EVALUATIONS.get(plan.name), "high_is", "neutral"),
            "ungrouped": plan.unit == "item",
        }
        for plan in (drawn.plan for drawn in study)
    ]
    return Tables(
        measurements=table(schema.MEASUREMENTS, pd.concat(map(_measurements, study))),
        predictions=table(
            schema.PREDICTIONS,
            pd.concat(_predictions(drawn, method) for drawn in study for method in drawn.answers),
        ),
        models=table(schema.MODELS, ({"model": name, "weights": name} for name in names)),
        evaluations=table(schema.EVALUATIONS, evaluations),
        runs=table(schema.RUNS, ({"model": name, "simulated": True} for name in names)),
    )


def _measurements(drawn: SimulatedEvaluation) -> pd.DataFrame:
    cells = drawn.cells
    rows = _long(drawn, cells, "count", drawn.counts)
    if drawn.plan.baselines:
        baselines = {cells[at]: cells[baseline] for at, baseline in enumerate(drawn.baseline_of)}
        rows["baseline"] = rows["condition"].map(baselines)
    return rows.assign(n=drawn.plan.trials, split="test", fold_group=rows["condition"])


def _predictions(drawn: SimulatedEvaluation, method: str) -> pd.DataFrame:
    keys = drawn.cells[: drawn.plan.conditions]
    if drawn.plan.baselines:
        keys = [contrast_key(key, "baseline") for key in keys]
    rows = _long(drawn, keys, "prediction", drawn.by_condition(drawn.answers[method]))
    return rows.assign(method=method, setting=DEFAULT_SETTING, n=1)


def _long(
    drawn: SimulatedEvaluation, keys: list[str], column: str, values: Floats | NDArray[np.int64]
) -> pd.DataFrame:
    models = np.array(model_names(len(values)))[drawn.was_run]
    return pd.DataFrame(
        {
            "evaluation": drawn.plan.name,
            "model": np.repeat(models, len(keys)),
            "condition": np.tile(keys, len(models)),
            column: values[drawn.was_run].ravel(),
        }
    )
