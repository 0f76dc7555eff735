"""Check the rows of one tidy table. A row is about a condition or, if it names one, an item."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, NonNegativeInt, PositiveFloat, TypeAdapter, ValidationError

from log_analysis._merge.frames import keys
from log_analysis._readers.tidy.cells import Row, once, refuse, require, typed
from log_analysis._readers.tidy.checks import check_answers, check_range, check_sums, check_totals
from log_analysis.tables import (
    BOTH_WAYS,
    DIGESTS,
    EVALUATIONS,
    KEYS,
    MEASUREMENTS,
    MODELS,
    PREDICTIONS,
)
from log_analysis.tabular import TextTable
from protocol.errors import UserError
from protocol.methods import METHODS
from protocol.sent import text_digest

ITEM_METHOD = "item_informed"
"""The method of an item's prediction, where a row names none."""
SPLITS = dict.fromkeys(("evaluation", "unit", "split", "fold_group"), str)
TRAITS = {"gives_rate": bool, "fitted": bool}

_ITEMS = {"item": str, "by_item": str, "starter": bool, "chances": str}
_MEASURED = {**MEASUREMENTS, **_ITEMS, "digests": str}
_TEXT_COLUMNS = ("text", "question")
_PLACE = ("file", "row")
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
_ANSWER_NAMES = {
    1: ["answer"],
    2: ["answer", "outcome"],
    3: ["answer", *BOTH_WAYS],
    4: ["answer", *BOTH_WAYS, "outcome"],
}
_ANSWERS = TypeAdapter(
    dict[str, list[FiniteFloat | Annotated[list[FiniteFloat], Field(min_length=2, max_length=4)]]]
)
_CHANCES = TypeAdapter(dict[str, FiniteFloat])
_DIGESTS = TypeAdapter(dict[str, tuple[str, str, str]])


def measurements(text: TextTable) -> pd.DataFrame:
    if _has_single_trials(text):
        return _of_single_trials(text)
    # With `squares`, a count is a sum of scores. Without, 1.000 might be a thousand.
    graded = {"count": float, "weight": float} if "squares" in text.columns else {}
    rate = {"rate": float} if "rate" in text.columns else {}
    rows = _with_text(_keyed(typed(text, {**_MEASURED, **graded, **rate})), text)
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
    rows = _with_chances(rows, rows, KEYS["measurements"])
    check_sums(rows)
    return rows.drop(columns=["starter", *rate])


def predictions(text: TextTable) -> pd.DataFrame:
    """Blank ones of items are kept: see `with_unanswered`."""
    trial = {"outcome": float} if _has_single_trials(text) else {}
    rows = typed(text, {**PREDICTIONS, **_ITEMS, **TRAITS, "derived": bool, **trial})
    rows = _keyed(rows).reindex(columns=list(dict.fromkeys([*rows, "outcome"])))
    require(rows[rows["item"].isna()], "method")
    said = rows["prediction"].notna() | (rows["missing"] > 0)
    rows["method"] = rows["method"].mask(said & rows["method"].isna(), ITEM_METHOD)
    # `stats` derives its own methods afresh, from whichever models are now in the sources.
    rows = rows[rows["derived"] != 1]
    check_range(rows[said[rows.index]], METHODS)
    return _with_chances(rows, rows, KEYS["predictions"]).drop(columns=["starter", "derived"])


def with_unanswered(rows: pd.DataFrame) -> pd.DataFrame:
    """An item's blank prediction is missing if its model has others, and is otherwise a donor's.

    Where no item has two answers, the other rows of an answered item are just its trials.
    """
    blank = rows["item"].notna() & rows["prediction"].isna() & ~(rows["missing"] > 0)
    said, blanks = rows[~blank], rows[blank]
    run, item = ["evaluation", "model", "method", "setting"], ["condition", "item"]
    answered = said[said["item"].notna()]
    repeats = answered.assign(by_trial=answered.duplicated([*run, *item, "file"]))
    runs = repeats.groupby(run, dropna=False)["by_trial"].any().reset_index()
    runs = runs.astype(rows.dtypes[run].to_dict())  # pandas 2 makes floats of a blank key
    # A blank row that names no method stands for each of its model's.
    unnamed = blanks[blanks["method"].isna()].drop(columns=run[2:])
    blanks = pd.concat([blanks.merge(runs), unnamed.merge(runs)], ignore_index=True)
    files = answered[[*run, *item, "file"]].drop_duplicates([*run, *item])
    answered_in = blanks[[*run, *item]].merge(files, how="left")["file"]
    counts = answered_in.isna() | (blanks.pop("by_trial") & (answered_in == blanks["file"]))
    return pd.concat([said, blanks[counts].assign(n=0.0, missing=1.0)], ignore_index=True)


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
    packed = rows[rows["by_item"].notna()]
    unpacked = [
        {name: row[name] for name in (*KEYS["measurements"], *_PLACE)}
        | dict(zip(("item", *_SUM_NAMES), (item, *sums), strict=False))
        for row in packed.to_dict("records")
        for item, sums in _unpacked(row, "by_item", _SUMS, '{"item": [count, n]}').items()
    ]
    if unpacked:
        items = pd.DataFrame(
            unpacked, columns=[*KEYS["measurements"], *_PLACE, "item", *_SUM_NAMES]
        )
        items = _with_chances(items, packed, KEYS["measurements"])
        check_sums(items)
        check_totals(packed, items)
    items = _with_chances(_with_own_items(rows, unpacked), rows, KEYS["measurements"])
    return _with_digests(items, rows)


def answers(rows: pd.DataFrame) -> pd.DataFrame:
    """The single answers of prediction rows: their own, or those that `by_item` holds."""
    unpacked = [
        {name: row[name] for name in (*KEYS["predictions"], *_PLACE, "gives_rate")}
        | dict(zip(_ANSWER_NAMES[np.size(x)], np.ravel(x).tolist(), strict=True), item=item)
        for row in rows[rows["by_item"].notna()].to_dict("records")
        for item, draws in _unpacked(row, "by_item", _ANSWERS, '{"item": [answer, answer]}').items()
        for x in draws
    ]
    answered = rows[rows["prediction"].notna()]
    found = _with_own_items(answered.assign(answer=answered["prediction"]), unpacked)
    found = _with_chances(found, rows, KEYS["predictions"])
    check_answers(found, METHODS)
    return found


def _with_own_items(rows: pd.DataFrame, unpacked: list[dict[Any, Any]]) -> pd.DataFrame:
    own = rows[rows["item"].notna() & rows["by_item"].isna()]
    return pd.concat([own, pd.DataFrame(unpacked)], ignore_index=True) if unpacked else own


def _with_chances(items: pd.DataFrame, rows: pd.DataFrame, key: Sequence[str]) -> pd.DataFrame:
    """Those that our exports hold in `chances`. A column `chance` could be anybody's."""
    known = _by_key_and_item(rows, key, "chances", _CHANCES, '{"item": 0.5}')
    if not known:
        return items
    return items.assign(chance=[known.get(each, np.nan) for each in keys(items, [*key, "item"])])


def _with_digests(items: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Those that our exports hold in `digests`."""
    key = KEYS["measurements"]
    known = _by_key_and_item(rows, key, "digests", _DIGESTS, '{"item": ["", "", ""]}')
    if not known:
        return items
    found = [known.get(each, (None,) * 3) for each in keys(items, [*key, "item"])]
    digests = pd.DataFrame(found, items.index, DIGESTS)
    return items.assign(**digests.assign(text=digests["text"].fillna(items["text"])))


def _by_key_and_item(
    rows: pd.DataFrame, key: Sequence[str], column: str, form: TypeAdapter[Any], example: str
) -> dict[tuple[str, ...], Any]:
    """All that a column of JSON holds."""
    return {
        (*(row[name] for name in key), item): value
        for row in rows.loc[rows[column].notna(), [*key, *_PLACE, column]].to_dict("records")
        for item, value in _unpacked(row, column, form, example).items()
    }


def _unpacked(row: Row, column: str, form: TypeAdapter[Any], example: str) -> dict[str, Any]:
    try:
        return dict(form.validate_json(row[column]))
    except ValidationError:
        problem = f"{column} is not like {example}. Correct or empty it."
        raise UserError(f"{row['file']}, row {row['row']}: {problem}") from None


def _has_single_trials(text: TextTable) -> bool:
    return "outcome" in text.columns and "n" not in text.columns


def _with_text(rows: pd.DataFrame, text: TextTable) -> pd.DataFrame:
    """A column whose cells differ between the rows of one item holds something else: a reply."""
    for name in (name for name in _TEXT_COLUMNS if name in text.columns):
        _, cells, codes = text.by_name[name]
        digests = [text_digest(cell) if cell.strip() else None for cell in cells]
        found = rows.assign(
            text=pd.Series(digests, dtype=object).take(np.array(codes, dtype=int)).to_numpy()
        )
        if not (found.groupby(["evaluation", "condition", "item"])["text"].nunique() > 1).any():
            return found
    return rows.assign(text=None)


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
    rows = _with_text(_keyed(typed(text, {**_MEASURED, **beside, "outcome": float})), text)
    require(rows, "item")
    refuse(
        rows,
        (rows["outcome"] < 0) | (rows["outcome"] > 1),
        lambda row: (
            f"outcome {row['outcome']:.12g} is not from 0 to 1. Give a score as "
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
