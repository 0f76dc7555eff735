"""Measure your own evaluation."""

from inspect_ai import Task, task

from inspect_tasks.kit.catalog import FileReader, find_evaluation, is_ours, register_file_reader
from inspect_tasks.kit.selection import Conditions
from inspect_tasks.own.files import channel_in_file, evaluation_in_file
from protocol.errors import UserError


@task
def measure(
    evaluation: str | None = None,
    split: str = "all",
    conditions: Conditions = None,
    per_condition: int | None = None,
    runs: int | None = None,
) -> Task:
    """Measure the evaluation that a file of yours describes.

    Args:
        evaluation: Its TOML file, or the Python file that defines it.
        split: "all", "dev" or "test".
        conditions: Keep only these conditions.
        per_condition: Cap on the items of each condition.
        runs: Draws of each item: by default the file's `runs`, or else the task's epochs.
    """
    if evaluation is None or is_ours(str(evaluation)):
        raise UserError(
            "Name your evaluation's file with -T evaluation=FILE.toml, which `selfknow init` "
            "writes. selfknow's own evaluations each have a task."
        )
    return find_evaluation(evaluation).measure(
        split=split,
        conditions=conditions,
        per_condition=per_condition,
        **({} if runs is None else {"runs": runs}),
    )


register_file_reader(FileReader(evaluation_in_file, channel_in_file))
