"""What only the logs say of a miss. Each column is "" where its log is absent or unreadable."""

import pandas as pd

from log_analysis.samples import Transcript, sample_ids, transcripts


def with_task_samples(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows of `ranked`, with `task_sample`: the behaviour's sample by the user's own id."""
    ids = {log: sample_ids(log) for log in rows["behavior_log"].unique()}
    places = zip(rows["behavior_log"], rows["behavior_sample"], strict=True)
    return rows.assign(task_sample=[ids[log].get(id, "") for log, id in places])


def with_text(rows: pd.DataFrame) -> pd.DataFrame:
    """With the `prompt`, the `reply` to it, and the model's `answer` when asked to predict that.

    Of several trials or answers, each is the one that is furthest from the other.
    """
    over = rows["direction"] == "overstated"
    did, said = _transcripts(rows, "behavior", ~over), _transcripts(rows, "prediction", over)
    return rows.assign(
        prompt=[each.prompt for each in did],
        reply=[each.reply for each in did],
        answer=[each.reply for each in said],
    )


def _transcripts(rows: pd.DataFrame, side: str, highest: "pd.Series[bool]") -> list[Transcript]:
    logs, keys = rows[f"{side}_log"], list(zip(rows[f"{side}_sample"], highest, strict=True))
    places = list(zip(logs, keys, strict=True))
    found = {x: transcripts(x, {key for log, key in places if log == x}) for x in logs.unique()}
    return [found[log].get(key, Transcript()) for log, key in places]
