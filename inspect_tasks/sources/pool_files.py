"""Turn another project's results into the file of a named pool."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from inspect_tasks.kit.catalog import load_evaluation
from inspect_tasks.kit.selection import select
from log_analysis import Tables
from log_analysis.pools import tables_of_trials, write_pool
from protocol.files import cache_folder
from protocol.fingerprint import fingerprint
from protocol.methods import Method


def pool_file(
    name: str, rows: pd.DataFrame, note: str, to: Path | None, method: Method | None = None
) -> Path:
    """The rows are those of `tables_of_trials`. A file in the cache is named by what it holds."""
    state = fingerprint(int(pd.util.hash_pandas_object(rows).sum()), note)
    file = f"{name}.zip" if to else f"{name}-{state[:8]}.zip"
    path = (to or cache_folder()).expanduser().absolute() / file
    if to or not path.exists():
        write_pool(tables_of_trials(rows, method, note), path)
    return path


def evaluation_items(name: str) -> pd.DataFrame:
    """A row for each item of one of our evaluations, with what its measurement would record."""
    evaluation = load_evaluation(name, select())
    return pd.DataFrame(
        {
            "evaluation": name,
            "high_is": evaluation.high_is,
            "condition": condition.key,
            **condition.placement._asdict(),
            "data": condition.data,
            "item": item.id,
            "prompt": item.details["prompt"],
        }
        for condition in evaluation.conditions
        for item in condition.items
    )


def holds_most(tables: Tables, evaluation: str, models: Collection[str]) -> bool:
    """Whether most of these models are measured on it. A subject's relatives may be left out."""
    rows = tables.measurements
    held = set(rows.loc[rows["evaluation"] == evaluation, "model"])
    return 2 * len(held.intersection(models)) > len(models)
