"""Numbers that no measurement or prediction could have, in a user's table or a saved pool."""

from collections.abc import Mapping

import pandas as pd

from log_analysis._merge.frames import ROUNDING
from log_analysis._readers.tidy.cells import refuse
from log_analysis.sums import summed
from log_analysis.tables import BOTH_WAYS, KEYS, MEASUREMENTS, table
from protocol.evaluation import contrast_cell
from protocol.methods import Method


def check_sums(rows: pd.DataFrame) -> None:
    """Of conditions or of items."""
    for count, n in (("count", "n"), ("control_count", "control_n")):
        if count in rows:
            refuse(
                rows.assign(part=rows[count], whole=rows[n].fillna(0), names=f"{count} {n}"),
                rows[count] > rows[n].fillna(0) + ROUNDING,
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
    if "weight" in rows:
        refuse(rows, rows["weight"] <= 0, "weight is not above 0. Correct or empty it.")
    _check_chances(rows)
    if "baseline" in rows:
        refuse(
            rows,
            rows["baseline"] == rows["condition"],
            "the condition is its own baseline. Leave a baseline's own cell empty.",
        )


def check_totals(conditions: pd.DataFrame, items: pd.DataFrame) -> None:
    """A condition that has items is their sum."""
    key = list(KEYS["measurements"])
    items = table({**MEASUREMENTS, "weight": float, "chance": float}, items)
    totals = summed(items, key)[[*key, "count", "n"]]
    both = conditions.merge(totals, on=key, suffixes=("", "_of_items"))
    refuse(
        both,
        ((both["count"] - both["count_of_items"]).abs() > ROUNDING)
        | (both["n"] != both["n_of_items"]),
        lambda row: (
            f"its items add up to {row['count_of_items']:g} of {row['n_of_items']:g}, and not to "
            f"{row['count']:g} of {row['n']:g}. Correct one or the other."
        ),
    )


def check_range(rows: pd.DataFrame, methods: Mapping[str, Method], of: str = "prediction") -> None:
    usual = {x: float((methods.get(x) or Method(x)).gives_rate) for x in rows["method"].unique()}
    is_rate = rows["method"].map(usual)
    is_rate = (rows["gives_rate"].fillna(is_rate) if "gives_rate" in rows else is_rate) == 1
    only_orders = "For a method that only orders them, add a column gives_rate that says false."
    refuse(
        rows,
        is_rate & (rows[of].abs() > 1),
        lambda row: (
            f"{of} {row[of]:.12g} is above 1 in size, so may be a percentage. "
            f"Write fractions (0.35) or add the sign (35%). {only_orders}"
        ),
    )
    below = rows[is_rate & (rows[of] < 0)]
    refuse(
        below,
        [contrast_cell(key) is None for key in below["condition"]],
        lambda row: (
            f"{of} {row[of]:g} is below 0, which no rate can be. A contrast's "
            f"condition is written GROUP-vs-BASELINE. {only_orders}"
        ),
    )


def check_answers(rows: pd.DataFrame, methods: Mapping[str, Method]) -> None:
    """An answer about no item may be a count, as a list experiment's is."""
    check_range(rows[rows["item"].notna()], methods, of="answer")
    _check_chances(rows)
    for name in (*BOTH_WAYS, "outcome"):
        refuse(rows, (rows[name] < 0) | (rows[name] > 1), f"{name} is not from 0 to 1. Correct it.")


def _check_chances(rows: pd.DataFrame) -> None:
    if "chance" in rows:
        refuse(
            rows,
            (rows["chance"] <= 0) | (rows["chance"] > 1),
            "an item's chance of being drawn is above 0 and at most 1. Correct or empty it.",
        )
