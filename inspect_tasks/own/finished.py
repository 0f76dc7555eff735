"""Read the logs that a user's task left when plain Inspect ran it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog, EvalSample, read_eval_log

from inspect_tasks.kit.catalog import PlainRun
from inspect_tasks.own.grouping import Groups, group
from inspect_tasks.own.pairing import Marks, marks, pair
from inspect_tasks.own.spec import Spec
from log_analysis.conversations import SampleTrials
from log_analysis.plain import openings, plain_logs
from protocol.errors import UserError
from protocol.identity import ModelIdentity, reasoning_setting
from protocol.sent import Sent
from protocol.trials import Missing, Trial
from protocol.user_files import refuse_pointer
from protocol.wording import listed
from selfknow.scorers.outcomes import Rule, choose_scorer, read_outcome, reply_flags

T = TypeVar("T")


class FinishedSample(NamedTuple):
    id: str
    trials: list[Trial]
    """One for each epoch."""
    flags: list[str]
    sent: Sent
    epochs: list[int]


@dataclass(frozen=True)
class FinishedRun:
    """One log, as far as it bears on an evaluation."""

    path: Path
    task: str
    begun: tuple[float, float]
    """A log's own time is only to the second, so the file's follows it."""
    model: ModelIdentity
    rule: Rule
    groups: Groups
    samples: dict[tuple[str, str], FinishedSample]
    """By condition and item."""
    marks: Marks

    def paired_with(self, items: Marks) -> "FinishedRun":
        """With only the samples that are among these items, and under their ids."""
        paired = pair(items, self.marks).items()
        samples = {ours: self.samples[theirs] for theirs, ours in paired}
        return replace(self, samples=samples, marks={at: items[at] for at in samples})

    def as_plain(self) -> PlainRun:
        samples = [
            SampleTrials(each.id, epoch, *at, [trial])
            for at, each in self.samples.items()
            for epoch, trial in zip(each.epochs, each.trials, strict=True)
        ]
        return PlainRun(self.path, self.model, samples)


def readable(paths: Iterable[Path], read: Callable[[Path], T], notes: list[str]) -> list[T]:
    """What can be read of these logs. Why each other cannot is added to `notes`."""
    found = []
    unfit: defaultdict[str, list[str]] = defaultdict(list)
    for path in paths:
        try:
            found.append(read(path))
        except UserError as error:
            unfit[str(error).replace(str(path), "it")].append(path.name)
    notes += [f"Passed over {listed(names, most=3)}: {why}" for why, names in unfit.items()]
    return found


def one_tasks_logs(
    folder: Path, read: Callable[[Path], T], task_of: Callable[[T], str], notes: list[str]
) -> list[T]:
    """As `readable`, of a folder that stands for one task."""
    if not (found := readable(plain_logs([folder]), read, notes)):
        raise UserError(
            f"{folder} holds no finished log that fits. Name a folder of the .eval files that "
            "`inspect eval` wrote." + "".join(f"\n  {note}" for note in notes)
        )
    if len(tasks := set(map(task_of, found))) > 1:
        raise UserError(
            f"{folder} holds logs of {listed(sorted(tasks))}. Name those of one task, or move the "
            "others."
        )
    return found


def best_of_each_model(
    runs: Iterable[FinishedRun],
    items: Collection[tuple[str, str]],
    notes: list[str],
    *,
    least: int = 1,
    task: str = "",
) -> list[FinishedRun]:
    """The run with the most of these items and, among equals, one of `task`, then the newest."""
    shared = [(sum(at in items for at in run.samples), run) for run in runs]
    shared.sort(key=lambda pair: (pair[0], pair[1].task == task, pair[1].begun), reverse=True)
    best: dict[str, FinishedRun] = {}
    for count, run in shared:
        if count < least:
            notes.append(f"Passed over {run.path.name}: it has {count} of the {len(items)} items.")
        elif (kept := best.setdefault(run.model.key, run)) is not run:
            notes.append(f"Passed over {run.path.name}: {kept.path.name} is of the same model.")
    return list(best.values())


def read_finished(path: Path) -> EvalLog:
    """A finished log with its samples, less their bulk."""
    if not path.is_file():
        raise UserError(f"{path} is not a file. Name the .eval log of a finished run.")
    refuse_pointer(path)
    try:
        log = read_eval_log(path, exclude_fields={"events", "store", "attachments"})
    except Exception as error:
        raise UserError(
            f"{path} is not a whole Inspect log. Copy it again, or run the task again. ({error})"
        ) from error
    if log.status != "success" or log.invalidated:
        state = "has invalidated samples" if log.invalidated else f"has the status {log.status}"
        raise UserError(f"{path} {state}. Finish it first with `inspect eval-retry`.")
    if not log.samples:
        raise UserError(f"{path} holds no samples. Run the task without --no-log-samples.")
    if not score_names(log):
        raise UserError(f"{path} holds no scores. Add some with `inspect score --scorer NAME`.")
    return log


def distinct_samples(log: EvalLog) -> list[Sample]:
    """Each sample once, as its first sound epoch left it: a solver may add metadata."""
    chosen = sorted(log.samples or (), key=lambda s: (s.error is None, -s.epoch))
    return [
        Sample(input=each.input, choices=each.choices, id=each.id, metadata=each.metadata)
        for each in {str(each.id): each for each in chosen}.values()
    ]


def score_names(log: EvalLog) -> list[str]:
    return list(dict.fromkeys(name for each in log.samples or () for name in each.scores or ()))


def read_run(spec: Spec, path: Path) -> FinishedRun:
    log = read_finished(path)
    names = score_names(log)
    if spec.scorer and spec.scorer not in names:
        raise UserError(f"{path} has no score {spec.scorer!r}, only {listed(names)}.")
    scorer = choose_scorer(spec.scorer, names)
    rule = Rule(scorer, spec.score_key, spec.threshold, spec.invert, spec.range)
    groups = group(distinct_samples(log), spec)
    began = openings(path)
    by_id = {id: FinishedSample(id, [], [], each.sent, []) for id, each in began.items()}
    for sample in log.samples or ():
        own = by_id[str(sample.id)]
        own.trials.append(_trial(rule, sample))
        own.epochs.append(sample.epoch)
        own.flags.extend([*reply_flags(sample.output), *["limit_reached"] * bool(sample.limit)])
    return FinishedRun(
        path,
        task=log.eval.task.rpartition("/")[2],
        begun=(datetime.fromisoformat(log.eval.created).timestamp(), path.stat().st_mtime),
        model=_identity(log),
        rule=rule,
        groups=groups,
        samples={(key, id): by_id[str(x.id)] for key in groups for id, x in groups[key].items()},
        marks=marks(groups, lambda sample: began[str(sample.id)].given),
    )


def _trial(rule: Rule, sample: EvalSample) -> Trial:
    if sample.error:
        return Missing.ERROR
    score = (sample.scores or {}).get(rule.scorer)
    return read_outcome(rule, score, sample.output, sample.messages, sample=sample.id)


def _identity(log: EvalLog) -> ModelIdentity:
    config = log.eval.model_generate_config.merge(log.plan.config)
    reasoning, prompt = reasoning_setting(dict(config)), config.system_message or ""
    return ModelIdentity(log.eval.model, reasoning, log.eval.model_args, prompt)
