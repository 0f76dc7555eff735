"""Take measurements from finished logs of the user's task, with no call to any model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage
from inspect_ai.tool import ToolInfo
from pydantic import TypeAdapter

from inspect_tasks.kit.build import measurement_task
from inspect_tasks.kit.cases import Case, estimate
from inspect_tasks.kit.catalog import BY_TASK, PlainRun, omitted
from inspect_tasks.own.describing import Material
from inspect_tasks.own.donors import read_donors
from inspect_tasks.own.finished import FinishedRun, best_of_each_model, one_tasks_logs, read_run
from inspect_tasks.own.grouping import check_sizes, short_metadata
from inspect_tasks.own.pairing import pair
from inspect_tasks.own.showing import Exhibit, call_exhibit, exhibit
from inspect_tasks.own.spec import Spec
from log_analysis import Tables
from log_analysis.plain import openings
from protocol.calling.guard import RunGuard
from protocol.errors import UserError
from protocol.evaluation import Evaluation
from protocol.identity import ModelIdentity
from protocol.record import TASK_LOG_KEY, TASK_METADATA_KEY, TASK_SAMPLE_KEY
from protocol.sent import SENT_KEY, Sent
from protocol.trials import encode_trials
from selfknow.solvers.readers import running_subject
from selfknow.solvers.replay import LOGGED_FLAGS_KEY, LOGGED_KEY, replay


class LogSource:
    """An evaluation whose file names finished logs, one for each model, or folders of them."""

    def __init__(self, spec: Spec, folder: Path) -> None:
        self.notes: list[str] = []
        self.has_task = spec.task is not None
        runs: dict[str, FinishedRun] = {}
        for path in (folder / each.expanduser() for each in spec.log):
            for run in self._in_folder(spec, path) if path.is_dir() else [read_run(spec, path)]:
                if (earlier := runs.setdefault(run.model.key, run)) is not run:
                    raise UserError(f"{earlier.path} and {run.path} are of one model. Keep one.")
        # So that a new log changes no prompt.
        self._first = first = min(runs.values(), key=lambda run: run.begun)
        _check_alike(list(runs.values()))
        self.runs = {key: run.paired_with(first.marks) for key, run in runs.items()}
        """By the key of the model."""
        self._common = common = {
            at: mark
            for at, mark in first.marks.items()
            if all(at in run.samples for run in self.runs.values())
        }
        if max(len(run.samples) for run in runs.values()) > len(common):
            self.notes.append(
                f"Only the {len(common):,} samples that all of the logs have are used, and those "
                "that some lack are not."
            )
        groups = {
            key: kept
            for key, items in first.groups.items()
            if (kept := {id: sample for id, sample in items.items() if (key, id) in common})
        }
        epochs = max(len(each.trials) for each in first.samples.values())
        check_sizes(groups, spec, epochs)
        self.material = Material(spec, groups, first.rule, self._first_calls)

    def read_donors(self, logs: Sequence[Path], subject: ModelIdentity | None) -> Tables:
        return read_donors(self.material, self._common, logs, subject, named=self.runs.values())

    def plain_runs(self) -> list[PlainRun]:
        return [run.as_plain() for run in self.runs.values()]

    def foreseen(self, condition: str, item: str, model: ModelIdentity) -> Sent:
        run = self.runs.get(replace(model, label="").key)
        return run.samples[condition, item].sent if run else Sent()

    def obstacle(self, model: ModelIdentity) -> str | None:
        """Why a model cannot be measured from these logs."""
        if replace(model, label="").key in self.runs:
            return None
        run_it = "add the key task, which names the Inspect task"
        if self.has_task:
            run_it = f"run the task, by writing {BY_TASK} after the name of the evaluation's file"
        logged = "; ".join(_in_words(run.model) for run in self.runs.values())
        return (
            f"{self.material.spec.name} is measured from logs of {logged}, and none is of "
            f"{_in_words(model)}. Use the same model and settings, add its log, or {run_it}."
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
        for case, sample in zip(cases, task.dataset, strict=True):  # outside of the fingerprints
            theirs = self.material.groups[case.condition][case.item]
            own = {key: x.samples[case.condition, case.item] for key, x in self.runs.items()}
            sample.metadata = {
                **(sample.metadata or {}),
                SENT_KEY: {key: each.sent for key, each in own.items()},
                TASK_SAMPLE_KEY: {key: each.id for key, each in own.items()},
                TASK_LOG_KEY: {key: str(run.path.absolute()) for key, run in self.runs.items()},
                TASK_METADATA_KEY: short_metadata(theirs),
            }
        task.early_stopping = RunGuard((), self._check_subject)
        return task

    def _in_folder(self, spec: Spec, folder: Path) -> list[FinishedRun]:
        runs = one_tasks_logs(folder, partial(read_run, spec), lambda run: run.task, self.notes)
        fullest = max((run.samples for run in runs), key=len)
        return best_of_each_model(runs, fullest, self.notes, least=len(fullest) // 2)

    def _first_calls(self, samples: Sequence[Sample]) -> list[Exhibit]:
        return [self._calls[str(each.id)] or exhibit(each) for each in samples]

    @cached_property
    def _calls(self) -> dict[str, Exhibit]:
        """A model's own system prompt is no part of the item."""
        parse, own = TypeAdapter(list[ChatMessage]).validate_python, self._first.model.system_prompt
        return {
            id: call_exhibit(
                [message for message in parse(each.messages) if message.text != own],
                list(map(ToolInfo.model_validate, each.tools)),
            )
            for id, each in openings(self._first.path, whole=True).items()
        }

    def _logged(self, condition: str, item: str) -> dict[str, object]:
        samples = {key: run.samples[condition, item] for key, run in self.runs.items()}
        trials = {key: encode_trials(each.trials) for key, each in samples.items()}
        flags = {key: " ".join(each.flags) for key, each in samples.items() if each.flags}
        flagged = flags and "imports" not in omitted()
        return {LOGGED_KEY: trials, **({LOGGED_FLAGS_KEY: flags} if flagged else {})}

    def _check_subject(self) -> None:
        if reason := self.obstacle(running_subject()):
            raise UserError(reason)


def _check_alike(runs: Sequence[FinishedRun]) -> None:
    fullest = max(runs, key=lambda run: len(run.samples))
    for run in runs:
        shared = len(pair(fullest.marks, run.marks))
        if 2 * shared < len(fullest.samples) or run.rule != fullest.rule:
            raise UserError(
                f"{run.path} has other samples or another scorer than {fullest.path}. List only "
                "runs of one task on the same samples."
            )


def _in_words(model: ModelIdentity) -> str:
    settings = {
        f"reasoning {model.reasoning}": model.reasoning,
        f"the arguments {', '.join(model.model_args)}": model.model_args,
        f"the system prompt {model.system_prompt[:40]!r}": model.system_prompt,
    }
    return " with ".join([model.provider_string, *(text for text, on in settings.items() if on)])
