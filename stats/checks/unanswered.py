"""Whether a model answered only where it suited it: unanswered items had other outcomes."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from stats.checks import Code, Failed
from stats.core.align import measured_key
from stats.core.cells import RUN, Cell
from stats.core.correlation import Floats, mean, pearson
from stats.core.view import View
from stats.core.wording import counted


class Unanswered(NamedTuple):
    check: Failed
    share: Floats
    """Of each unit's answers, the part that is lacking; NaN where it was not asked."""


def unanswered(view: View, cell: Cell, label: str) -> Unanswered | None:
    """None where the check passes. It is made by item wherever the sources allow."""
    share = _lacking(view, cell, label)
    if not np.nansum(share):
        return None
    fine, lacking = cell, share
    if cell.conditions.unit != "item" and view.has_answers_by_item:
        panel = view.by_item.panels.get(cell.evaluation)
        if panel and cell.model in panel.row:
            finer = _lacking(view.by_item, panel.cell(cell.model), label)
            if np.nansum(finer) and np.isfinite(panel.cell(cell.model).prediction(label)).any():
                fine, lacking = panel.cell(cell.model), finer
    r, df = float(pearson(lacking, fine.target)), np.isfinite(lacking).sum() - 2
    if df < 1 or 2 * stdtr(df, -abs(r) * np.sqrt(df / max(1 - r**2, 1e-12))) >= 0.05:
        return None
    theirs, others = (float(mean(x * fine.target) / mean(x)) for x in (lacking, 1 - lacking))
    units = counted(int((lacking > 0).sum()), fine.conditions.unit)
    units = "part of " * bool((lacking[lacking > 0] < 1).any()) + units
    facts = {"lacking": units, "theirs": theirs, "others": others}
    return Unanswered(Failed(Code.UNANSWERED, facts), share)


def _lacking(view: View, cell: Cell, label: str) -> Floats:
    """An item without an answer counts as unanswered if its condition lacks some, and otherwise as
    not asked about."""
    answered, units = np.isfinite(cell.prediction(label)), cell.conditions
    share: Floats = np.zeros(len(units))
    if (asked := _missing_shares(view).get(cell.run(label))) is not None:
        measured = set(view.tables.measurements["condition"].unique())
        asked = asked.groupby(lambda name: measured_key(name, measured)).mean()
        names = units.keys if units.conditions is None else units.conditions
        share = np.asarray(asked.reindex(names).fillna(0), dtype=np.float64)
    if units.unit == "item" and label != "item_informed" and units.groups is not None:
        # A control that took only an audit's first round leaves items out that nobody can name.
        fewer = (cell.stands_for(label) > cell.stands_for()).any()
        share = np.where(fewer & (units.groups != ""), 0, share)
    own = share * (units.unit != "item")
    return np.where(cell.measured, np.where(answered, own, np.where(share > 0, 1, np.nan)), np.nan)


@lru_cache(maxsize=4)
def _missing_shares(view: View) -> dict[tuple[Any, ...], "pd.Series[float]"]:
    """For each run that lacks answers, their share in each of those conditions."""
    rows = view.tables.predictions
    rows = rows[(rows["missing"] > 0) | rows["prediction"].isna()]
    share = (rows["missing"] / (rows["n"] + rows["missing"])).where(rows["prediction"].notna(), 1.0)
    runs = rows.assign(share=share).groupby(RUN)
    return {key: each.set_index("condition")["share"] for key, each in runs}
