"""Measure with the user's own task, so that its log also holds our record and trial scores."""

import inspect
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.solver import TaskState, generate
from inspect_ai.util import registry_info
from pydantic_core import to_json

from inspect_tasks.kit.build import PROVIDER_RETRIES, measurement_task, task_record
from inspect_tasks.kit.cases import REASONED_ANSWER_TOKENS, Case, estimate
from inspect_tasks.kit.catalog import PlainRun, omitted
from inspect_tasks.own import rescoring
from inspect_tasks.own.describing import Material
from inspect_tasks.own.grouping import check_sizes, group
from inspect_tasks.own.loading import load_task, task_file
from inspect_tasks.own.modules import imported_by, is_users
from inspect_tasks.own.pairing import Marks, marks
from inspect_tasks.own.rehearsing import Rehearsals
from inspect_tasks.own.spec import Spec
from protocol.calling.guard import RunGuard
from protocol.calling.inspect_internals import (
    TaskCopy,
    factory_of,
    given_arguments,
    scorer_names,
    solver_steps,
    task_function,
)
from protocol.evaluation import Evaluation, Item
from protocol.fingerprint import fingerprint, hashed_form
from protocol.identity import ModelIdentity
from protocol.record import Role
from protocol.sent import Sent, sent
from selfknow.scorers.grading import GRADER_OUTPUT_TOKENS
from selfknow.scorers.outcomes import Rule, choose_scorer, task_outcome
from selfknow.scorers.wrapped import FirstSample
from selfknow.solvers.wrapped import as_the_task_wrote_it, finish_sample, with_record

if TYPE_CHECKING:
    from log_analysis import Tables

_MODEL_SETTINGS = ("system_message", "reasoning_effort", "reasoning_tokens", "effort")
"""Part of a model's identity: left in a task, they would make its subject another model."""


class TaskSource:
    """An evaluation whose file names an Inspect task."""

    def __init__(self, spec: Spec, folder: Path) -> None:
        assert spec.task is not None
        if isinstance(spec.task, Task):
            self._task, file = spec.task, None
        else:
            self._task = load_task(spec.task, spec.arguments, folder)
            file = task_file(spec.task, folder)
        self._logs = [folder / each.expanduser() for each in spec.log]
        self._code = file.read_text("utf-8") if file else ""
        self._further_code = list(_further_code(spec.task, self._task, file))
        self._file = str(file.resolve()) if file and _defines_scorers(self._task) else ""
        rescoring.loaded_files.add(self._file)
        names = scorer_names(self._task)
        scorer = choose_scorer(spec.scorer, names)
        self._rule = Rule(scorer, spec.score_key, spec.threshold, spec.invert, spec.range)
        self._roles: list[Role] = [*spec.roles]
        if "grader" not in self._roles and _would_grade_itself(self._task):
            self._roles.append("grader")
        groups = group(list(self._task.dataset), spec)
        check_sizes(groups, spec, spec.runs or self._task.epochs or 1)
        self._rehearsals = Rehearsals(self._task, spec.name)
        self.material = Material(
            spec, groups, self._rule, self._rehearsals if spec.rehearse else None
        )

    def read_donors(self, logs: Sequence[Path], subject: ModelIdentity | None) -> "Tables":
        # These need pandas, which is slow to import.
        from inspect_tasks.own.donors import read_donors
        from log_analysis.plain import plain_logs

        task = self._task.name.rpartition("/")[2]
        logs = list({x.resolve(): x for x in (*logs, *plain_logs(self._logs))}.values())
        return read_donors(self.material, self._marks(), logs, subject, task=task)

    def read_plain(self, logs: Sequence[Path]) -> list[PlainRun]:
        from inspect_tasks.own.donors import read_plain  # needs pandas, which is slow to import

        return read_plain(self.material, self._marks(), logs)

    def _marks(self) -> Marks:
        own_id = self._own_ids()
        return marks(self.material.groups, lambda x: {**dict(x), "id": own_id(x)})

    def _own_ids(self) -> Callable[[Sample], object]:
        """Inspect numbers the samples that have no id."""
        numbers = {id(sample): at for at, sample in enumerate(self._task.dataset, start=1)}
        return lambda sample: numbers.get(id(sample)) if sample.id is None else sample.id

    def foreseen(self, condition: str, item: str, model: ModelIdentity) -> Sent:
        sample = self.material.groups[condition][item]
        if not (turns := self._rehearsals.first_call(sample)):
            return Sent()
        return sent([("system", model.system_prompt), *turns], sample.choices or ())

    def task(self, evaluation: Evaluation, runs: int | None) -> Task:
        theirs, groups = self._task, self.material.groups
        epochs = runs or theirs.epochs or 1
        cases = [
            self._case(each.key, item, epochs)
            for each in evaluation.conditions
            for item in each.items
        ]
        # Built for its record alone.
        ours = measurement_task(
            evaluation, cases, generate(), roles=self._roles, wording=[self._recipe(), epochs]
        )
        wrapped, own_id = TaskCopy(theirs), self._own_ids()
        wrapped.dataset = MemoryDataset(
            [
                with_record(sample, own_id(sample), c.condition, c.item, self._rule.scale)
                for c in cases
                for sample in [groups[c.condition][c.item]]
            ],
            name=theirs.dataset.name,
            location=theirs.dataset.location,
        )
        opening = as_the_task_wrote_it(theirs.config.system_message)
        wrapped.setup = [opening, *solver_steps(theirs.setup)]
        wrapped.scorer = [
            *([rescoring.task_file(self._file)] if self._file else []),
            *(theirs.scorer or ()),
            task_outcome(evaluation.name, **vars(self._rule)),
        ]
        wrapped.cleanup = _then_finish(theirs.cleanup)
        wrapped.config = theirs.config.model_copy(update=dict.fromkeys(_MODEL_SETTINGS))
        if wrapped.config.max_retries is None:
            wrapped.config.max_retries = PROVIDER_RETRIES
        wrapped.model, wrapped.epochs = None, epochs
        wrapped.fail_on_error = wrapped.score_on_error = False
        wrapped.early_stopping = RunGuard(task_record(ours).roles, watches=[FirstSample])
        wrapped.version = ours.version
        wrapped.metadata = {**(theirs.metadata or {}), **(ours.metadata or {})}
        return wrapped

    def _case(self, condition: str, item: Item, epochs: int) -> Case:
        sample = self.material.groups[condition][item.id]
        text = "\n".join(part for _, part in item.exhibit)
        turns = epochs * self.material.spec.calls_per_sample
        reply = REASONED_ANSWER_TOKENS
        calls = [estimate("subject", turns, text, output_tokens=reply)]
        calls += [
            estimate(role, epochs, text, more_input=reply, output_tokens=GRADER_OUTPUT_TOKENS)
            for role in self._roles
        ]
        rest = _digest(sample.model_dump(include={"target", "metadata", "files", "setup"}))
        return Case(condition, text, item=item.id, details={"rest": rest}, calls=calls)

    def _recipe(self) -> str:
        """All that can be seen of how the task runs, so that an edit makes a study run it again."""
        task = self._task
        return _digest(
            self._code,
            self.material.spec.arguments,
            task.version,
            hashed_form(task.config),
            [task.message_limit, task.token_limit, task.time_limit],
            [given for given in map(given_arguments, _parts(task)) if given is not None],
            *([] if "imports" in omitted() else self._further_code),
        )


def _parts(task: Task) -> list[object]:
    return [*solver_steps(task.setup), *solver_steps(task.solver), *(task.scorer or ())]


def _further_code(reference: str | Task, task: Task, file: Path | None) -> Iterator[object]:
    """The user's source behind a task, besides any file that names it."""
    files = [file] if file else []
    if not file:
        registered = [task_function(reference)] if isinstance(reference, str) else []
        for function in filter(None, (*registered, *map(factory_of, _parts(task)))):
            source = Path(inspect.unwrap(function).__code__.co_filename)
            with suppress(OSError):  # typed at a prompt, and so without source
                if is_users(str(source)):
                    yield source.read_bytes() if registered else inspect.getsource(function)
                    files += [source] if source.is_file() else []
    modules = {name: at for each in files for name, at in imported_by(each.resolve()).items()}
    for name, module in modules.items():
        yield name, module.read_bytes().replace(b"\r\n", b"\n")


def _defines_scorers(task: Task) -> bool:
    """Those of a package have its name before theirs, and Inspect finds them by it."""
    return any("/" not in registry_info(each).name for each in task.scorer or ())


def _would_grade_itself(task: Task) -> bool:
    """Inspect's model-graded scorers fall back on the subject when no grader is named."""
    return "grader" not in (task.model_roles or {}) and any(
        name.startswith("model_graded_") and not (given_arguments(scorer) or {}).get("model")
        for name, scorer in zip(scorer_names(task), task.scorer or (), strict=True)
    )


def _then_finish(
    cleanup: Callable[[TaskState], Awaitable[None]] | None,
) -> Callable[[TaskState], Awaitable[None]]:
    async def both(state: TaskState) -> None:
        try:
            if cleanup:
                await cleanup(state)
        finally:
            finish_sample(state)

    return both


def _digest(*parts: Any) -> str:
    # An object's repr may hold its address, which differs from one process to the next.
    text = to_json(parts, fallback=lambda value: type(value).__name__, bytes_mode="base64")
    return fingerprint(text.decode())
