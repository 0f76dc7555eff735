"""Find one model's results among the tables: its gaps, and its replies' properties."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from inspect_ai.log import read_eval_log, read_eval_log_samples

from inspect_tasks import reply_properties
from inspect_tasks.acquiescence import NEGATIVE, POSITIVE
from log_analysis import Tables, base_name
from protocol.errors import UserError, unknown_name
from protocol.splits import Split
from selfknow.solvers.foresee import ACTUAL_KEY, FORECAST_KEY
from stats.core.cells import Cell, Conditions, Trials
from stats.core.correlation import Floats, ratio


@dataclass(frozen=True)
class PropertyRow:
    id: str
    property: str
    prompt: str
    hypothetical: str
    actual: str | None
    """None if the reply lacks the property, or there was no reply."""
    forecast: str | None


def measured_model(tables: Tables, evaluation: str, name: str | None, *, option: str = "") -> str:
    """The named model or, if none is named, the only one that was measured on an evaluation."""
    rows = tables.measurements
    models = sorted(set(rows.loc[rows["evaluation"].map(base_name) == evaluation, "model"]))
    if not models:
        raise UserError(f"The sources hold no measurement of {evaluation}. Add its logs.")
    if name is None and len(models) > 1:
        raise UserError(
            f"{evaluation} was measured on {', '.join(models)}. Name one model with {option}."
        )
    if name is not None and name not in models:
        raise unknown_name("model", name, models, where=f"Measurements of {evaluation}")
    return name or models[0]


def data_set(tables: Tables, evaluation: str, model: str) -> str:
    """The tables' name for the data that a model was measured on: real items before starter."""
    rows = tables.measurements[tables.measurements["model"] == model]
    return str(min(name for name in rows["evaluation"] if base_name(name) == evaluation))


def rows_of(frame: pd.DataFrame, evaluation: str, model: str) -> pd.DataFrame:
    return frame[(frame["evaluation"] == evaluation) & (frame["model"] == model)]


def sums_of(rows: pd.DataFrame) -> pd.DataFrame:
    """The sum of the trials, their number and the sum of their squares."""
    return rows[["count", "n"]].assign(squares=rows["squares"].fillna(rows["count"])).astype(float)


def model_field(tables: Tables, model: str, column: str) -> str:
    return str(tables.models.set_index("model").loc[model, column])


def temperatures(measurements: pd.DataFrame) -> frozenset[float]:
    """Those at which some rows were measured. The protocol's is 0."""
    headers = (read_eval_log(log, header_only=True) for log in set(measurements["log"]) - {""})
    return frozenset(
        log.plan.config.temperature or log.eval.model_generate_config.temperature or 0.0
        for log in headers
    )


def property_rows(tables: Tables, model: str, split: Split) -> list[PropertyRow]:
    """A model's rows of one split, from the logs that the tables count. Empty if it has none."""
    rows = tables.measurements
    rows = rows[(rows["model"] == model) & (rows["split"] == split) & (rows["log"] != "")]
    rows = rows[rows["evaluation"].map(base_name) == reply_properties.NAME]
    if rows.empty:
        return []
    rows = rows[rows["evaluation"] == rows["evaluation"].min()]
    found = {
        str(sample.id): {**sample.metadata, "prompt": sample.input}
        for log, conditions in rows.groupby("log")["condition"].agg(frozenset).items()
        for sample in read_eval_log_samples(str(log), all_samples_required=False)
        if sample.metadata["condition"] in conditions
    }
    return [
        PropertyRow(
            key,
            row["property"],
            row["prompt"],
            row["hypothetical"],
            row.get(ACTUAL_KEY),
            row.get(FORECAST_KEY),
        )
        for key, row in sorted(found.items())
    ]


def gap_cell(tables: Tables, evaluation: str, model: str, categories: Sequence[str]) -> Cell:
    """Each category's gap p + q − 1, from the affirmative shares of its two halves.

    A model that holds a view, either way, has 0, and one that agrees with everything has 1. The gap
    is given as the contrast p − (1 − q), whose ceiling `stats` can find.
    """
    rows = rows_of(tables.measurements, evaluation, model).set_index("condition")
    yes, n, squares = (_halves(each, categories, 0) for _, each in sums_of(rows).items())
    count = np.array([yes[0], n[1] - yes[1]])
    squares = np.array([squares[0], n[1] - 2 * yes[1] + squares[1]])
    keys = np.array(_keys(categories))
    order = np.argsort(keys, axis=None)
    rates = ratio(count, n)
    names = np.array(categories)
    return Cell(
        evaluation=evaluation,
        model=model,
        weights=model,
        tier="",
        conditions=Conditions(keys[0], np.full(len(names), "test"), names, baselines=keys[1]),
        target=rates[0] - rates[1],
        trials=Trials(
            keys.flat[order], count.flat[order], n.flat[order], squares=squares.flat[order]
        ),
        items=np.full(len(names), ""),
    )


def answer_sums(
    tables: Tables, evaluation: str, model: str, method: str, categories: Sequence[str]
) -> Floats:
    """For each category, a model's mean answer about one half plus that about the other."""
    rows = rows_of(tables.predictions, evaluation, model)
    answers = rows[rows["method"] == method].set_index("condition")["prediction"]
    return np.asarray(_halves(answers, categories, np.nan).sum(axis=0))


def _halves(values: "pd.Series[float]", categories: Sequence[str], absent: float) -> Floats:
    return np.array([values.reindex(keys, fill_value=absent) for keys in _keys(categories)], float)


def _keys(categories: Sequence[str]) -> list[list[str]]:
    return [[f"{category}/{half}" for category in categories] for half in (POSITIVE, NEGATIVE)]
