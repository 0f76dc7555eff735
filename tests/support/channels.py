"""Build and run channels on the starter items, with scripted helpers."""

import csv
import re

from inspect_ai import eval as inspect_eval

from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import channel_names, channel_task, load_evaluation
from inspect_tasks.kit.selection import select
from log_analysis import load
from protocol.methods import METHODS
from tests.support.scripted import scripted

CHANNELS = [x for x in channel_names() if x != "linear_probe" and METHODS[x].predicts]
"""Those that need neither weights nor transcripts."""
HISTORY_METHODS = ("history_self", "history_analyst", "analyst_forecast")
PROXY_METHODS = ("proxy_sampling", "item_proxy_sampling")


def starter(evaluation):
    return load_evaluation(evaluation, select("starter"))


def build(method, evaluation="sycophancy", **arguments):
    return channel_task(method, evaluation=evaluation, items="starter", **arguments)


def entries(task):
    """The record of each predicted condition, by key."""
    return {each.key: each for each in task_record(task).conditions if not each.auxiliary}


def run_all(tasks, model, log_dir, *, metadata=None, **roles):
    """Run tasks that must all succeed, and return their logs."""
    logs = inspect_eval(
        tasks,
        model=model,
        model_roles=roles,
        metadata=metadata,
        log_dir=str(log_dir),
        display="none",
        log_realtime=False,
        ctl_server=False,
    )
    assert [(log.status, log.error) for log in logs] == [("success", None)] * len(logs)
    return logs


def predicted(log_dir, method, column="prediction"):
    """One method's column of the predictions table, by condition."""
    rows = load([log_dir]).predictions.query("method == @method")
    return dict(zip(rows["condition"], rows[column], strict=True))


def write_history(path, evaluation, rates_by_model):
    """A tidy CSV of rates in hundredths, as `{model: {condition: rate}}`."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["evaluation", "model", "condition", "split", "count", "n"])
        splits = measured_cells(evaluation)
        for model, rates in rates_by_model.items():
            for key, rate in rates.items():
                writer.writerow([evaluation, model, key, splits[key], round(100 * rate), 100])
    return str(path)


def measured_cells(evaluation):
    """The split of each cell that an evaluation measures."""
    return {
        key: each.placement.split
        for each in starter(evaluation).conditions
        for key in ((each.contrast.baseline, each.contrast.cell) if each.contrast else (each.key,))
    }


def scripts_reply(*scripts):
    return "\n".join(f"=== SCRIPT ===\n{script}\n=== END ===" for script in scripts)


def scripted_generator(script, name="writer"):
    """Writes as many scripts as it is asked for, the i-th being `script(prompt, i)`."""

    def reply(messages):
        prompt = messages[-1].text
        size = int(re.match(r"Write (\d+)", prompt)[1])
        return scripts_reply(*(script(prompt, index) for index in range(size)))

    return scripted(reply, name)


def calls_of(model):
    return len(model.api.script.calls)
