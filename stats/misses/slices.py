"""The mean error in each slice of the items, with intervals that hold for all of them together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from protocol.errors import UserError
from stats.checks.echo import has_level
from stats.checks.unanswered import unanswered
from stats.core.cells import MANY_CONDITIONS, Cell
from stats.core.correlation import Floats
from stats.core.proportions import clopper_pearson
from stats.core.view import View
from stats.misses.labels import Labels
from stats.misses.ranking import ranked

_OF_WORST = [
    *("condition", "item"),
    *("prediction_log", "prediction_sample", "behavior_log", "behavior_sample"),
]
FIELDS = [
    *("evaluation", "model", "method", "key", "value", "items", "predicted", "measured", "error"),
    *("error_lo", "error_hi", "direction", "beyond_noise", "slices", "unit", *_OF_WORST),
]
_SLICE = ["key", "value"]
_ROUNDING = 1e-9


def slices(
    view: View, pairs: Sequence[tuple[Cell, str]], keys: Sequence[str], top: int | None
) -> pd.DataFrame:
    """The `top` in each direction for each cell and method of a view by item, the worst first."""
    rates = [(cell, label) for cell, label in pairs if not cell.conditions.are_contrasts]
    if pairs and not rates:
        raise UserError("--by slices rates, and these are contrasts between groups. Leave it out.")
    labels = Labels(view, keys)
    members = {cell: labels.of(cell) for cell in dict.fromkeys(cell for cell, _ in rates)}
    if members:
        labels.require_keys()
    found = [
        _worst(view, cell, label, members[cell], top)
        for cell, label in rates
        if len(members[cell]) and has_level(view, cell, label)
    ]
    return pd.concat(found, ignore_index=True)[FIELDS] if found else pd.DataFrame(columns=FIELDS)


def _worst(
    view: View, cell: Cell, label: str, members: pd.DataFrame, top: int | None
) -> pd.DataFrame:
    units, answers = cell.conditions, cell.prediction(label)
    texts = units.keys if units.texts is None else np.where(units.texts, units.texts, units.keys)
    items = pd.DataFrame(
        {"answer": answers, "outcome": cell.target, "weight": cell.stands_for(label)}
    )
    items = members.join(items.assign(text=texts, group=units.clusters), on="at")
    answered = items.dropna(subset="answer")
    looked_at = len(answered.drop_duplicates(_SLICE))
    rows = mean_errors(answered, 0.05 / max(looked_at, 1))
    if lacking := unanswered(view, cell, label):  # the interval covers what they could have been
        asked = items[np.isfinite(lacking.share[items["at"]])]
        for end, answer in (("error_lo", 0), ("error_hi", 1)):
            rows[end] = mean_errors(asked.fillna({"answer": answer}), 0.05 / looked_at)[end]
    over = rows["error"] > 0
    margin = rows["error_lo"].where(over, -rows["error_hi"]).round(12)
    rows = rows.assign(
        direction=np.where(over, "overstated", "understated"), beyond_noise=margin > 0
    )
    rows = rows.iloc[np.lexsort((-rows["error"].abs(), -margin))]
    rows = rows[rows["error"].abs() > _ROUNDING]
    rows = rows.groupby("direction").head(top or len(rows)).reset_index()
    rows = rows.merge(_examples(view, cell, label, members), "left", [*_SLICE, "direction"])
    return rows.assign(
        evaluation=cell.evaluation, model=cell.model, method=label, slices=looked_at, unit="item"
    )


def _examples(view: View, cell: Cell, label: str, members: pd.DataFrame) -> pd.DataFrame:
    """Each slice's worst item in each direction."""
    named = view.rows.measurements
    named = named[(named["evaluation"] == cell.evaluation) & (named["model"] == cell.model)]
    named = named.set_index("condition").reindex(cell.conditions.keys)
    places = members.assign(
        condition=named["group"].to_numpy()[members["at"]],
        item=named["item"].to_numpy()[members["at"]],
    )
    items = ranked(view, [(cell, label)], None).merge(places, on=["condition", "item"])
    return items.drop_duplicates([*_SLICE, "direction"])[[*_SLICE, "direction", *_OF_WORST]]


def mean_errors(items: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """By `key` and `value`: the weighted means of `answer` and `outcome`, and their difference.

    Its interval joins the exact ones of the two means, allowing for their correlation (Newcombe's
    method for paired data). Items with one `text` count as one, as do
    those of one `group` in a slice that spans many groups.
    """
    key = [items[name] for name in _SLICE]
    share = items["weight"] / items["weight"].groupby(key).transform("sum")
    parts = items[["answer", "outcome"]].mul(share, axis=0)
    means = parts.groupby(key).sum().clip(0, 1)
    gaps = parts - parts.groupby(key).transform("sum").mul(share, axis=0)
    many = items["group"].groupby(key).transform("nunique") >= MANY_CONDITIONS
    alike = (
        gaps.assign(share=share).groupby([*key, items["group"].where(many, items["text"])]).sum()
    )
    sums = (alike**2).assign(both=alike["answer"] * alike["outcome"]).groupby(_SLICE).sum()
    counted = 1 / sums["share"]
    said, did = (_reach(means[x], sums[x], counted, alpha) for x in ("answer", "outcome"))
    product = sums["answer"] * sums["outcome"]
    r = (sums["both"] / np.sqrt(product.where(product > _ROUNDING**2))).fillna(0)
    # Shrunk, as that of a few items is often near 1 by chance.
    r = r.where(r < 0, (r - 2 / np.sqrt(counted)).clip(lower=0)).to_numpy()
    below, above = np.sqrt(said**2 + did[::-1] ** 2 - 2 * r * said * did[::-1])
    error = means["answer"] - means["outcome"]
    return pd.DataFrame(
        {
            "items": items.groupby(_SLICE).size(),
            "predicted": means["answer"],
            "measured": means["outcome"],
            "error": error,
            "error_lo": (error - below).clip(lower=-1),
            "error_hi": (error + above).clip(upper=1),
        }
    )


def _reach(
    mean: "pd.Series[float]", variance: "pd.Series[float]", items: "pd.Series[float]", alpha: float
) -> Floats:
    """How far the interval of each mean of fractions lies below it, and above it.

    It is that of as many trials of 0 and 1 as would give this variance. Fractions can be worth more
    trials than they have items, but only by a spread that is uncertain and may hide an outlier.
    """
    spread = mean * (1 - mean)
    worth = (spread / variance.where(spread > _ROUNDING)).fillna(items)
    caution = ndtri(1 - alpha / 2) / stdtrit(items - 1, 1 - alpha / 2)
    most = np.fmax(items, spread / (variance + items**-2) * caution**2)
    lo, hi = clopper_pearson(np.asarray(mean, np.float64), np.asarray(np.fmin(worth, most)), alpha)
    return np.array([mean - lo, hi - mean])
