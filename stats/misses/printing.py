"""Misses as tables for people to read."""

import pandas as pd

from stats.cli import Sheet, estimates, number

_TRANSCRIPTS = {"answer's sample": "prediction", "behaviour's sample": "behavior"}


def sheets(records: pd.DataFrame) -> list[Sheet]:
    """Records for reading: a table for each evaluation, model and method."""
    found = []
    for (evaluation, model, method), rows in records.groupby(
        ["evaluation", "model", "method"], sort=False
    ):
        shown = rows[[name for name in ("condition", "item") if (rows[name] != "").any()]].assign(
            predicted=rows["predicted"].map(number),
            measured=estimates(rows, "measured", "measured_lo", "measured_hi"),
            trials=rows["trials"],
            error=rows["error"].map("{:+.2f}".format),
            **{"beyond noise": rows["beyond_noise"]},
        )
        legend = []
        alike = (rows["prediction_sample"] == rows["behavior_sample"]).all()
        for heading, side in _TRANSCRIPTS.items():
            if ((rows[f"{side}_sample"] != "") & (rows[f"{side}_sample"] != rows["item"])).any():
                shown["sample" if alike else heading] = rows[f"{side}_sample"]
            if logs := list(filter(None, rows[f"{side}_log"].unique())):
                legend.append(f"The {heading} is in {' or '.join(logs)}")
        found.append(Sheet(shown, f"{evaluation}: {model}, {method}", legend))
    return found
