"""A condition is an optional group of items, which only some sources may name."""

from dataclasses import replace

import pandas as pd

from log_analysis import tables as schema
from log_analysis._merge.frames import DATA_TABLES, changed, key_set, keys, noted
from log_analysis.sums import averaged, summed
from log_analysis.tables import KEYS, Tables, table
from protocol.wording import listed


def share_conditions(tables: Tables) -> Tables:
    """Items in no condition join the one that other rows give them, if there is just one."""
    evaluations = tables.evaluations
    rows = tables.outcomes[["evaluation", "item", "condition"]]
    rows = rows[rows["evaluation"].isin(evaluations.loc[evaluations["ungrouped"], "evaluation"])]
    grouped = rows[rows["item"] != rows["condition"]].drop_duplicates()
    if grouped.empty:
        return tables
    plain = grouped.drop_duplicates(["evaluation", "item"], keep=False)
    condition_of = {row[:2]: row[2] for row in keys(plain, ["evaluation", "item", "condition"])}
    for name in key_set(grouped, ["evaluation", "condition"]):
        condition_of.pop(name, None)

    def regrouped(frame: pd.DataFrame) -> pd.DataFrame:
        new = [condition_of.get(key, key[1]) for key in keys(frame, ["evaluation", "condition"])]
        moved = frame["condition"] != pd.Series(new, index=frame.index, dtype=str)
        of_one_item = frame.columns.intersection(["split", "fold_group", "data", "items"])
        return frame.assign(condition=new, **{x: frame[x].mask(moved, "") for x in of_one_item})

    tables = changed(tables, DATA_TABLES, regrouped)
    now_grouped = evaluations["evaluation"].isin(grouped["evaluation"])
    tables = replace(
        tables,
        measurements=table(schema.MEASUREMENTS, summed(tables.measurements, KEYS["measurements"])),
        predictions=table(schema.PREDICTIONS, averaged(tables.predictions, KEYS["predictions"])),
        evaluations=evaluations.assign(ungrouped=evaluations["ungrouped"] & ~now_grouped),
    )
    return noted(
        tables,
        f"Some rows of {listed(grouped['evaluation'])} name no condition. Each takes the one that "
        "other rows give its item, or else counts as a condition of its own.",
    )
