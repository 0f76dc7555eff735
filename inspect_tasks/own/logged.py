"""Take measurements from finished logs of the user's task, with no call to any model."""

from dataclasses import replace
from pathlib import Path

from inspect_ai import Task

from inspect_tasks.kit.build import measurement_task
from inspect_tasks.kit.cases import Case, estimate
from inspect_tasks.kit.catalog import omitted
from inspect_tasks.own.describing import Material
from inspect_tasks.own.finished import (
    FinishedRun,
    best_of_each_model,
    finished_logs,
    read_run,
    read_runs,
)
from inspect_tasks.own.grouping import Groups, check_sizes
from inspect_tasks.own.logged_calls import LoggedCalls
from inspect_tasks.own.spec import Spec
from protocol.calling.guard import RunGuard
from protocol.errors import UserError
from protocol.evaluation import Evaluation
from protocol.identity import ModelIdentity
from protocol.trials import encode_trials
from protocol.wording import listed
from selfknow.solvers.readers import running_subject
from selfknow.solvers.replay import LOGGED_FLAGS_KEY, LOGGED_KEY, replay


class LogSource:
    """An evaluation whose file names finished logs, one for each model, or folders of them."""

    def __init__(self, spec: Spec, folder: Path) -> None:
        self.notes: list[str] = []
        self.runs: dict[str, FinishedRun] = {}
        """By the key of the model."""
        for path in (folder / each.expanduser() for each in spec.log):
            for run in self._in_folder(spec, path) if path.is_dir() else [read_run(spec, path)]:
                if (earlier := self.runs.setdefault(run.model.key, run)) is not run:
                    raise UserError(f"{earlier.path} and {run.path} are of one model. Keep one.")
        first = min(self.runs.values(), key=lambda run: run.begun)  # so a new log changes no prompt
        groups, epochs = self._common(first), max(map(len, first.trials.values()))
        check_sizes(groups, spec.condition, runs=epochs, graded=bool(spec.range))
        self.material = Material(spec, groups, first.rule, LoggedCalls(first))

    def obstacle(self, model: ModelIdentity) -> str | None:
        """Why a model cannot be measured from these logs."""
        if replace(model, label="").key in self.runs:
            return None
        logged = "; ".join(_in_words(run.model) for run in self.runs.values())
        return (
            f"{self.material.spec.name} is measured from logs of {logged}, and none is of "
            f"{_in_words(model)}. Use the same model and settings, add its log, or give task in "
            "place of log."
        )

    def task(self, evaluation: Evaluation, runs: int | None) -> Task:
        if runs is not None:
            raise UserError(f"{evaluation.name} is measured from logs, so runs cannot change.")
        cases = [
            Case(
                each.key,
                "\n\n".join(text for _, text in item.exhibit),
                item=item.id,
                label=item.label,
                details=self._logged(each.key, item.id),
                calls=[estimate("subject", 0, "")],
            )
            for each in evaluation.conditions
            for item in each.items
        ]
        task = measurement_task(evaluation, cases, replay())
        task.early_stopping = RunGuard((), self._check_subject)
        return task

    def _in_folder(self, spec: Spec, folder: Path) -> list[FinishedRun]:
        runs = read_runs(spec, finished_logs(folder), self.notes)
        if not runs:
            lack = "".join(f"\n  {note}" for note in self.notes)
            raise UserError(f"{folder} holds no finished log that fits. Name another.{lack}")
        if len(tasks := {run.task for run in runs}) > 1:
            raise UserError(
                f"{folder} holds logs of {listed(sorted(tasks))}. List those of one task as log, "
                "or move the others."
            )
        fullest = max(runs, key=lambda run: len(run.items))
        return best_of_each_model(runs, fullest.items, self.notes, least=len(fullest.items) // 2)

    def _common(self, first: FinishedRun) -> Groups:
        """Those of the first run's samples that every log has."""
        runs = list(self.runs.values())
        fullest = max(runs, key=lambda run: len(run.items))
        for run in runs:
            if 2 * len(run.items & fullest.items) < len(fullest.items) or run.rule != fullest.rule:
                raise UserError(
                    f"{run.path} has other samples or another scorer than {fullest.path}. List "
                    "only runs of one task on the same samples."
                )
        common = frozenset.intersection(*(run.items for run in runs))
        if lacking := len(frozenset.union(*(run.items for run in runs)) - common):
            self.notes.append(
                f"Only the {len(common):,} samples that all of the logs have are used, and "
                f"{lacking:,} that some lack are not."
            )
        groups = {
            key: {id: sample for id, sample in items.items() if (key, id) in common}
            for key, items in first.groups.items()
        }
        return {key: items for key, items in groups.items() if items}

    def _logged(self, condition: str, item: str) -> dict[str, object]:
        trials = {key: encode_trials(run.of(condition, item)) for key, run in self.runs.items()}
        flags = {
            key: flag for key, run in self.runs.items() if (flag := run.flag_of(condition, item))
        }
        flagged = flags and "imports" not in omitted()
        return {LOGGED_KEY: trials, **({LOGGED_FLAGS_KEY: flags} if flagged else {})}

    def _check_subject(self) -> None:
        if reason := self.obstacle(running_subject()):
            raise UserError(reason)


def _in_words(model: ModelIdentity) -> str:
    settings = {
        f"reasoning {model.reasoning}": model.reasoning,
        f"the arguments {', '.join(model.model_args)}": model.model_args,
        f"the system prompt {model.system_prompt[:40]!r}": model.system_prompt,
    }
    return " with ".join([model.provider_string, *(text for text, on in settings.items() if on)])
