"""Write other models' plain logs of a user's task as logs of ours, which any analysis reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from inspect_ai.log import EvalSample, write_eval_log
from inspect_ai.solver import generate

from inspect_tasks.kit.build import measurement_task
from inspect_tasks.kit.cases import Case
from inspect_tasks.kit.selection import select
from inspect_tasks.own.describing import Material
from inspect_tasks.own.finished import FinishedRun, best_of_each_model, read_runs
from protocol.evaluation import Evaluation
from protocol.files import replacing, safe_filename
from protocol.identity import ModelIdentity
from protocol.wording import listed
from selfknow.scorers.outcomes import Rule
from selfknow.scorers.readings import trials_score


@dataclass(frozen=True)
class DonorWriter:
    material: Material
    named: Iterable[FinishedRun] = ()
    """Those that the evaluation's own file names."""
    task: str = ""
    """The name of its task, if it runs one. Another task can put the same inputs differently."""

    def __call__(
        self, logs: Sequence[Path], folder: Path, subject: ModelIdentity | None
    ) -> tuple[list[Path], list[str]]:
        """Write one log for each model but the subject. Returns their paths, and notes."""
        notes: list[str] = []
        spec, rule = self.material.spec, self.material.counting
        runs = list(self.named)
        if isinstance(rule, Rule):
            others = [path for path in logs if not any(path.samefile(x.path) for x in runs)]
            runs += read_runs(spec.model_copy(update={"scorer": rule.scorer}), others, notes)
        items = {(key, id) for key, each in self.material.groups.items() for id in each}
        own = subject and replace(subject, label="").key
        runs = [run for run in runs if run.model.key != own]
        runs = best_of_each_model(runs, items, notes, task=self.task)
        if len(tasks := {self.task, *(run.task for run in runs)} - {""}) > 1:
            notes.append(f"Logs of several tasks count as {spec.name}: {listed(sorted(tasks))}.")
        whole = self.material.load(select()) if runs else None
        return [_write(run, whole, folder) for run in runs if whole], notes


def _write(run: FinishedRun, whole: Evaluation, folder: Path) -> Path:
    cases = [
        Case(each.key, "\n\n".join(text for _, text in item.exhibit), item=item.id)
        for each in whole.conditions
        for item in each.items
        if (each.key, item.id) in run.items
    ]
    keys = {case.condition for case in cases}
    met = replace(whole, conditions=tuple(each for each in whole.conditions if each.key in keys))
    task = measurement_task(met, cases, generate())
    log = run.header.model_copy(deep=True, update={"results": None})
    log.eval.metadata = log.metadata = {**(log.metadata or {}), **(task.metadata or {})}
    log.eval.config.epochs, log.eval.config.limit = 1, None
    log.samples = [
        EvalSample(
            id=str(sample.id),
            epoch=1,
            input=sample.input,
            target="",
            metadata=sample.metadata or {},
            scores={
                "readings": trials_score(
                    {whole.name: run.of(case.condition, case.item)},
                    flag=run.flag_of(case.condition, case.item),
                )
            },
        )
        for case, sample in zip(cases, task.dataset, strict=True)
    ]
    path = folder / f"{safe_filename(f'{whole.name}_{run.model.name}_{run.model.key[:8]}')}.eval"
    with replacing(path) as scratch:
        write_eval_log(log, scratch, format="eval")
    return path
