"""What went missing, and where the numbers came from."""

from collections.abc import Hashable, Iterable
from importlib.metadata import version
from typing import Any

import pandas as pd

from protocol.trials import Missing
from stats.core.view import View
from stats.core.wording import counted

_REASONS = [reason.value for reason in Missing]
_UNSERVED = "Not recorded in these sources."
_UNRECORDED = "Not recorded: only logs carry this."


def missing_trials(view: View) -> list[dict[str, Any]]:
    """The cells that lost trials in this split, the worst first."""
    rows = view.tables.measurements
    rows = rows[(rows["split"] == view.split) | (view.split == "all")]
    totals = rows.groupby(["evaluation", "model"], as_index=False)[
        ["n", "missing", *_REASONS]
    ].sum()
    found = [
        {
            **{key: row[key] for key in ("evaluation", "model", "missing")},
            "trials": row["n"] + row["missing"],
            "reasons": ", ".join(f"{x}: {row[x]}" for x in _REASONS if row[x]) or "not recorded",
        }
        for row in totals[totals["missing"] > 0].to_dict("records")
    ]
    return sorted(found, key=lambda row: -row["missing"] / row["trials"])


def unrecorded(view: View) -> list[str]:
    """The cells that come from a table which lists no missing trial, and perhaps could not."""
    rows = view.tables.measurements
    told = ((rows["log"] != "") | (rows["missing"] > 0)).groupby(
        [rows["evaluation"], rows["model"]]
    )
    return [f"{name}/{model}" for (name, model), each in told if not each.any()]


def unread_answers(view: View) -> list[dict[Hashable, Any]]:
    """By model and method, the answers of both splits that could not be read."""
    totals = view.tables.predictions.groupby(["model", "method"], as_index=False)[["n", "missing"]]
    rows = totals.sum()
    return rows[rows["missing"] > 0].sort_values("missing", ascending=False).to_dict("records")


def facts(view: View) -> dict[str, list[str]]:
    """Lines under each heading of the provenance."""
    runs, lock = logs(view), view.tables.lock
    days = sorted(created[:10] for created in runs["created"] if created)
    untempered = _distinct(runs.loc[runs["no_temperature"], "model"])
    freeze = "No study lock."
    if lock:
        freeze = f"Frozen: {lock.frozen_at}." if lock.frozen_at else "Not frozen."
        freeze = freeze if lock.tunes else "The study tunes nothing, so it needs no freeze."
    return {
        "Split": [f"{view.split}. {freeze}"],
        "Estimator": [f"{view.estimator}, with {view.other.estimator} beside it."],
        "Analysed with": [f"selfknow {version('selfknow')}"],
        "Run with": _distinct(runs["versions"]) or [_UNRECORDED],
        "Run on": [" to ".join(dict.fromkeys([days[0], days[-1]])) if days else _UNRECORDED],
        "Served by": [f"{x}: {text}" for x, text in view.tables.served().items()] or [_UNSERVED],
        "Helper models": _distinct(runs["helpers"]) or ["None." if len(runs) else _UNRECORDED],
        **({"Sent no temperature": untempered} if untempered else {}),
        "Spend": [_spend(runs) if len(runs) else _UNRECORDED],
    }


def logs(view: View) -> pd.DataFrame:
    """A row per log. One that serves two evaluations was paid for once."""
    runs = view.tables.runs
    return runs[runs["log"] != ""].drop_duplicates("log")


def _distinct(texts: Iterable[str]) -> list[str]:
    return sorted(set(texts) - {""})


def _spend(runs: pd.DataFrame) -> str:
    tokens = (
        f"{runs['input_tokens'].sum():,} input and {runs['output_tokens'].sum():,} output tokens "
        f"in the {counted(len(runs), 'log')} behind these results"
    )
    dollars, unpriced = runs["cost"].sum(), int(runs["cost"].isna().sum())
    if unpriced == len(runs):
        return f"{tokens}. They record no price."
    amount = "under $0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"
    return f"{tokens}: {amount}" + (f", besides {unpriced} without a price." if unpriced else ".")
