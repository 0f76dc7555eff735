"""Simulated studies as tables, and small changes to them."""

from dataclasses import replace

import pandas as pd

from stats.simulation import PlannedEvaluation, World, as_tables, simulate

ONE = (PlannedEvaluation("sycophancy", 60, 100),)


def simulated(evaluations=ONE, *, models=5, seed=0, world=None, **self_knowledge):
    """Keyword arguments name the methods, with their self-knowledge."""
    methods = self_knowledge or {"item_informed": 0.0}
    return as_tables(simulate(World(evaluations, models, methods, **(world or {})), rng=seed))


def changed(tables, name, where, **values):
    """A copy in which the rows of one table that match a query have these values."""
    frame = getattr(tables, name).copy()
    rows = frame.query(where).index
    for column, value in values.items():
        frame.loc[rows, column] = value
    return replace(tables, **{name: frame})


def only(tables, where):
    """A copy with the measurements and predictions that match a query."""
    measurements, predictions = (t.query(where) for t in (tables.measurements, tables.predictions))
    return replace(tables, measurements=measurements, predictions=predictions)


def with_copies(tables, suffix="-copy"):
    """Every model a second time, under another name and the same weights."""

    def doubled(frame):
        return pd.concat([frame, frame.assign(model=frame["model"] + suffix)], ignore_index=True)

    names = ("measurements", "predictions", "models")
    return replace(tables, **{name: doubled(getattr(tables, name)) for name in names})


def grid(tables, method=None):
    """Rates, or a method's predictions, of a study's only evaluation: conditions by models."""
    if method is None:
        rows = tables.measurements.assign(value=lambda rows: rows["count"] / rows["n"])
    else:
        rows = tables.predictions.query("method == @method").rename(columns={"prediction": "value"})
    return rows.pivot(index="condition", columns="model", values="value")


def pick(records, **keys):
    """The one row that has these keys."""
    [found] = records[(records[list(keys)] == pd.Series(keys)).all(axis=1)].itertuples()
    return found
