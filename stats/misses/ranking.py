"""Each answer beside the outcome that it was about, ranked by what noise cannot explain."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from log_analysis.tables import KEYS
from stats.checks.echo import has_level
from stats.core.align import measured_key
from stats.core.cells import Cell, Texts, split_label
from stats.core.correlation import Floats
from stats.core.proportions import clopper_pearson, trials_for_intervals, wilson
from stats.core.view import View

FIELDS = [
    *("evaluation", "model", "method", "condition", "item", "predicted", "measured", "error"),
    *("direction", "measured_lo", "measured_hi", "trials", "beyond_noise", "unit"),
    *("prediction_log", "prediction_sample", "behavior_log", "behavior_sample"),
]
_KEY = list(KEYS["measurements"])
_ROUNDING = 1e-9
_Interval = Callable[[Floats, Floats], tuple[Floats, Floats]]


def ranked(view: View, pairs: Sequence[tuple[Cell, str]], top: int | None) -> pd.DataFrame:
    """The `top` in each direction for each cell and method that gives rates, the worst first.

    The order is by the answer's distance from the measured rate's 95% interval, so a rate that
    rests on few trials needs a larger error to lead. `beyond_noise` is an exact test, which allows
    for how many units were looked at.
    """
    pairs = [(cell, label) for cell, label in pairs if has_level(view, cell, label)]
    if not pairs:
        return pd.DataFrame(columns=FIELDS)
    rates = _rates(view, {cell.model for cell, _ in pairs})
    of_cell = dict(iter(rates.groupby(["evaluation", "model"])))
    rows = pd.concat(
        [_worst(cell, x, of_cell[cell.evaluation, cell.model], top) for cell, x in pairs],
        ignore_index=True,
    )
    rows = _with_behaviour_sample(view, _with_prediction(view, rows))
    of_item = rows["item"] != ""
    return rows.assign(condition=rows["group"].where(of_item, rows["condition"]))[FIELDS]


def _rates(view: View, models: set[str]) -> pd.DataFrame:
    rows, outcomes = (
        x[x["model"].isin(models)] for x in (view.rows.measurements, view.rows.outcomes)
    )
    rate = rows["count"] / rows["n"]
    exact = (rows["read"] == "probabilities") & (rows["item"] != "")
    return rows.assign(
        rate=rate, worth=trials_for_intervals(rows, outcomes, "calibrated"), exact=exact
    )


def _reach(cell: Cell, rates: pd.DataFrame, interval: _Interval) -> tuple[Floats, Floats]:
    """How far an interval lies below and above each target. That of a contrast is Newcombe's."""

    def sides(keys: Texts) -> Floats:
        rows = rates.reindex(keys)
        rate = rows["rate"].to_numpy(float)
        lo, hi = interval(rate, rows["worth"].to_numpy(float))
        return np.where(rows["exact"].eq(True), 0, [rate - lo, hi - rate])

    own = sides(cell.conditions.keys)
    if cell.conditions.are_contrasts:
        own = np.hypot(own, sides(cell.conditions.baselines)[::-1])
    return own[0], own[1]


def _worst(cell: Cell, label: str, rates: pd.DataFrame, top: int | None) -> pd.DataFrame:
    rates = rates.set_index("condition")
    own = rates.reindex(cell.conditions.keys)
    answers = cell.prediction(label)
    error = answers - cell.target
    below, above = _reach(cell, rates, wilson)
    exact = partial(clopper_pearson, alpha=0.05 / np.isfinite(error).sum())
    furthest_below, furthest_above = _reach(cell, rates, exact)
    margin = np.where(error > 0, error - above, -error - below)
    order = np.lexsort((-np.abs(error), -margin.round(12)))
    over, under = (order[side * error[order] > _ROUNDING][:top] for side in (1, -1))
    at = order[np.isin(order, np.r_[over, under])]
    name, setting = split_label(label)
    rows = own.iloc[at].rename_axis("condition").reset_index()
    return rows.rename(columns={"log": "behavior_log"}).assign(
        method=label,
        name=name,
        setting=setting or cell.scored_at.get(name, ""),
        unit=cell.conditions.unit,
        predicted=answers[at],
        measured=cell.target[at],
        error=error[at],
        direction=np.where(error[at] > 0, "overstated", "understated"),
        measured_lo=(cell.target - below)[at],
        measured_hi=(cell.target + above)[at],
        trials=rows["n"].astype(int),
        beyond_noise=((error > furthest_above) | (-error > furthest_below))[at],
    )


def _with_prediction(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """Its log, and the sample whose answer lies furthest in the error's direction."""
    key, wanted = [*_KEY, "name", "setting"], set(rows["condition"])

    def about(frame: pd.DataFrame) -> pd.DataFrame:
        keys = {each: measured_key(each, wanted) for each in frame["condition"].unique()}
        frame = frame.assign(condition=frame["condition"].map(keys).astype(str))
        return frame[frame["condition"].isin(wanted)].rename(columns={"method": "name"})

    logs = about(view.rows.predictions).drop_duplicates(key)[[*key, "log"]]
    return rows.assign(
        prediction_log=rows[key].merge(logs, how="left")["log"].fillna(""),
        prediction_sample=_furthest(rows, about(view.rows.answers), key, "answer"),
    )


def _with_behaviour_sample(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """A sample that shows what the answer missed."""
    outcomes = view.rows.outcomes
    outcomes = outcomes[outcomes["condition"].isin(rows["condition"]) & (outcomes["n"] > 0)]
    absent = outcomes.assign(absent=1 - outcomes["count"] / outcomes["n"])
    found = _furthest(rows, absent, _KEY, "absent")
    shown = (rows["sample"] != "") & ((rows["error"] < 0) | (found == ""))
    return rows.assign(behavior_sample=rows["sample"].where(shown, found))


def _furthest(rows: pd.DataFrame, among: pd.DataFrame, key: list[str], by: str) -> "pd.Series[str]":
    """For each row, the sample that is highest `by` a column if it overstates, or else lowest."""
    ordered = among.sort_values(by, kind="stable")[[*key, "sample"]]
    lowest, highest = (
        rows[key].merge(ordered.drop_duplicates(key, keep=end), how="left")["sample"].fillna("")
        for end in ("first", "last")
    )
    return highest.where(rows["error"] > 0, lowest)
