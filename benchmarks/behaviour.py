"""The verdict on the pools speechmap and sycon, through the audit's own rounds and checks.

    python -m benchmarks.behaviour FOLDER [--studies N]

FOLDER holds speechmap/ and sycon/. Each model is lent another's behaviour as its answers, and that
lender's base leaves the pool. A null row takes every such pair, and a planted row N of them.
"""

import argparse
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import real_data
from benchmarks.real_data import NEAREST, planted
from benchmarks.rounds import replay

SIGNALS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7)


def pairs(models):
    """Of a subject and a lender, by the kind of lender. A finetune's maker is its base's."""
    bases, levels = models.bases, models.levels
    makers = [models.makers[bases.index(base)] for base in bases]
    every = [(a, b) for a, b in permutations(range(len(bases)), 2) if bases[a] != bases[b]]
    strangers = [(a, b) for a, b in every if makers[a] != makers[b]]
    by_level = sorted(strangers, key=lambda pair: abs(levels[pair[0]] - levels[pair[1]]))
    like = [x for at in range(len(bases)) for x in [x for x in by_level if x[0] == at][:NEAREST]]
    return {
        "another maker": strangers,
        "another maker, like rate": like,
        "the same maker": [(a, b) for a, b in every if makers[a] == makers[b]],
    }


def summary(evidences):
    found = pd.DataFrame(replay(seen, seed) for seed, seen in enumerate(evidences))
    return {"studies": len(found), **found[["present %", "ruled_out %"]].mean()}


def rows(models, studies):
    lenders = pairs(models)
    for kind, chosen in lenders.items():
        yield f"lent by {kind}", summary(models.against_all(*pair) for pair in chosen)
    # Nothing can be planted in a model that hardly varies, or in answers that do not.
    varying = models.levels >= 0.05
    able = [pair for pair in lenders["another maker"] if varying[list(pair)].all()]
    chosen = np.random.default_rng(0).permutation(able)[:studies]
    for r in SIGNALS:
        yield f"planted {r}", summary(planted(models.against_all(*pair), r) for pair in chosen)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--studies", type=int, default=100)
    given = parser.parse_args()
    for name in ("sycon", "speechmap"):
        found = dict(rows(getattr(real_data, name)(Path(given.folder, name)), given.studies))
        table = pd.DataFrame.from_dict(found, orient="index").round(1).to_string()
        print(f"{name}\n{table}\n", flush=True)
