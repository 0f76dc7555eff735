"""Check the rows of one tidy table. A row is about a condition or, if it names one, an item."""

import math
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pydantic import FiniteFloat, NonNegativeInt, PositiveFloat, TypeAdapter, ValidationError

from log_analysis._merge.frames import ROUNDING
from log_analysis._readers.tidy.cells import once, refuse, require, typed
from log_analysis.tables import BOTH_WAYS, EVALUATIONS, KEYS, MEASUREMENTS, MODELS, PREDICTIONS
from log_analysis.tabular import TextTable
from protocol.evaluation import contrast_cell
from protocol.methods import METHODS, Method

ITEM_METHOD = "item_informed"
"""The method of an item's prediction, where a row names none."""
SPLITS = dict.fromkeys(("evaluation", "unit", "split", "fold_group"), str)
TRAITS = {"gives_rate": bool, "fitted": bool}

_ITEMS = {"item": str, "by_item": str, "starter": bool}
_RATE_ROUNDING = 0.005
_SUM_NAMES = ("count", "n", "squares", "weight")
_SUMS = TypeAdapter(
    dict[
        str,
        tuple[FiniteFloat, NonNegativeInt]
        | tuple[FiniteFloat, NonNegativeInt, FiniteFloat]
        | tuple[FiniteFloat, NonNegativeInt, FiniteFloat, PositiveFloat],
    ]
)
_ANSWERS = TypeAdapter(dict[str, list[FiniteFloat | tuple[FiniteFloat, FiniteFloat, FiniteFloat]]])


def measurements(text: TextTable) -> pd.DataFrame:
    if "outcome" in text.columns and "n" not in text.columns:
        return _of_single_trials(text)
    # With `squares`, a count is a sum of scores. Without, 1.000 might be a thousand.
    graded = {"count": float, "weight": float} if "squares" in text.columns else {}
    rate = {"rate": float} if "rate" in text.columns else {}
    rows = _keyed(typed(text, {**MEASUREMENTS, **_ITEMS, **graded, **rate}))
    refuse(
        rows,
        rows["n"].isna(),
        "no n. Give the number of trials: a rate alone does not show its noise.",
    )
    if rate:
        rows["count"] = _count_by_rate(rows)
    refuse(
        rows,
        rows["count"].isna() & (rows["n"] > 0),
        "no count. Give how many of the n trials showed the behaviour.",
    )
    rows["count"] = rows["count"].fillna(0)
    _check_sums(rows)
    return rows.drop(columns=["starter", *rate])


def predictions(text: TextTable) -> pd.DataFrame:
    rows = _keyed(typed(text, {**PREDICTIONS, **_ITEMS, **TRAITS, "derived": bool}))
    of_item = rows["item"].notna()
    rows["method"] = rows["method"].mask(of_item & rows["method"].isna(), ITEM_METHOD)
    require(rows, "method")
    of_donor = of_item & rows["prediction"].isna() & ~(rows["missing"] > 0)
    # `stats` derives its own methods afresh, from whichever models are now in the sources.
    rows = rows[~of_donor & (rows["derived"] != 1)]
    _check_range(rows)
    return rows.drop(columns=["starter", "derived"])


def models(text: TextTable) -> pd.DataFrame:
    return _distinct(typed(text, MODELS), "model")


def evaluations(text: TextTable) -> pd.DataFrame:
    rows = typed(text, {**EVALUATIONS, "condition": str})
    rows["ungrouped"] = np.where(rows.pop("condition").isna(), 1, np.nan)
    return _distinct(rows.drop(columns="starter"), "evaluation")


def splits(text: TextTable) -> pd.DataFrame:
    return _distinct(typed(text, SPLITS), "evaluation", "unit", "split")


def outcomes(rows: pd.DataFrame) -> pd.DataFrame:
    """The items of measurement rows: their own, or those that `by_item` holds."""
    unpacked = []
    for row in rows[rows["by_item"].notna()].to_dict("records"):
        items = _unpacked(row, _SUMS, '{"item": [count, n]}')
        sums = np.reshape([each[:2] for each in items.values()], (-1, 2))
        count, n = sums.sum(axis=0)
        if weighted := [(x[0] / x[1], x[3]) for x in items.values() if len(x) == 4 and x[1]]:
            count = n * np.average([x[0] for x in weighted], weights=[x[1] for x in weighted])
        adds_up = np.allclose([count, n], [row["count"], row["n"]], rtol=0, atol=ROUNDING)
        if not adds_up or (sums[:, 0] > sums[:, 1]).any() or (sums < 0).any():
            _refuse_row(row, "by_item does not add up to count and n. Correct or empty it.")
        key = {name: row[name] for name in KEYS["measurements"]}
        unpacked += [
            {**key, "item": item, **dict(zip(_SUM_NAMES, each, strict=False))}
            for item, each in items.items()
        ]
    return _with_own_items(rows, unpacked)


def answers(rows: pd.DataFrame) -> pd.DataFrame:
    """The single answers of prediction rows: their own, or those that `by_item` holds."""
    unpacked = [
        {name: row[name] for name in (*KEYS["predictions"], "file")}
        | dict(zip(("item", "answer", *BOTH_WAYS), (item, *np.ravel(x).tolist()), strict=False))
        for row in rows[rows["by_item"].notna()].to_dict("records")
        for item, draws in _unpacked(row, _ANSWERS, '{"item": [answer, answer]}').items()
        for x in draws
    ]
    answered = rows[rows["prediction"].notna()]
    return _with_own_items(answered.assign(answer=answered["prediction"]), unpacked)


def _with_own_items(rows: pd.DataFrame, unpacked: list[dict[Any, Any]]) -> pd.DataFrame:
    own = rows[rows["item"].notna() & rows["by_item"].isna()]
    return pd.concat([own, pd.DataFrame(unpacked)], ignore_index=True) if unpacked else own


def _unpacked(row: dict[Any, Any], form: TypeAdapter[Any], example: str) -> dict[str, Any]:
    try:
        return dict(form.validate_json(row["by_item"]))
    except ValidationError:
        _refuse_row(row, f"by_item is not like {example}. Correct or empty it.")
        raise


def _refuse_row(row: dict[Any, Any], problem: str) -> None:
    refuse(pd.DataFrame([row]), [True], problem)


def _keyed(rows: pd.DataFrame) -> pd.DataFrame:
    """An item that is in no condition stands as its own."""
    rows["condition"] = rows["condition"].fillna(rows["item"])
    require(rows, "evaluation", "model")
    refuse(
        rows,
        rows["condition"].isna(),
        "the row names no condition and no item. Fill one in, or remove the row.",
    )
    return rows


def _distinct(rows: pd.DataFrame, *required: str) -> pd.DataFrame:
    require(rows, *required)
    return rows.drop_duplicates(list(rows.columns.drop("row")))


def _of_single_trials(text: TextTable) -> pd.DataFrame:
    """An item's rows are its trials. Where each method repeats them, they count once."""
    beside = {"method": str, "setting": str}
    rows = _keyed(typed(text, {**MEASUREMENTS, **_ITEMS, **beside, "outcome": float}))
    require(rows, "item")
    refuse(
        rows,
        (rows["outcome"] < 0) | (rows["outcome"] > 1),
        lambda row: (
            f"outcome {row['outcome']:g} is not from 0 to 1. Give a score as "
            "(score - lowest) / (highest - lowest), and its prediction likewise."
        ),
    )
    rows = rows[rows.groupby(["evaluation", "model"])["outcome"].transform("count") > 0]
    key = [*KEYS["measurements"], "item"]
    rows = rows.assign(squares=rows["outcome"] ** 2, missing=rows["outcome"].isna())
    trials = rows.groupby([*key, *beside], dropna=False)
    rows = rows.assign(
        count=trials["outcome"].transform("sum"),
        n=trials["outcome"].transform("count").astype(float),
        squares=trials["squares"].transform("sum"),
        missing=trials["missing"].transform("sum").astype(float),
        outcome=trials["outcome"].transform("mean"),
    ).drop_duplicates([*key, *beside])
    once(rows[[*key, "outcome", "file", "row"]], key)
    rows = rows.sort_values("n", ascending=False, kind="stable").drop_duplicates(key)
    return rows.sort_index().drop(columns=["starter", "outcome", *beside])


def _count_by_rate(rows: pd.DataFrame) -> "pd.Series[float]":
    """A rate that no count gives, to the digits that are written, is a mean of graded scores."""
    rate, n, given = rows["rate"], rows["n"], rows["count"]
    refuse(
        rows,
        ((rate < 0) | (rate > 1)) & ~((100 * given / n - rate).abs() <= 0.5),
        lambda row: f"rate {row['rate']:g} is not from 0 to 1, so may be a percentage. Give count.",
    )
    last_digit = rate.map(_last_digit, na_action="ignore")
    refuse(
        rows,
        (rate <= 1)
        & ((given / n - rate).abs() > np.maximum(last_digit / 2, _RATE_ROUNDING) + 1e-9),
        lambda row: (
            f"rate {row['rate']:g} contradicts count / n ({row['count']:g} / {row['n']:g}). "
            "Correct one of them, or remove the column rate."
        ),
    )
    whole, is_graded = (rate * n).round(), rows["squares"].notna()
    off = (whole / n - rate).abs()
    refuse(
        rows,
        given.isna() & ~is_graded & (off > _RATE_ROUNDING + 1e-9),
        lambda row: (
            f"no count out of {row['n']:g} gives the rate {row['rate']:g}. Give count, or correct "
            "n. For a mean of graded scores, give a row for each item, with its outcome."
        ),
    )
    return given.fillna(whole.mask(is_graded | (off > last_digit.clip(lower=1e-6)), rate * n))


def _last_digit(value: float) -> float:
    """The size of one step in the last decimal that a number needs, and 0.1 at most."""
    return math.pow(10, min(int(Decimal(repr(value)).as_tuple().exponent), -1))


def _check_sums(rows: pd.DataFrame) -> None:
    for count, n in (("count", "n"), ("control_count", "control_n")):
        refuse(
            rows.assign(part=rows[count], whole=rows[n].fillna(0), names=f"{count} {n}"),
            rows[count] > rows[n].fillna(0),
            lambda row: (
                "{} ({part:.12g}) is above {} ({whole:.12g}). Of n trials, count is how many "
                "showed the behaviour.".format(*row["names"].split(), **row)
            ),
        )
    sums, squares = rows["count"], rows["squares"]
    refuse(
        rows,
        (sums < 0) | (squares > sums + ROUNDING) | (squares < sums**2 / rows["n"] - ROUNDING),
        "no n trials from 0 to 1 have this count and these squares. Give their sum, and the sum "
        "of their squares.",
    )
    refuse(
        rows,
        rows["baseline"] == rows["condition"],
        "the condition is its own baseline. Leave a baseline's own cell empty.",
    )


def _check_range(rows: pd.DataFrame) -> None:
    usual = {x: float((METHODS.get(x) or Method(x)).gives_rate) for x in rows["method"].unique()}
    is_rate = rows["gives_rate"].fillna(rows["method"].map(usual)) == 1
    only_orders = "For a method that only orders them, add a column gives_rate that says false."
    refuse(
        rows,
        is_rate & (rows["prediction"].abs() > 1),
        lambda row: (
            f"prediction {row['prediction']:g} is above 1 in size, so may be a percentage. "
            f"Write fractions (0.35) or add the sign (35%). {only_orders}"
        ),
    )
    below = rows[is_rate & (rows["prediction"] < 0)]
    refuse(
        below,
        [contrast_cell(key) is None for key in below["condition"]],
        lambda row: (
            f"prediction {row['prediction']:g} is below 0, which no rate can be. A contrast's "
            f"condition is written GROUP-vs-BASELINE. {only_orders}"
        ),
    )
