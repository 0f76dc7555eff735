"""The forecast on real models, each from a few of its items and the other models' outcomes.

    python -m benchmarks.forecast FOLDER [--draws N]
    python -m benchmarks.forecast --speed

FOLDER holds atlas/, speechmap/ and sycon/.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import real_data
from log_analysis import tables as schema
from stats.core.proportions import wilson
from stats.core.subject import Design
from stats.core.view import prepare
from stats.forecast import forecast
from stats.forecast.rate import whole_rate

MEASURED = {"atlas": 100, "speechmap": 60, "sycon": 60}


def trials(models, measured, draws):
    for model, outcomes in enumerate(models.outcomes):
        has = np.isfinite(outcomes)
        design, truth = Design.of(np.delete(models.outcomes, model, 0)[:, has]), outcomes[has]
        for seed in range(draws):
            seen = np.random.default_rng([seed, model]).permutation(len(truth)) < measured
            known = np.where(seen, truth, np.nan)
            chances = design.held_out(known)
            rate = whole_rate(known, chances, np.ones(len(truth)))
            yield {
                "model": model,
                "forecast": np.mean((chances - truth)[~seen] ** 2),
                "constant": np.mean((truth[seen].mean() - truth[~seen]) ** 2),
                "covers %": 100 * (rate.lo <= truth.mean() <= rate.hi),
                "width": rate.hi - rate.lo,
                "the sample's width": np.ptp(wilson(truth[seen].mean(), measured)),
            }


def summary(models, measured, draws):
    rows = pd.DataFrame(trials(models, measured, draws)).groupby("model").mean()
    ratios = rows["forecast"] / rows["constant"].where(rows["constant"] > 0)
    return {
        "mean Brier over the constant's": rows["forecast"].mean() / rows["constant"].mean(),
        "mean of each model's ratio": ratios.mean(),
        **rows.drop(columns=["forecast", "constant"]).mean(),
    }


def large(items, donors=100, measured=1000):
    rng = np.random.default_rng(0)
    done = rng.random((donors + 1, items)) < rng.random(items)
    names = pd.array([f"m{at}" for at in range(donors + 1)], dtype="str")
    keys = pd.array(np.arange(items).astype(str), dtype="str")
    model, item = np.indices(done.shape).reshape(2, -1)
    kept = (model > 0) | (item < measured)
    rows = pd.DataFrame({"model": names.take(model[kept]), "item": keys.take(item[kept])})
    rows = rows.assign(evaluation="e", condition=rows["item"], count=1 * done.ravel()[kept], n=1)
    return schema.Tables(
        measurements=schema.table(schema.MEASUREMENTS, rows.assign(split="test")),
        outcomes=schema.table(schema.OUTCOMES, rows),
        models=schema.table(schema.MODELS, pd.DataFrame({"model": names, "weights": names})),
        evaluations=schema.table(schema.EVALUATIONS, [{"evaluation": "e", "ungrouped": True}]),
    )


def timed(items):
    """From tables to every item's forecast, with 100 donors."""
    idle = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    tables, start = large(items), time.process_time()
    forecast(prepare(tables, "all", ceilings=False), ["m0"], show="items")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - idle
    return {"items": items, "CPU seconds": time.process_time() - start, "peak MB": peak / 1e3}


def speed():
    """Each size in a process of its own, as a peak never falls."""
    for items in (10_000, 100_000):
        with ProcessPoolExecutor(1) as pool:
            yield pool.submit(timed, items).result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--draws", type=int, default=30)
    parser.add_argument("--speed", action="store_true")
    given = parser.parse_args()
    if given.speed:
        print(pd.DataFrame(speed()).round(1).to_string(index=False))
    if given.folder:
        found = {
            name: summary(getattr(real_data, name)(Path(given.folder, name)), size, given.draws)
            for name, size in MEASURED.items()
        }
        print(pd.DataFrame(found).round(3).to_string())
