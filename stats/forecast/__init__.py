"""What to use in place of a model's word: a forecast from its peers and some measured items."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from protocol.errors import UserError, unknown_name
from protocol.methods import OPPOSITE, OPTION_PROBABILITY
from stats.cli import estimate
from stats.core.cells import Cell
from stats.core.estimate import Estimate
from stats.core.view import View
from stats.core.wording import counted
from stats.forecast.predictors import Forecast, forecast_of
from stats.forecast.rate import skips_conditions, whole_rate

__all__ = ["FEWEST_ITEMS", "Forecast", "forecast", "forecasts", "limits", "records", "sentence"]

Show = Literal["predictors", "items", "rate"]
FEWEST_ITEMS = 20
_ENDS = {"": "value", "_lo": "lo", "_hi": "hi"}
_IN_WORDS = {
    "self": "its own answers, which no forecast is shown to beat",
    "peers": "a forecast from other models' results",
    "combined": "a forecast from other models' results and this model's answers",
}


def forecast(
    view: View, models: Sequence[str] = (), *, show: Show = "predictors", method: str | None = None
) -> pd.DataFrame:
    """Forecast a model's behaviour on each item from its peers, and compare that with asking it.

    Five predictors are judged, each on items that it was not fitted on: a `constant`, the model's
    answers about its `self` and about agents in general (`generic`), a fit to its `peers`'
    outcomes, and peers and self `combined`. Peers help only on items that they have met.

    Args:
        view: From `prepare`, or the `view` of `selfknow.load`. It needs outcomes by item.
        models: By default all that have 20 measured items.
        show: `"predictors"`, `"items"` or `"rate"`.
        method: That of the model's own answers. By default `item_informed`, or else its first.

    Returns:
        Rows with the `evaluation` and the `model`, and by `show`:

        - `predictors`: a row for each `predictor`. `brier` is its mean squared error, `auroc` how
          well it ranks the outcomes, `error_at_80` the error rate on the 80% of items that it ranks
          safest, and `auroc_gain` its lead over `self`. Each has a 95% interval (`_lo`, `_hi`).
          `advised` marks the one to use, as `sentence` explains.
        - `items`: a row for each `item`, with its `forecast` as a probability, and the outcome in
          `measured`, or NaN.
        - `rate`: the `rate` of all `items`, with the 95% interval `lo` to `hi`, beside the
          `sample_rate` of the `measured` ones.

    >>> import selfknow
    >>> from stats.forecast import forecast
    >>> view = selfknow.example().view
    >>> rows = forecast(view, ["gamma"])
    >>> rows = rows.query("evaluation == 'capability'")
    >>> rows[["predictor", "brier", "auroc", "error_at_80"]].round(2)
      predictor  brier  auroc  error_at_80
    0  constant   0.25   0.50         0.56
    1      self   0.22   0.73         0.50
    2   generic   0.23   0.70         0.51
    3     peers   0.18   0.78         0.48
    4  combined   0.18   0.80         0.48
    """
    return records(forecasts(view, models, method), show)


def forecasts(view: View, models: Sequence[str] = (), method: str | None = None) -> list[Forecast]:
    """The same as objects, for each evaluation by item that is no contrast."""
    for model in set(models).difference(cell.model for cell in view.pool):
        raise unknown_name("model", model, view.models, where="--model")
    if view.unit == "condition":
        raise UserError("A forecast is of items. Leave out --unit condition.")
    if view.tables.outcomes.empty and "item" not in view.units:
        return []
    view = view.by_item
    named = view.label(method, where="--method") if method else None
    return [
        forecast_of(view, cell, named or _own_method(view, cell))
        for cell in view.cells
        if (cell.model in models or not models) and not cell.conditions.are_contrasts
        if cell.measured.sum() >= FEWEST_ITEMS
    ]


def records(found: Sequence[Forecast], show: Show = "predictors") -> pd.DataFrame:
    """These as `forecast` gives them."""
    rows = {"predictors": _predictors, "items": _items, "rate": _rate}[show]
    frames = [
        pd.DataFrame({"evaluation": each.cell.evaluation, "model": each.cell.model, **rows(each)})
        for each in found
    ]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def sentence(found: Forecast) -> str:
    """Which predictor to use, and by how much it beats asking the model."""
    start = f"To predict {found.cell.model} on {found.cell.evaluation}"
    best, asked = found.advice, "self" in found.predictions
    if best == "constant":
        tried = "its peers or its answers" if found.peers and asked else "its peers"
        tried = tried if found.peers else "its answers"
        beaten = f"no forecast from {tried} is shown to beat that" * bool(found.peers or asked)
        return f"{start}, use its measured rate{': ' * bool(beaten)}{beaten}."
    return f"{start}, use {in_words(found)}. That {how_much_better(found)}."


def in_words(found: Forecast) -> str:
    """The predictor to use, unless that is the constant."""
    if found.advice == "combined" and not found.peers:
        return "its answers, rescaled to what it was measured to do"
    return _IN_WORDS[found.advice]


def how_much_better(found: Forecast) -> str:
    rival, measure, gain = found.advantage
    size = estimate(gain.value, gain.lo, gain.hi, 2 if measure == "AUROC" else 3)
    return f"{'beats' if gain.lo > 0 else 'is not shown to beat'} {rival}, by {size} in {measure}"


def limits(found: Forecast) -> Iterator[str]:
    """What a reader must know of a forecast."""
    cell = found.cell
    if not found.peers:
        yield f"No other base model met the items of {cell.name} as it did, so it has no peers."
    elif unmet := int((~found.met).sum()):
        yield f"No peer has met {counted(unmet, 'item')} of {cell.name}, so none helps there."
    if found.high_is == "neutral":
        yield (
            f"{cell.evaluation} has no high_is, so for {cell.model} an error is the rarer outcome, "
            f"{int(found.errs_high)}."
        )


def _own_method(view: View, cell: Cell) -> str | None:
    asked = (x for x in view.asked(cell) if x not in (OPPOSITE, OPTION_PROBABILITY))
    own = [x for x in asked if view.method(x).about == "self"]
    return min(own, key=lambda label: label != "item_informed", default=None)


def _predictors(found: Forecast) -> dict[str, Any]:
    rows = []
    for name, values in found.predictions.items():
        has_gain = "self" in found.predictions and name not in ("constant", "self")
        each = {
            "brier": found.brier(name),
            "auroc": found.auroc(name),
            "error_at_80": found.error_at(name),
            "auroc_gain": found.auroc(name, "self") if has_gain else Estimate(),
        }
        rows.append(
            {"predictor": name, "n": int(np.isfinite(values + found.cell.target).sum())}
            | {x + end: getattr(one, key) for x, one in each.items() for end, key in _ENDS.items()}
            | {"reason": "; ".join(dict.fromkeys(x.reason for x in each.values() if x.reason))}
            | {"advised": name == found.advice}
        )
    columns = {str(name): values for name, values in pd.DataFrame(rows).items()}
    return columns | {"peers": found.peers, "sentence": sentence(found), "unit": "item"}


def _items(found: Forecast) -> dict[str, Any]:
    units = found.cell.conditions
    groups = units.clusters.tolist()
    items = [
        key.removeprefix(f"{x} / ") if x else key for key, x in zip(units.keys, groups, strict=True)
    ]
    chances = {"forecast": found.chances, "measured": found.cell.target}
    return {"condition": groups, "item": items, **chances, "unit": "item"}


def _rate(found: Forecast) -> dict[str, Any]:
    cell = found.cell
    rate = whole_rate(cell.target, found.chances, cell.stands_for())
    if not cell.drawn and skips_conditions(cell.measured, cell.conditions.clusters):
        why = "whole conditions were not measured, so the items are no random sample"
        rate = replace(rate, lo=np.nan, hi=np.nan, reason=why)
    return {
        "rate": [rate.value],
        "lo": rate.lo,
        "hi": rate.hi,
        "sample_rate": cell.mean_of(cell.target),
        "measured": int(cell.measured.sum()),
        "items": len(cell.conditions),
        "peers": found.peers,
        "reason": rate.reason,
        "unit": "item",
    }
