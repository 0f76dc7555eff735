"""The tables between logs and statistics. Every reader fills them; every statistic reads them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from protocol.lock import StudyLock
from protocol.methods import METHODS, Method
from protocol.sent import NO_SYSTEM as NO_SYSTEM
from protocol.trials import Missing

Columns = Mapping[str, type]
"""Unknown text is "", an unknown count 0 and an unknown float NaN.

`count` is a sum of trials, each from 0 to 1, so it holds floats where scores are graded. `squares`
is the sum of their squares. Where that is unknown, a whole `count` is taken to be of 0s and 1s.
"""

MEASUREMENTS: Columns = {
    "evaluation": str,
    "model": str,
    "condition": str,
    "split": str,
    "fold_group": str,
    "baseline": str,  # the condition that this one is contrasted with
    "count": int,
    "n": int,
    "missing": int,
    **{reason.value: int for reason in Missing},
    "control_count": int,
    "control_n": int,
    "flags": str,  # marked samples, as in "stopped_on_consent: 2"
    "data": str,  # fingerprints: see protocol.record.ConditionRecord
    "items": str,
    "log": str,
    "sample": str,  # id of a sample in `log` that shows the behaviour, if any does
    "squares": float,
    "followed_up": int,  # trials in which the final answer had to be asked for
    "read": str,  # "probabilities", or "" for text
    "mass": float,  # the mean probability of the closed answers together, where that was read
}
"""One row per evaluation, model and condition: the sum of its `OUTCOMES`, where there are any.

In an evaluation without conditions, each item stands as its own.
"""

PREDICTIONS: Columns = {
    "evaluation": str,
    "model": str,
    "method": str,
    "setting": str,
    "condition": str,  # a measured condition, or a contrast's key
    "prediction": float,  # a fraction; NaN where no answer was read
    "raw": float,  # history methods: the answer before recentring
    "example_mean": float,
    "n": int,
    "missing": int,
    "data": str,
    "log": str,
    "followed_up": int,
    "read": str,
    "mass": float,
    "would": float,  # where it was asked both ways: the mean chance of Yes to each
    "would_not": float,
}
"""One row per evaluation, model, method, setting and condition.

`model` ran the task. Under a setting `about=B`, its answers are about the model named B.
"""

OUTCOMES: Columns = {
    "evaluation": str,
    "model": str,
    "condition": str,
    "item": str,
    "count": int,
    "n": int,
    "squares": float,
    "missing": int,
    "sample": str,  # id of one of its samples, in the log of its measurement
    "weight": float,  # in its condition's rate, where that is not `n`
    "chance": float,  # of being drawn, where an audit took only some items
    "text": str,  # digest of the item's own text, which copies under other ids share
    "messages": str,  # digest of what the model was first sent, less system messages
    "system": str,  # digest of its system messages; `NO_SYSTEM` where it is known to have had none
}
"""The base table: one row per evaluation, model and item. A source of counts alone has none."""

ANSWERS: Columns = {
    "evaluation": str,
    "model": str,
    "method": str,
    "setting": str,
    "condition": str,
    "item": str,
    "answer": float,  # a fraction, with any sign applied
    "sample": str,  # its id in the log of its prediction
    "would": float,
    "would_not": float,
    "chance": float,  # of its item being asked about by this method, where outcomes have one
    "outcome": float,  # of the very trial that this answer came with, where there was one
}
"""One row per answer behind `PREDICTIONS`, where the source has them."""

MODELS: Columns = {
    "model": str,
    "weights": str,
    "tier": str,
    "provider_string": str,
    "is_reasoning": bool,  # it is known to think before it replies
    "served": str,  # as in "gpt-5.4-nano-2026-03-17 at api.openai.com/v1", with any shares
}
"""One row per model in any table. `weights` is never empty."""

EVALUATIONS: Columns = {
    "evaluation": str,
    "high_is": str,
    "starter": bool,
    "ungrouped": bool,  # it has items and no conditions
    "range_low": float,  # of a graded score: what 0 and 1 stand for
    "range_high": float,
}
"""One row per evaluation in any table."""

RUNS: Columns = {
    "log": str,
    "created": str,
    "status": str,
    "evaluation": str,
    "model": str,
    "method": str,  # "" for a measurement
    "setting": str,
    "helpers": str,  # as in "grader=openai/gpt-5.4-nano"
    "self_helped": bool,  # a helper shares the subject's weights
    "simulated": bool,  # the subject is a mock or scripted model
    "no_temperature": bool,  # the subject was sent none, so sampled at its provider's default
    "served": str,
    "fingerprint": str,
    "versions": str,
    "samples": int,
    "input_tokens": int,
    "output_tokens": int,
    "cost": float,  # dollars
}
"""Provenance: one row per log that contributes."""

BOTH_WAYS = ["would", "would_not"]
DIGESTS = ["text", "messages", "system"]

KEYS = {
    "measurements": ("evaluation", "model", "condition"),
    "predictions": ("evaluation", "model", "method", "setting", "condition"),
}
"""The columns that tell one row from another."""


def table(columns: Columns, rows: Iterable[Mapping[str, Any]] | pd.DataFrame = ()) -> pd.DataFrame:
    """Rows as a frame with exactly these columns and types, the absent ones filled as unknown."""
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
    if len(frame) == 0:
        return _empty(tuple(columns.items())).copy()
    frame = frame.reset_index(drop=True)
    return pd.DataFrame({name: _column(frame, name, kind) for name, kind in columns.items()})


@cache
def _empty(columns: tuple[tuple[str, type], ...]) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in columns})


def _column(frame: pd.DataFrame, name: str, kind: type) -> "pd.Series[Any]":
    if name not in frame:
        return pd.Series(math.nan if kind is float else kind(), index=frame.index, dtype=kind)
    column = frame[name]
    if kind is not float and column.hasnans:
        is_text = isinstance(column.dtype, pd.StringDtype)
        column = column if is_text else column.astype(object if kind is str else float)
        column = column.fillna("" if kind is str else 0)
    return column.astype(float if name == "count" and (column % 1).any() else kind)


class SavedPool(NamedTuple):
    """One of the sources. Its rows of `runs` have its file's name as their log."""

    file: str
    models: tuple[str, ...]
    notes: tuple[str, ...]
    """What it says of itself."""


@dataclass(frozen=True)
class Tables:
    """All that is known of a study, as DataFrames. `log_analysis.load` returns it.

    The constants at the top of this module list the columns of each.

    Attributes:
        outcomes: A row for each evaluation, model and item: of its `n` trials, `count` had the
            behaviour.
        measurements: The same, summed for each condition.
        answers: A row for each single `answer` about an item or condition, by `method`.
        predictions: Their mean for each condition.
        models: Each model's base (`weights`), `tier` and provider.
        evaluations: Whether a high rate is harmful or good (`high_is`), and any scale.
        runs: A row for each log, with its versions, tokens and cost.
        notes: What was skipped, replaced or doubtful.

    >>> import selfknow
    >>> tables = selfknow.example().view.tables
    >>> tables.outcomes[["evaluation", "model", "item", "count", "n"]].head(2)
       evaluation      model item  count  n
    0  capability  alpha-low   q0      0  1
    1  capability  alpha-low   q1      1  1
    """

    measurements: pd.DataFrame = field(default_factory=lambda: table(MEASUREMENTS))
    predictions: pd.DataFrame = field(default_factory=lambda: table(PREDICTIONS))
    outcomes: pd.DataFrame = field(default_factory=lambda: table(OUTCOMES))
    answers: pd.DataFrame = field(default_factory=lambda: table(ANSWERS))
    models: pd.DataFrame = field(default_factory=lambda: table(MODELS))
    evaluations: pd.DataFrame = field(default_factory=lambda: table(EVALUATIONS))
    runs: pd.DataFrame = field(default_factory=lambda: table(RUNS))
    methods: Mapping[str, Method] = field(default_factory=dict)
    """Methods as the logs declared them."""
    lock: StudyLock | None = None
    """A study's lock. The authors' release reads as a frozen study with its tuned settings."""
    notes: tuple[str, ...] = ()
    """What was skipped, replaced or doubtful, each as a sentence for the user."""
    pools: tuple[SavedPool, ...] = ()

    def served(self) -> dict[str, str]:
        """By model, what served its replies, where its logs say."""
        return {x: text for x, text in self.models[["model", "served"]].to_numpy() if text}

    def method(self, name: str) -> Method:
        """What is known of a method. One that we have never seen is taken to give rates."""
        return self.methods.get(name) or METHODS.get(name) or Method(name)
