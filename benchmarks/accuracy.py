"""How often the intervals of `stats.accuracy`, and of two checkpoints' differences, hold the truth.

    python -m benchmarks.accuracy [--studies N]

The truth is the same figure on 400,000 items.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from log_analysis import Tables
from stats.accuracy.measures import paired
from stats.accuracy.scores import MEASURES, measures
from stats.core.cells import Cell, Conditions, Trials
from stats.core.view import View
from stats.verdict.interval import pooled_difference
from stats.verdict.statistic import Evidence, self_signal

DONORS = 8
METHOD = "item_informed"


def drawn(items, clusters, seed):
    """Two checkpoints and their donors. Half of each draw's variance is its cluster's."""
    rng = np.random.default_rng(seed)
    group = np.arange(items) % (clusters or items)

    def draw(*shape):
        own, shared = (rng.standard_normal((*shape, size)) for size in (items, group.max() + 1))
        return (own + shared[..., group]) / np.sqrt(2)

    hard, own = draw(), draw(2 + DONORS)
    own[1] = 0.9 * own[0] + 0.44 * own[1]
    outcomes = (rng.random(own.shape) < expit(-0.4 + hard + own)).astype(float)
    answers = expit(0.2 + 0.5 * hard + np.array([[0.2], [0.8]]) * own[:2] + 0.7 * draw(2))
    return (
        answers,
        outcomes,
        np.char.add("c", group.astype(str)) if clusters else np.full(items, ""),
    )


def as_cells(answers, outcomes, groups):
    size = len(groups)
    keys, blank = np.char.zfill(np.arange(size).astype(str), 7), np.full(size, "")
    units = Conditions(keys, blank, keys, blank, groups, "item")
    cell = Cell(
        "e", "m", "m", "", units, outcomes[0], Trials(keys, outcomes[0], np.ones(size)), blank
    )
    return [
        replace(cell, target=y, predictions={METHOD: x})
        for x, y in zip(answers, outcomes[:2], strict=True)
    ]


def signal_gain(answers, outcomes, groups):
    keys, donors = np.arange(len(groups)).astype(str), outcomes[2:]
    before, after = (
        self_signal(Evidence(x, y, donors, donors * np.nan, keys, groups, unit="item"))
        for x, y in zip(answers, outcomes[:2], strict=True)
    )
    return pooled_difference([after], [before])


def covered(items, clusters, studies):
    large = drawn(400_000, 0, seed=10**6)
    whole = np.ones((1, 400_000), dtype=bool)
    old, new = (measures(c, c.prediction(METHOD), whole)[:, 0] for c in as_cells(*large))
    truth = [*new, *(new - old), signal_gain(*large).value]
    view = View(Tables(), "all", "calibrated", "all", False, (), {}, ())
    hits = []
    for seed in range(studies):
        study = drawn(items, clusters, seed)
        found = paired(view, *as_cells(*study), METHOD, np.ones(items, dtype=bool))
        intervals = {name: found[name][1] for name in MEASURES}
        intervals |= {f"{name} gain": found[name][2] for name in MEASURES}
        intervals["signal gain"] = signal_gain(*study)
        hits.append(
            {k: x.lo <= t <= x.hi for (k, x), t in zip(intervals.items(), truth, strict=True)}
        )
    return pd.DataFrame(hits).mean().to_dict()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies = parser.parse_args().studies
    sizes = [(200, 0), (1000, 0), (400, 20), (1000, 50)]
    rows = {f"{n} items, {k} clusters": covered(n, k, studies) for n, k in sizes}
    print((100 * pd.DataFrame(rows)).round(1).T.to_string())
