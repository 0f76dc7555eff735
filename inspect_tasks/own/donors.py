"""Read other models' plain logs of a user's task into tables."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from inspect_ai.solver import generate

from inspect_tasks.kit.build import measurement_task, task_record
from inspect_tasks.kit.cases import Case
from inspect_tasks.kit.catalog import PlainRun
from inspect_tasks.kit.selection import select
from inspect_tasks.own.describing import Material
from inspect_tasks.own.finished import FinishedRun, best_of_each_model, read_run, readable
from inspect_tasks.own.pairing import Marks
from log_analysis import Tables
from log_analysis.plain import Labelled, LabelledLog, read_labelled
from protocol.errors import say_once
from protocol.evaluation import Evaluation
from protocol.identity import ModelIdentity
from protocol.wording import listed
from selfknow.scorers.outcomes import Rule


def read_donors(
    material: Material,
    marks: Marks,
    logs: Sequence[Path],
    subject: ModelIdentity | None,
    *,
    named: Collection[FinishedRun] = (),
    task: str = "",
) -> Tables:
    """The best log of each model but the subject, of these and those that the file has `named`."""
    notes: list[str] = []
    spec = material.spec
    others = [path for path in logs if not any(path.samefile(run.path) for run in named)]
    found = _readable(material, others, notes)
    own = subject and replace(subject, label="").key
    runs = [run.paired_with(marks) for run in (*named, *found) if run.model.key != own]
    runs = best_of_each_model(runs, marks, notes, task=task)
    if len(tasks := {task, *(run.task for run in runs)} - {""}) > 1:
        notes.append(f"Logs of several tasks count as {spec.name}: {listed(sorted(tasks))}.")
    whole = replace(material, first_calls=None).load(select())
    tables = read_labelled(_labelled(run, whole) for run in runs)
    return replace(tables, notes=(*notes, *tables.notes))


def read_plain(material: Material, marks: Marks, logs: Sequence[Path]) -> list[PlainRun]:
    """The best log of each model."""
    notes: list[str] = []
    runs = [run.paired_with(marks) for run in _readable(material, logs, notes)]
    runs = best_of_each_model(runs, marks, notes)
    for note in notes:
        say_once(note)
    return [run.as_plain() for run in runs]


def _readable(material: Material, logs: Sequence[Path], notes: list[str]) -> list[FinishedRun]:
    assert isinstance(material.counting, Rule)
    spec = material.spec.model_copy(update={"scorer": material.counting.scorer})
    return readable(logs, partial(read_run, spec), notes)


def _labelled(run: FinishedRun, whole: Evaluation) -> LabelledLog:
    items = [(each.key, item.id) for each in whole.conditions for item in each.items]
    items = [at for at in items if at in run.samples]
    keys = {key for key, _ in items}
    met = replace(whole, conditions=tuple(each for each in whole.conditions if each.key in keys))
    task = measurement_task(met, [Case(key, "", item) for key, item in items], generate())
    samples = [
        Labelled(each.id, *at, [each.trials], each.flags, each.sent)
        for at, each in ((at, run.samples[at]) for at in items)
    ]
    return LabelledLog(run.path, task_record(task), samples)
