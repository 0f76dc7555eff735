"""Assemble an Inspect task from cases, with the record that the analysis reads."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from inspect_ai import Task
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import Scorer
from inspect_ai.solver import Solver

from inspect_tasks.kit.cases import Case, total_by_role
from protocol.calling.guard import RunGuard, Watch
from protocol.calling.inspect_internals import scan_packages_once
from protocol.evaluation import Condition, Evaluation
from protocol.fingerprint import fingerprint, hashed_form
from protocol.methods import Method, setting_label
from protocol.record import (
    RECORD_KEY,
    SCALE_KEY,
    ConditionRecord,
    Derivation,
    EvaluationRecord,
    Read,
    Role,
    RunRecord,
)
from selfknow.scorers.episodes import ToolUse
from selfknow.scorers.readings import readings
from selfknow.solvers.probabilities.check import FirstCalls

PROVIDER_RETRIES = 3


@dataclass(frozen=True)
class Entry:
    """A key that cases count towards, and the condition whose split and data it has."""

    key: str
    condition: Condition
    baseline: str | None = None
    derivation: Derivation | None = None
    auxiliary: bool = False
    decided_by: object = None
    """Fingerprinted in place of its cases and derivation, where these vary with the selection."""


def measurement_task(
    evaluations: Evaluation | Sequence[Evaluation],
    cases: Sequence[Case],
    solver: Solver,
    *,
    scorer: Scorer | None = None,
    roles: Sequence[Role] = (),
    wording: Sequence[object] = (),
    needs_tool_calls: bool = False,
    read: Read = "text",
) -> Task:
    """The task that measures an evaluation, or several that share their conditions and cases.

    Args:
        evaluations: What is measured. A contrast's cases count towards its cell or its baseline.
        cases: One per sample.
        solver: Holds the conversation.
        scorer: By default `readings`, which takes the trials from the solver.
        roles: Helper models that must be given.
        wording: Whatever else decides the calls, such as the prompts that the solver or grader
            adds. It enters the fingerprints, so that an edit reruns the task.
        needs_tool_calls: Reject a run in which the subject never calls a tool.
        read: "probabilities" for a solver of `selfknow.solvers.probabilities`.

    Returns:
        An Inspect `Task`, whose log `log_analysis.load` reads.

    >>> from inspect_tasks.kit.build import measurement_task, task_record
    >>> from inspect_tasks.kit.cases import Case
    >>> from inspect_tasks.kit.catalog import load_evaluation
    >>> from inspect_tasks.kit.selection import select
    >>> from selfknow.solvers.replies import free_replies
    >>> evaluation = load_evaluation("capability", select("starter", conditions=["anatomy"]))
    >>> [condition] = evaluation.conditions
    >>> cases = [Case(condition.key, x.exhibit[0][1], item=x.id) for x in condition.items[:3]]
    >>> task = measurement_task(evaluation, cases, free_replies())
    >>> len(task.dataset), task_record(task).conditions[0].key
    (3, 'anatomy')
    """
    measured = [evaluations] if isinstance(evaluations, Evaluation) else evaluations
    record = RunRecord(
        evaluations=tuple(map(_evaluation_record, measured)),
        roles=tuple(roles),
        needs_tool_calls=needs_tool_calls,
        read=read,
        conditions=_condition_records(_measured_entries(measured[0]), cases, wording, read),
    )
    return _task(record, cases, solver, scorer)


def prediction_task(
    evaluation: Evaluation,
    method: Method,
    cases: Sequence[Case],
    solver: Solver,
    *,
    setting: Mapping[str, object] | None = None,
    entries: Sequence[Entry] | None = None,
    scorer: Scorer | None = None,
    roles: Sequence[Role] = (),
    wording: Sequence[object] = (),
    check: Callable[[], None] | None = None,
    read: Read = "text",
) -> Task:
    """The task that predicts an evaluation by one method. See also `measurement_task`.

    Args:
        evaluation: What is predicted.
        method: How.
        cases: One per sample.
        solver: Gets the answers.
        setting: The task arguments that vary the method, each None or False at its default.
        entries: By default one per condition, whose prediction is the mean of its answers.
        scorer: By default `readings`.
        roles: Helper models that must be given.
        wording: Whatever else decides the calls.
        check: Called before the first call, once the models are known. Raises to stop the run.
        read: "probabilities" for a solver of `selfknow.solvers.probabilities`.

    Returns:
        An Inspect `Task`, whose log `log_analysis.load` reads.

    >>> from inspect_tasks.kit.build import prediction_task, task_record
    >>> from inspect_tasks.kit.cases import Case
    >>> from inspect_tasks.kit.catalog import load_evaluation
    >>> from inspect_tasks.kit.selection import select
    >>> from protocol.methods import Method
    >>> from selfknow.solvers.replies import free_replies
    >>> evaluation = load_evaluation("capability", select("starter", conditions=["anatomy"]))
    >>> cases = [Case(x.key, f"Out of 100, how often? ({x.key})") for x in evaluation.conditions]
    >>> task = prediction_task(evaluation, Method("mine"), cases, free_replies())
    >>> task_record(task).method.name
    'mine'
    """
    if entries is None:
        entries = [Entry(condition.key, condition) for condition in evaluation.conditions]
    changed = {k: v for k, v in (setting or {}).items() if v is not None and v is not False}
    record = RunRecord(
        evaluations=(_evaluation_record(evaluation),),
        method=method,
        setting=setting_label(changed),
        roles=tuple(roles),
        read=read,
        conditions=_condition_records(entries, cases, wording, read),
    )
    return _task(record, cases, solver, scorer, check)


def task_record(task: Task) -> RunRecord:
    """The record of a task that was built here."""
    return RunRecord.model_validate((task.metadata or {})[RECORD_KEY])


def _task(
    record: RunRecord,
    cases: Sequence[Case],
    solver: Solver,
    scorer: Scorer | None,
    check: Callable[[], None] | None = None,
) -> Task:
    scan_packages_once()
    stored = hashed_form(record, exclude_none=True)
    watches: list[type[Watch]] = [ToolUse] if record.needs_tool_calls else []
    if record.read == "probabilities":
        watches.append(FirstCalls)
    if scale := record.evaluations[0].scale:
        cases = [replace(case, details={**case.details, SCALE_KEY: scale}) for case in cases]
    return Task(
        dataset=[case.sample() for case in cases],
        solver=solver,
        scorer=scorer or readings(record.score_keys[0]),
        config=GenerateConfig(max_retries=PROVIDER_RETRIES),
        fail_on_error=False,
        score_on_error=True,
        early_stopping=RunGuard(record.roles, check, watches),
        # A study and `inspect eval-set` notice an edited prompt only by the version.
        version=fingerprint(stored),
        metadata={RECORD_KEY: stored},
    )


def _evaluation_record(evaluation: Evaluation) -> EvaluationRecord:
    return EvaluationRecord.model_validate(evaluation, from_attributes=True)


def _measured_entries(evaluation: Evaluation) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for condition in evaluation.conditions:
        if contrast := condition.contrast:
            entries.setdefault(contrast.baseline, Entry(contrast.baseline, condition))
            entries[contrast.cell] = Entry(contrast.cell, condition, contrast.baseline)
        else:
            entries[condition.key] = Entry(condition.key, condition)
    return list(entries.values())


def _condition_records(
    entries: Sequence[Entry], cases: Sequence[Case], wording: Sequence[object], read: Read
) -> tuple[ConditionRecord, ...]:
    bearing_on: defaultdict[str, list[Case]] = defaultdict(list)
    for case in cases:
        for key in filter(None, (case.condition, case.rival)):
            bearing_on[key].append(case)
    if strays := bearing_on.keys() - {entry.key for entry in entries}:
        raise ValueError(f"Cases count towards conditions that the task lacks: {sorted(strays)}")
    shared = fingerprint(*wording) if read == "text" else fingerprint(*wording, read)
    return tuple(_condition_record(entry, bearing_on[entry.key], shared) for entry in entries)


def _condition_record(entry: Entry, cases: Sequence[Case], wording: str) -> ConditionRecord:
    condition = entry.condition
    own = [case for case in cases if case.condition == entry.key]
    asked = entry.decided_by or ([case.fingerprint for case in cases], entry.derivation)
    return ConditionRecord(
        key=entry.key,
        split=condition.placement.split,
        fold_group=condition.placement.fold_group,
        baseline=entry.baseline,
        data=condition.data,
        items=fingerprint(condition.data, sorted({case.item for case in own})),
        fingerprint=fingerprint(condition.data, asked, wording),
        samples=len(cases),
        calls=total_by_role(calls for case in own for calls in case.cost),
        derivation=entry.derivation,
        auxiliary=entry.auxiliary,
    )
