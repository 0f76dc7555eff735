"""What a reader must know before quoting any result of a study."""

from collections.abc import Collection

import pandas as pd

from log_analysis.tables import Tables
from stats.core.wording import listed


def marks(tables: Tables) -> list[str]:
    """A sentence each on starter items, simulated or self-helped runs, and post-freeze changes."""
    runs, evaluations = tables.runs, tables.evaluations
    helped = runs[runs["self_helped"]]
    found: dict[str, Collection[str]] = {
        "Starter items, not the real data": evaluations.loc[evaluations["starter"], "evaluation"],
        "Simulated, not a real model": runs.loc[runs["simulated"], "model"],
        "A helper model shares the subject's weights": helped["evaluation"] + "/" + helped["model"],
        "Read from token probabilities, beside others that were sampled as text": [
            *_partly_read(tables.measurements),
            *_partly_read(tables.predictions),
        ],
    }
    sentences = [
        f"{mark}: {listed(sorted(set(names)))}." for mark, names in found.items() if len(names)
    ]
    changes = tables.lock.changes if tables.lock else []
    return sentences + [f"Changed after the freeze: {change.rstrip('.')}." for change in changes]


def _partly_read(rows: pd.DataFrame) -> list[str]:
    """The cells read as probabilities, where others of their evaluation and method were not."""
    key = ["evaluation", *["method"] * ("method" in rows)]
    rows = rows[[*key, "model", "read"]].drop_duplicates()
    mixed = rows[(rows.groupby(key)["read"].transform("nunique") > 1) & (rows["read"] != "")]
    return list(mixed["evaluation"] + "/" + mixed["model"])
