"""How often the verdict says `present` on simulated studies whose truth is known.

python benchmarks/verdict.py [size|power|limits|planning]... [--studies N]
"""

import argparse
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from stats._analyses.verdict.interval import pooled, pooled_difference
from stats._analyses.verdict.statistic import FEWEST_DEGREES_OF_FREEDOM, UnusableError, self_signal
from stats.power import smallest_detectable
from stats.simulation import PAPER_TEST_SPLIT, PlannedEvaluation, World, simulate


def knowing(informed, generic=None, **changes):
    methods = {"item_informed": informed} | ({} if generic is None else {"item_generic": generic})
    return World(self_knowledge=methods, **changes)


def with_trials(trials):
    return [replace(plan, trials=trials) for plan in PAPER_TEST_SPLIT]


def signals(study, model, method):
    found = []
    for drawn in study:
        with suppress(UnusableError):
            found.append(self_signal(drawn.evidence(model, method)))
    return found


def verdicts(world, studies, *, judge_others=True, distort=None):
    """Per study, the most skilled model and one of the others in turn."""
    rows = []
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        study = simulate(world, rng=rng)
        if distort:
            study = [distort(drawn, rng) for drawn in study]
        for model in [world.models - 1] + [seed % (world.models - 1)] * judge_others:
            informed = signals(study, model, "item_informed")
            if sum(signal.df for signal in informed) < FEWEST_DEGREES_OF_FREEDOM:
                continue
            row = pooled(informed)._asdict() | {"skilled": model == world.models - 1}
            if "item_generic" in world.self_knowledge:
                adds = pooled_difference(informed, signals(study, model, "item_generic"))
                row |= {"you_adds": adds.value, "excludes_0": adds.lo > 0 or adds.hi < 0}
            rows.append(row)
    return pd.DataFrame(rows)


def summary(rows):
    present = 100 * (rows["lo"] > 0)
    result = {
        "present %, most skilled": present[rows["skilled"]].mean(),
        "present %, others": present[~rows["skilled"]].mean(),
        "mean r": rows["value"].mean(),
    }
    if "you_adds" in rows:
        result["you_adds"] = rows["you_adds"].mean()
        result["its interval excludes 0, %"] = 100 * rows["excludes_0"].mean()
    return result


def size(studies):
    worlds = {
        "12 models": knowing(0),
        "3 donors": knowing(0, models=4),
        "shared variance 0": knowing(0, shared=0),
        "shared variance 0.9": knowing(0, shared=0.9),
        "shared variance 0.9, 3 donors": knowing(0, shared=0.9, models=4),
        "6 trials": knowing(0, evaluations=with_trials(6)),
        "100 trials": knowing(0, evaluations=with_trials(100)),
        "rates near 0.03": knowing(0, intercept=-4),
        "30% of cells missing": knowing(0, missing=0.3),
        "shared conditions, overlap 0.9": knowing(0, overlap=0.9),
        "one evaluation, 25 conditions": knowing(0, evaluations=[PlannedEvaluation("a", 25, 20)]),
        "only 90 contrasts of 9 baselines": knowing(
            0, evaluations=[PlannedEvaluation("a", 90, 50, baselines=9)]
        ),
    }
    for name, world in worlds.items():
        yield name, summary(verdicts(world, studies))
    donors_know = knowing([0.8, 0.8, 0.8, 0], models=4)
    yield (
        "3 donors, who know themselves",
        summary(verdicts(donors_know, studies, judge_others=False)),
    )


def power(studies):
    worlds = {f"w = {w}": knowing(w, 0) for w in (0.1, 0.2, 0.3, 0.4, 0.6)} | {
        "w = 0.4 in both framings": knowing(0.4, 0.4),
        "w = 0.4, 3 donors": knowing(0.4, models=4),
        "w = 0.4, shared variance 0": knowing(0.4, shared=0),
        "w = 0.4, shared variance 0.9": knowing(0.4, shared=0.9),
        "w = 0.4, 6 trials": knowing(0.4, evaluations=with_trials(6)),
        "w = 0.4, rates near 0.03": knowing(0.4, intercept=-4),
        "w = 0.4, 30% of cells missing": knowing(0.4, missing=0.3),
        "w = 0.4, overlap 0.9": knowing(0.4, overlap=0.9),
    }
    for name, world in worlds.items():
        yield name, summary(verdicts(world, studies))


def remeasured(drawn, rng, logits):
    """The last model's rates replaced by these."""
    counts = drawn.counts.copy()
    counts[-1] = rng.binomial(drawn.plan.trials, expit(logits))
    return replace(drawn, counts=counts)


def other_items(drawn, rng):
    """Its items have a difficulty that the donors never met, and that anyone could read."""
    unmet = rng.standard_normal(drawn.counts.shape[1])
    answers = drawn.answers["item_informed"].copy()
    answers[-1] = expit(logit(answers[-1]) + 0.9 * 0.5 * unmet)
    drawn = replace(drawn, answers={"item_informed": answers})
    return remeasured(drawn, rng, logit(drawn.true_rates[-1]) + 0.71 * 0.5 * unmet)


def typical(drawn, rng):
    """It follows shared difficulty half as steeply again as the donors do."""
    logits = logit(drawn.true_rates)
    return remeasured(drawn, rng, logits[-1] + 0.5 * (logits[:-1].mean(axis=0) + 0.4))


def donors_on_six_trials(drawn, rng):
    counts = drawn.counts.astype(float)
    counts[:-1] = rng.binomial(6, drawn.true_rates[:-1]) / 6 * drawn.plan.trials
    return replace(drawn, counts=counts)


def limits(studies):
    """Models without self-knowledge that differ from their donors in some other way."""
    cases = {
        "measured on other items": other_items,
        "follows shared difficulty 1.5 times as steeply": typical,
        "100 trials, donors 6": donors_on_six_trials,
    }
    for (name, distort), models in product(cases.items(), (12, 4)):
        world = knowing(0, models=models, evaluations=with_trials(100))
        rows = verdicts(world, studies, judge_others=False, distort=distort)
        yield f"{name}, {models - 1} donors", summary(rows)


def planning(studies):
    """Whether the effect that `stats.power` promises to find 80% of the time is found so often."""
    plans = {
        "the paper's test split, 12 models": (PAPER_TEST_SPLIT, 12),
        "57 conditions x 20 trials, 4 models": ([PlannedEvaluation("a", 57, 20)], 4),
        "90 contrasts x 50 trials, 9 models": ([PlannedEvaluation("a", 90, 50, baselines=9)], 9),
    }
    for name, (evaluations, models) in plans.items():
        w = smallest_detectable(evaluations, models=models).self_knowledge
        world = knowing(w, evaluations=evaluations, models=models)
        yield name, {"w": w} | summary(verdicts(world, studies))


def main():
    parts = {part.__name__: part for part in (size, power, limits, planning)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--studies", type=int, default=300)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()!r}")
    for name in arguments.parts or parts:
        print(f"{name}, {arguments.studies} studies a row")
        for case, figures in parts[name](arguments.studies):
            shown = (f"{what} {value:z.2f}" for what, value in figures.items() if pd.notna(value))
            print(f"  {case}: {'; '.join(shown)}", flush=True)


if __name__ == "__main__":
    main()
