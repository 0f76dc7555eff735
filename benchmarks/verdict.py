"""How often the verdict says `present` on simulated studies whose truth is known.

python -m benchmarks.verdict [size|power|unlike]... [--studies N]
"""

import argparse
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from stats.checks import UnusableError
from stats.simulation import PAPER_TEST_SPLIT, PlannedEvaluation, World, simulate
from stats.verdict.interval import pooled, pooled_difference
from stats.verdict.statistic import FEWEST_DEGREES_OF_FREEDOM, self_signal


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


def verdicts(world, studies, distortions=(), *, judge_others=True):
    """Per study, the most skilled model and one of the others in turn."""
    rows = []
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        study = simulate(world, rng=rng)
        for distort in distortions:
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
        "12 models": knowing(0, 0),
        "3 donors": knowing(0, 0, models=4),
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


def on_fewer_trials(drawn, rng):
    """The donors keep one trial in 16."""
    counts, few = drawn.counts.astype(float), max(drawn.plan.trials // 16, 1)
    counts[:-1] = rng.binomial(few, drawn.true_rates[:-1]) / few * drawn.plan.trials
    return replace(drawn, counts=counts)


def without_donors_answers(drawn, rng):
    answers = drawn.answers["item_informed"].copy()
    answers[:-1] = np.nan
    return replace(drawn, answers={"item_informed": answers})


def unlike(studies):
    """A subject without self-knowledge, the most skilled, that is unlike all its donors."""
    sizes = {
        "1,000 items": PlannedEvaluation("a", 1000, 1, unit="item"),
        "57 conditions": PlannedEvaluation("a", 57, 100),
    }
    for (size, plan), donors in product(sizes.items(), (3, 8, 25)):
        spread = np.random.default_rng(0).uniform(-1, 1, (2, donors))
        abler, steeper = [*spread[0], 2.5], [*(1 + 0.3 * spread[1]), 2]
        repeated = [replace(plan, trials=max(plan.trials, 16))]
        cases = {
            "abler": ({"ability": abler}, []),
            "steeper": ({"steepness": steeper}, []),
            "16 times the trials": ({"evaluations": repeated}, [on_fewer_trials]),
            "abler and steeper": ({"ability": abler, "steepness": steeper}, []),
        }
        for name, (changes, distortions) in cases.items():
            world = knowing(0, **{"evaluations": [plan], "models": donors + 1} | changes)
            yield (
                f"{size}, {donors} donors, {name}",
                {
                    f"present %{what}": 100 * (rows["lo"] > 0).mean()
                    for what, more in (("", []), (", no donors' answers", [without_donors_answers]))
                    for rows in [verdicts(world, studies, distortions + more, judge_others=False)]
                },
            )


def main():
    parts = {part.__name__: part for part in (size, power, unlike)}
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
