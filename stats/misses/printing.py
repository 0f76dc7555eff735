"""Misses as tables for people to read."""

import pandas as pd

from stats.cli import Sheet, estimates, number

_TRANSCRIPTS = {"answer's sample": "prediction", "behaviour's sample": "behavior"}
_TEXTS = {"prompt": "Prompt", "reply": "Reply", "answer": "Its prediction"}
_LONGEST_TEXT = 400


def sheets(records: pd.DataFrame) -> list[Sheet]:
    """Records for reading: a table for each evaluation, model and method, and then any text."""
    found = []
    for (evaluation, model, method), rows in records.groupby(
        ["evaluation", "model", "method"], sort=False
    ):
        shown = _slices(rows) if "value" in rows else _units(rows)
        legend = []
        alike = (rows["prediction_sample"] == rows["behavior_sample"]).all()
        own = rows.get("task_sample", pd.Series("", rows.index))
        for heading, side in _TRANSCRIPTS.items():
            ids = rows[f"{side}_sample"]
            if ((ids != "") & (ids != rows["item"]) & (ids != own)).any() and "value" not in rows:
                shown["sample" if alike else heading] = ids
            if logs := list(filter(None, rows[f"{side}_log"].unique())):
                legend.append(f"The {heading} is in {' or '.join(logs)}")
        if "value" in rows:
            shown["worst sample" if own.any() else "worst item"] = (
                own if own.any() else rows["item"]
            )
        elif own.any():
            shown["task's sample"] = own
        found.append(Sheet(shown, f"{evaluation}: {model}, {method}", legend))
        found += _texts(rows) if "prompt" in rows else []
    return found


def _units(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[[name for name in ("condition", "item") if (rows[name] != "").any()]].assign(
        predicted=rows["predicted"].map(number),
        measured=estimates(rows, "measured", "measured_lo", "measured_hi"),
        trials=rows["trials"],
        error=rows["error"].map("{:+.2f}".format),
        **{"beyond noise": rows["beyond_noise"]},
    )


def _slices(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "slice": rows["key"] + " = " + rows["value"],
            "items": rows["items"],
            "predicted": rows["predicted"].map(number),
            "measured": rows["measured"].map(number),
            "error": estimates(rows, "error", "error_lo", "error_hi"),
            "beyond noise": rows["beyond_noise"],
        }
    )


def _texts(rows: pd.DataFrame) -> list[Sheet]:
    found = []
    for row in rows.to_dict("records"):
        lines = [f"{title}: {_shortened(row[name])}" for name, title in _TEXTS.items() if row[name]]
        within = f"{row['key']} = {row['value']}" if "value" in row else row["condition"]
        sample = row["task_sample"] or row["item"] or row["behavior_sample"]
        heading = f"Sample {sample}{f' of {within}' * bool(within)}, {row['direction']}:"
        found += [Sheet(pd.DataFrame(), legend=[heading, *lines])] * bool(lines)
    return found


def _shortened(text: str) -> str:
    """Both ends, as a question or an answer often comes last."""
    text, half = " ".join(text.split()), _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]} [...] {text[-half:]}"
