"""Studies by item whose truth is known, as the five-column table."""

import numpy as np
import pandas as pd

import log_analysis
from stats.core.view import prepare
from stats.simulation import PlannedEvaluation, World, simulate

SUBJECT = "m0"


def item_rows(items=600, models=6, knowing=2.0, *, conditions=0, seed=0):
    """Only the first model answers. `knowing` is the weight of its own tendency in its answers."""
    plan = PlannedEvaluation("e", items, 1, unit="item")
    world = World([plan], models, {"asked": knowing}, skill=(0.7, 0.7))
    [drawn] = simulate(world, rng=seed)
    answers = drawn.answers["asked"].round(4)
    answers[1:] = np.nan
    rows = pd.DataFrame(
        {
            "evaluation": "e",
            "model": np.repeat([f"m{at}" for at in range(models)], items),
            "item": np.tile([f"i{at:04}" for at in range(items)], models),
            "outcome": drawn.counts.ravel(),
            "prediction": answers.ravel(),
        }
    )
    if conditions:
        rows["condition"] = np.tile([f"c{at % conditions}" for at in range(items)], models)
    return rows


def saved(rows, folder, name="items.csv"):
    folder.mkdir(parents=True, exist_ok=True)
    rows.to_csv(folder / name, index=False)
    return folder / name


def viewed(rows, folder, **options):
    return prepare(log_analysis.load([saved(rows, folder)]), **options)
