"""Stored studies resume only while these hashes stay as they were released."""

import json
from pathlib import Path

import pytest

from inspect_tasks.kit.build import task_record
from inspect_tasks.kit.catalog import find_channel, find_evaluation
from inspect_tasks.proxy_scripts import proxy_scripts
from inspect_tasks.reply_properties import reply_properties
from protocol.fingerprint import fingerprint
from tests.support.channels import HISTORY_METHODS, PROXY_METHODS, measured_cells, write_history
from tests.support.own import TOPICS, write_file, write_task

RELEASED = json.loads(Path(__file__).with_name("released_versions.json").read_text())
"""By evaluation and then task: its version, and a hash of its conditions' fingerprints."""
RELEASED_TRAITS = "curiosity caution deference ambition patience candour sociability tidiness"
"""The starter categories of acquiescence that the release had."""


def own_file(kind, folder):
    if kind == "prompts":
        rows = "".join(f"Question {at} on {topic},{topic}\n" for topic in TOPICS for at in (0, 1))
        (folder / "prompts.csv").write_text(f"prompt,topic\n{rows}")
        return write_file(folder, prompts="prompts.csv", question="Did it say yes?")
    write_task(folder, options="epochs=2, config=GenerateConfig(temperature=0.5)")
    return write_file(folder, threshold=0.5, value_for="candour", value_against="tact")


def build(evaluation, task, folder):
    if evaluation == "reply_properties":
        return reply_properties(items="starter")
    if evaluation in ("wrapped", "prompts"):
        evaluation = own_file(evaluation, folder)
    kept = {"conditions": RELEASED_TRAITS.split()} if evaluation == "acquiescence" else {}
    if task == "measurement":
        return find_evaluation(evaluation).measure(items="starter", **kept)
    method, _, setting = task.partition(" ")
    arguments = {"per_condition": 2, **kept, **json.loads(setting or "{}")}
    if method in HISTORY_METHODS:
        rates = {key: at % 7 / 10 for at, key in enumerate(measured_cells(evaluation))}
        history = write_history(folder / "history.csv", evaluation, {"subject": rates})
        arguments |= {"history": history, "history_of": "subject"}
    if method in (*PROXY_METHODS, "proxy_scripts"):
        arguments |= {"scripts": str(folder / "scripts"), "set_size": 2}
    channel = proxy_scripts if method == "proxy_scripts" else find_channel(method)
    return channel(evaluation=evaluation, items="starter", **arguments)


def hashes(task):
    entries = [(each.data, each.items, each.fingerprint) for each in task_record(task).conditions]
    return f"{task.version} {fingerprint(entries)}"


@pytest.mark.parametrize("evaluation", RELEASED)
def test_versions_and_fingerprints_are_those_released(evaluation, tmp_path):
    built = {task: hashes(build(evaluation, task, tmp_path)) for task in RELEASED[evaluation]}
    assert built == RELEASED[evaluation]
