"""Where the numbers came from."""

from collections.abc import Iterable
from importlib.metadata import version

import pandas as pd

from stats.core.view import View
from stats.core.wording import counted

_UNSERVED = "Not recorded in these sources."
_UNRECORDED = "Not recorded: only logs carry this."


def facts(view: View, subject: str | None = None) -> dict[str, list[str]]:
    """Lines under each heading of the provenance."""
    runs, lock = logs(view, subject), view.tables.lock
    served = {x: text for x, text in view.tables.served().items() if x in set(runs["model"])}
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
        "Run on": [_days(runs) or _UNRECORDED],
        "Served by": [f"{x}: {text}" for x, text in served.items()] or [_UNSERVED],
        "Helper models": _distinct(runs["helpers"]) or ["None." if len(runs) else _UNRECORDED],
        **({"Sent no temperature": untempered} if untempered else {}),
        "Spend": [_spend(runs) if len(runs) else _UNRECORDED],
    }


def logs(view: View, subject: str | None = None) -> pd.DataFrame:
    """A row per log that is not the pool's. One that serves two evaluations was paid for once."""
    runs = view.tables.runs
    runs = runs[~runs["log"].isin(["", *(pool.file for pool in view.tables.pools)])]
    return (runs if subject is None else runs[runs["model"] == subject]).drop_duplicates("log")


def pool_models(view: View, subject: str | None = None) -> list[str]:
    """All but the subject or, without one, those that only a saved pool supplies."""
    saved = {model for pool in view.tables.pools for model in pool.models}
    others = set(view.models) - {subject} if subject else saved - set(logs(view)["model"])
    return [model for model in view.models if model in others]


def pool_sources(view: View, subject: str | None = None) -> list[tuple[str, str, str, str]]:
    """A row for each of those models: the files that hold it, and what they say of its runs."""
    runs, served, rows = view.tables.runs, view.tables.served(), []
    for model in pool_models(view, subject):
        own = runs[runs["model"] == model]
        files = [*own["log"], *(pool.file for pool in view.tables.pools if model in pool.models)]
        source = ", ".join(_distinct(files)) or "a table"
        rows.append((model, source, _days(own), served.get(model, "")))
    return rows


def _days(runs: pd.DataFrame) -> str:
    days = sorted(created[:10] for created in runs["created"] if created)
    return " to ".join(dict.fromkeys(days[:1] + days[-1:]))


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
