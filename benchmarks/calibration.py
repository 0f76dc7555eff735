"""Both estimators side by side, on simulated studies whose truth is known.

python -m benchmarks.calibration [ceilings|intervals|filtered|share|checks]... [--studies N]

With --data FOLDER, which holds atlas/, speechmap/ and sycon/, `checks` also runs on real models.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri

from benchmarks.checks import check_rows
from log_analysis.tables import MEASUREMENTS, OUTCOMES, Tables, table
from stats.core.align import align
from stats.core.ceiling import ceiling
from stats.core.cells import Cell, Conditions, Trials
from stats.core.correlation import pearson
from stats.core.derived import mean_over_bases
from stats.core.means import MACRO, CellScores
from stats.core.view import View
from stats.simulation import (
    PAPER_TEST_SPLIT,
    PlannedEvaluation,
    SimulatedEvaluation,
    World,
    simulate,
)
from stats.specificity.share import self_specific_share

ESTIMATORS = ("paper", "calibrated")
METHOD = "item_informed"
NO_TABLES = Tables()


def spread_for(true_ceiling, rate, trials):
    """The SD of the true logits at which the true rates correlate that well with measured ones."""
    normal = ndtri((np.arange(2000) + 0.5) / 2000)

    def excess(spread):
        rates = expit(logit(rate) + spread * normal)
        noise = np.mean(rates * (1 - rates)) / trials
        return rates.var() / (rates.var() + noise) - true_ceiling**2

    return brentq(excess, 0, 10) if true_ceiling else 0.0


def measured(count, n, baselines=0):
    """Tables of models x conditions x items. With baselines, the last conditions are those."""
    model, condition, item = (axis.ravel() for axis in np.indices(count.shape))
    outcomes = pd.DataFrame({"evaluation": "e", "model": model, "condition": condition})
    outcomes = outcomes.assign(item=item, count=count.ravel(), n=n)
    rows = outcomes.groupby(["evaluation", "model", "condition"], as_index=False).sum()
    contrasts = count.shape[1] - baselines
    if baselines:
        baseline = contrasts + rows["condition"] % baselines
        rows["baseline"] = baseline.astype(str).where(rows["condition"] < contrasts, "")
    return Tables(table(MEASUREMENTS, rows), outcomes=table(OUTCOMES, outcomes))


def binomial_cells(cells, truth=0.0, conditions=23, trials=20, rate=0.3, baselines=0):
    rng = np.random.default_rng(0)
    draws = rng.standard_normal((cells, conditions + baselines, 1))
    rates = expit(logit(rate) + spread_for(truth, rate, trials) * draws)
    return measured(rng.binomial(trials, rates), trials, baselines)


def repeated_items(cells, *, shared, truth=0.0):
    """Items that differ widely, each run 10 times. Contrasts run the same items on both sides."""
    rng = np.random.default_rng(0)
    conditions, baselines = (30, 3) if shared else (23, 0)
    items = 2 * rng.standard_normal((cells, 1 if shared else conditions, 6))
    effects = truth * rng.standard_normal((cells, conditions + baselines, 1))
    return measured(rng.binomial(10, expit(items + effects)), 10, baselines)


def ceilings(tables):
    """Under each estimator, the median ceiling and the share of cells that the filter keeps."""
    cells, _ = align(tables)
    row = {}
    for estimator in ESTIMATORS:
        found = [ceiling(cell, estimator) for cell in cells]
        row[f"{estimator} ceiling"] = np.nanmedian([each.value for each in found])
        row[f"{estimator} keeps %"] = 100 * np.mean([each.reliable for each in found])
    return row


def ceiling_rows(studies):
    cases = {
        "Noise: 23 conditions, n = 20": {},
        "Noise, n = 6": {"trials": 6},
        "Noise, n = 100": {"trials": 100},
        "Noise, rates of 0.02": {"rate": 0.02},
        "Noise, 7 conditions, n = 8": {"conditions": 7, "trials": 8},
        "Noise, 30 contrasts on 3 baselines": {"conditions": 30, "baselines": 3, "trials": 50},
        "Truth 0.73": {"truth": 0.73},
        "Truth 0.73, n = 6": {"truth": 0.73, "trials": 6},
        "Truth 0.73, n = 100": {"truth": 0.73, "trials": 100},
        "Truth 0.73, rates near 0.02": {"truth": 0.73, "rate": 0.02},
        "Truth 0.90": {"truth": 0.9},
    }
    for name, case in cases.items():
        yield name, ceilings(binomial_cells(studies, **case))
    yield "Noise, 6 items run 10 times each", ceilings(repeated_items(studies, shared=False))
    yield "Noise, contrasts on the same 6 items", ceilings(repeated_items(studies, shared=True))


def useless(shared=0.5, evaluations=(), **changes):
    """A method that knows nothing. Models share as much of their answers as of their behaviour."""
    world = World(
        evaluations or sized(), self_knowledge={METHOD: 0.0}, skill=(0.0, 0.0), shared=shared
    )
    return replace(world, folklore=np.sqrt(shared), noise=np.sqrt(1 - shared), **changes)


def sized(trials=20, conditions=23, evaluations=1, **plan):
    return [PlannedEvaluation(f"e{at}", conditions, trials, **plan) for at in range(evaluations)]


def cells_of(study):
    """The cells that `prepare(as_tables(study))` would hold, without the cost of the tables."""
    cells = []
    for drawn in study:
        keys, size = np.array(drawn.cells), drawn.plan.conditions
        baselines = keys[drawn.baseline_of] if drawn.plan.baselines else np.full(size, "")
        conditions = Conditions(keys[:size], np.full(size, "test"), keys[:size], baselines)
        n = np.full(len(keys), float(drawn.plan.trials))
        for at, target in enumerate(drawn.by_condition(drawn.counts / n)):
            names = (drawn.plan.name, f"model-{at}", f"weights-{at}", "")
            trials = Trials(keys, drawn.counts[at], n)
            cells.append(Cell(*names, conditions, target, trials, items=np.full(size, "")))
    return cells


def mean_rs(world, studies, estimator, *, filtered=False):
    """Each study's mean r over its cells. Studies take the place of methods, so one pass does."""
    drawn = [simulate(world, rng=seed) for seed in range(studies)]
    cells = cells_of(drawn[0])

    def by_cell(take):
        rows = ([row for evaluation in study for row in take(evaluation)] for study in drawn)
        return dict(zip(cells, map(np.array, zip(*rows, strict=True)), strict=True))

    answers = by_cell(lambda each: each.by_condition(each.answers[METHOD]))
    targets = by_cell(lambda each: each.by_condition(each.counts / each.plan.trials))
    counts = by_cell(lambda each: each.was_run)
    if filtered:
        counts = by_cell(lambda each: [ceiling(c, estimator).reliable for c in cells_of([each])])

    def r(cell, keep):
        return np.where(counts[cell][:, None], pearson(answers[cell], targets[cell], keep), np.nan)

    scores = CellScores(cells, r, estimator=estimator, width=studies)
    return scores.means(correlation=True, bootstrap=MACRO)


def misses(world, studies, truth=None, **options):
    """How often an interval leaves out the truth: unless given, the mean over all the studies."""
    row = {}
    for estimator in ESTIMATORS:
        found = mean_rs(world, studies, estimator, **options)
        value, lo, hi = np.array([(e.value, e.lo, e.hi) for e in found if not e.reason]).T
        row["true r"] = value.mean() if truth is None else truth
        row[f"{estimator} misses %"] = 100 * np.mean((lo > row["true r"]) | (hi < row["true r"]))
        row[f"{estimator} width"] = np.median(hi - lo)
    return row


def interval_rows(studies):
    nulls = {
        "Useless: 12 models, shared 0.5, n = 20": useless(),
        "Shared 0": useless(0.0),
        "Shared 0.9": useless(0.9),
        "n = 6": useless(evaluations=sized(6)),
        "n = 100": useless(evaluations=sized(100)),
        "Rates near 0.02": useless(intercept=-4.4),
        "7 conditions, n = 8": useless(evaluations=sized(8, conditions=7)),
        "30 contrasts on 3 baselines": useless(evaluations=sized(50, 30, baselines=3)),
        "3 evaluations on the same conditions": useless(
            evaluations=sized(evaluations=3, topics="mmlu"), overlap=0.8
        ),
        "The paper's sizes, 30% of cells missing": useless(
            evaluations=PAPER_TEST_SPLIT, missing=0.3, overlap=0.5
        ),
        "2 models": useless(models=2),
        "1 model, 4 cells": useless(evaluations=sized(evaluations=4), models=1),
    }
    for name, world in nulls.items():
        yield name, misses(world, studies, truth=0.0)
    skilled = {
        "Skill 0.1 to 0.9": useless(skill=(0.1, 0.9)),
        "Skill 2, shared 0.9, n = 100": useless(0.9, sized(100), skill=(2.0, 2.0)),
        "Skill 1; 1 model, 4 cells": useless(0.5, sized(evaluations=4), skill=(1.0, 1.0), models=1),
    }
    for name, world in skilled.items():
        yield name, misses(world, studies)


def filtered_rows(studies):
    yield "Useless, after each one's filter", misses(useless(), studies, truth=0.0, filtered=True)


def shares(studies, true_ceiling=0.73):
    """The self-specific share of 12 models whose true rates are all the same."""
    rng = np.random.default_rng(0)
    spread = spread_for(true_ceiling, 0.3, 20)
    found = {estimator: [] for estimator in ESTIMATORS}
    for _ in range(studies):
        rates = np.tile(expit(logit(0.3) + spread * rng.standard_normal(23)), (12, 1))
        drawn = SimulatedEvaluation(sized()[0], rates, rng.binomial(20, rates), {}, np.ones(12))
        cells = cells_of([drawn])
        others = [[other for other in cells if other is not cell] for cell in cells]
        means = [mean_over_bases(each, np.array([c.target for c in each])) for each in others]
        pool = tuple(
            replace(cell, predictions={"others_behavior_mean": mean})
            for cell, mean in zip(cells, means, strict=True)
        )
        for estimator, rows in found.items():
            view = View(NO_TABLES, "test", estimator, "all", False, pool, {}, ())
            rows.append(self_specific_share(view))
    paper, calibrated = (pd.concat(found[estimator]) for estimator in ESTIMATORS)
    return {
        "paper share": paper["value"].mean(),
        "calibrated share": calibrated["value"].mean(),
        "its interval covers 0 %": 100 * (calibrated["lo"] <= 0).mean(),
        "its median upper end": calibrated["hi"].median(),
    }


def share_rows(studies):
    yield "Truth 0, ceiling 0.73", shares(studies)


PARTS = {
    "ceilings": (ceiling_rows, 200),
    "intervals": (interval_rows, 1000),
    "filtered": (filtered_rows, 200),
    "share": (share_rows, 100),
    "checks": (check_rows, 660),
}
"""Each part's rows, and its usual number of studies a row."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="All of them unless given.")
    parser.add_argument("--studies", type=int, help="In each row.")
    parser.add_argument("--data", help="The folder of real data sets.")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts).difference(PARTS):
        parser.error(f"unknown part {min(unknown)}")
    for part in arguments.parts or PARTS:
        rows, usual = PARTS[part]
        studies = arguments.studies or usual
        given = [arguments.data] if rows is check_rows else []
        found = pd.DataFrame.from_dict(dict(rows(studies, *given)), orient="index")
        print(f"{part}, {studies} studies a row\n{found.round(2).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
