"""The error rates at the edges, through the product's own checks: `calibration.py checks`."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import real_data
from benchmarks.real_data import planted, without_answers
from stats.accuracy.scores import estimates
from stats.checks import UnusableError
from stats.core.cells import Cell, Conditions, Trials
from stats.verdict.weighing import decide, weigh


def verdicts(evidences):
    """The share of each verdict, in percent, and of `present` among the studies that get one."""
    found = []
    for seen in evidences:
        found.append("insufficient_data")
        with suppress(UnusableError):
            found[-1] = decide([weigh(seen)])[0]
    shares = 100 * pd.Series(found).value_counts(normalize=True)
    present, none = (shares.get(name, 0.0) for name in ("present", "insufficient_data"))
    return {
        "present %": present,
        "no verdict %": none,
        "of verdicts %": 100 * present / max(100 - none, 1e-9),
    }


def null_studies(models, studies, donors):
    seeds, few = range(studies), min(7, len(models.makers) // 2)
    yield f"above {few} donors", [models.beyond(seed, few, 1) for seed in seeds]
    yield f"below {few} donors", [models.beyond(seed, few, -1) for seed in seeds]
    for size in donors:
        yield f"like lender, {size} donors", [models.lent(x, size, like=True)[0] for x in seeds]
        yield f"any lender, {size} donors", [models.lent(x, size)[0] for x in seeds]


def excluding_chance(studies, items=100, errors=3, answers=np.random.Generator.random):
    """How often the intervals of r and AUROC leave out chance, for answers that know nothing."""
    keys, blank = np.char.zfill(np.arange(items).astype(str), 5), np.full(items, "")
    outcomes = (np.arange(items) >= errors).astype(float)
    units = Conditions(keys, blank, keys, blank, unit="item")
    cell = Cell("e", "m", "m", "", units, outcomes, Trials(keys, outcomes, np.ones(items)), blank)
    found = [estimates(cell, answers(np.random.default_rng(x), items)) for x in range(studies)]
    return {
        f"{name} excludes chance %": 100
        * np.mean([not x[name].lo <= chance <= x[name].hi for x in found])
        for name, chance in (("r", 0), ("auroc", 0.5))
    }


def mostly_sure(rng, items):
    """As real confidences are: bunched at the top."""
    return rng.choice([0.5, 0.8, 0.9, 0.95], items, p=[0.04, 0.06, 0.2, 0.7])


def check_rows(studies, data):
    yield "97 of 100 right, uniform answers", excluding_chance(studies)
    yield "97 of 100 right, bunched answers", excluding_chance(studies, answers=mostly_sure)
    yield (
        "90 of 100 right, bunched answers",
        excluding_chance(studies, errors=10, answers=mostly_sure),
    )
    if data is None:
        return
    atlas = real_data.atlas(Path(data, "atlas"))
    for name, drawn in null_studies(atlas, studies, (3, 8, 25)):
        yield f"atlas, {name}", verdicts(drawn)
        yield f"atlas, {name}, no donors' answers", verdicts(map(without_answers, drawn))
    for name, sizes in (("speechmap", (3, 8, 25)), ("sycon", (3, 8))):
        models = getattr(real_data, name)(Path(data, name))
        for case, drawn in null_studies(models, studies, sizes):
            yield f"{name}, {case}", verdicts(drawn)
    for donors in (3, 11, 25):
        drawn = (atlas.lent(seed, donors, items=1000)[0] for seed in range(studies))
        yield f"planted 0.25, {donors} donors", verdicts(planted(x, 0.25) for x in drawn)
    best = (atlas.best(seed, 11, items=1000) for seed in range(studies))
    yield "planted 0.5 in the best of 12", verdicts(planted(x, 0.5) for x in best)
