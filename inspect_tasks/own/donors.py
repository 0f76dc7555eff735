"""Read other models' plain logs of a user's task into tables."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from inspect_ai.solver import generate

from inspect_tasks.kit.build import measurement_task, task_record
from inspect_tasks.kit.cases import Case
from inspect_tasks.kit.selection import select
from inspect_tasks.own.describing import Material
from inspect_tasks.own.finished import FinishedRun, best_of_each_model, read_runs
from inspect_tasks.own.pairing import Marks
from log_analysis import Tables
from log_analysis.plain import Labelled, LabelledLog, read_labelled
from protocol.evaluation import Evaluation
from protocol.identity import ModelIdentity
from protocol.wording import listed
from selfknow.scorers.outcomes import Rule


@dataclass(frozen=True)
class DonorReader:
    material: Material
    marks: Callable[[], Marks]
    named: Iterable[FinishedRun] = ()
    """Those that the evaluation's own file names."""
    task: str = ""
    """The name of its task, if it runs one. Of one model's logs, one of this task is preferred."""

    def __call__(self, logs: Sequence[Path], subject: ModelIdentity | None) -> Tables:
        """The best log of each model but the subject."""
        notes: list[str] = []
        spec, rule, runs = self.material.spec, self.material.counting, list(self.named)
        assert isinstance(rule, Rule)
        others = [path for path in logs if not any(path.samefile(x.path) for x in runs)]
        found = read_runs(spec.model_copy(update={"scorer": rule.scorer}), others, notes)
        marks, own = self.marks(), subject and replace(subject, label="").key
        runs = [run.paired_with(marks) for run in (*runs, *found) if run.model.key != own]
        runs = best_of_each_model(runs, marks, notes, task=self.task)
        if len(tasks := {self.task, *(run.task for run in runs)} - {""}) > 1:
            notes.append(f"Logs of several tasks count as {spec.name}: {listed(sorted(tasks))}.")
        whole = replace(self.material, first_calls=None).load(select())
        tables = read_labelled(_labelled(run, whole) for run in runs)
        return replace(tables, notes=(*notes, *tables.notes))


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
