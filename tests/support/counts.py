"""What a measurement planned, and what the analysis reads back from its log file."""

from collections import Counter

from inspect_tasks.kit.build import task_record
from log_analysis import load
from protocol.trials import Missing


def counts(log):
    """By condition: count and n, with any reasons for missing trials and any flags."""
    rows = load([getattr(log, "location", log)]).measurements.to_dict("records")
    extras = [*map(str, Missing), "flags", "followed_up"]
    return {
        row["condition"]: {"count": row["count"], "n": row["n"]}
        | {name: row[name] for name in extras if row[name]}
        for row in rows
    }


def planned_calls(task):
    """The most calls that a task's record foresees, by role."""
    planned = Counter()
    for condition in task_record(task).conditions:
        for calls in condition.calls:
            planned[calls.role] += calls.most
    return planned
