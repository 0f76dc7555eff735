"""Take measurements from finished logs of the user's task, with no call to any model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog, EvalSample, read_eval_log, write_eval_log

from inspect_tasks.kit.build import measurement_task
from inspect_tasks.kit.cases import Case, estimate
from inspect_tasks.own.describing import Material
from inspect_tasks.own.grouping import Groups, check_sizes, group
from inspect_tasks.own.spec import Spec
from protocol.errors import UserError
from protocol.evaluation import Evaluation
from protocol.files import replacing, safe_filename
from protocol.identity import ModelIdentity, reasoning_setting
from protocol.trials import Missing, Trial, decode_trials, encode_trials
from scorers.outcomes import Rule, choose_scorer, read_outcome
from scorers.readings import trials_score
from solvers.guard import RunGuard
from solvers.readers import running_subject
from solvers.replay import LOGGED_KEY, replay


@dataclass(frozen=True)
class FinishedRun:
    """One log, as far as it bears on an evaluation."""

    path: Path
    header: EvalLog
    model: ModelIdentity
    rule: Rule
    groups: Groups
    trials: dict[str, list[Trial]]
    """By sample id, one for each epoch."""


class LogSource:
    """An evaluation whose file names finished logs, one for each model."""

    def __init__(self, spec: Spec, folder: Path) -> None:
        self.runs: dict[str, FinishedRun] = {}
        """By the key of the model."""
        for run in (_read_run(spec, folder / path.expanduser()) for path in spec.log):
            if (earlier := self.runs.setdefault(run.model.key, run)) is not run:
                raise UserError(f"{earlier.path} and {run.path} are of one model. Keep one.")
        first, *others = self.runs.values()
        for run in others:
            if (_item_ids(run), run.rule) != (_item_ids(first), first.rule):
                raise UserError(
                    f"{run.path} has other samples or another scorer than {first.path}. List only "
                    "runs of one task on the same samples."
                )
        epochs = max(map(len, first.trials.values()))
        check_sizes(first.groups, spec.condition, runs=epochs, graded=bool(spec.range))
        self.material = Material(spec, first.groups, first.rule)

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
                details={LOGGED_KEY: self._logged(each.key, item.id)},
                calls=[estimate("subject", 0, "")],
            )
            for each in evaluation.conditions
            for item in each.items
        ]
        task = measurement_task(evaluation, cases, replay())
        task.early_stopping = RunGuard((), self._check_subject)
        return task

    def write_others(
        self, evaluation: Evaluation, subject: ModelIdentity, folder: Path
    ) -> list[Path]:
        """Write the measurements of every model but the subject as logs of ours."""
        task, written = self.task(evaluation, None), []
        for key, run in self.runs.items():
            if key != replace(subject, label="").key:
                log = run.header.model_copy(deep=True, update={"results": None})
                log.eval.metadata = log.metadata = {**(log.metadata or {}), **(task.metadata or {})}
                log.eval.config.epochs, log.eval.config.limit = 1, None
                log.samples = list(_scored(task, evaluation.name, key))
                name = safe_filename(f"{evaluation.name}_{run.model.name}_{key[:8]}")
                written.append(folder / f"{name}.eval")
                with replacing(written[-1]) as scratch:
                    write_eval_log(log, scratch, format="eval")
        return written

    def _logged(self, condition: str, item: str) -> dict[str, float | str]:
        return {
            key: encode_trials(run.trials[str(run.groups[condition][item].id)])
            for key, run in self.runs.items()
        }

    def _check_subject(self) -> None:
        if reason := self.obstacle(running_subject()):
            raise UserError(reason)


def read_finished(path: Path) -> EvalLog:
    """A finished log with its samples, less their bulk."""
    if not path.is_file():
        raise UserError(f"{path} is not a file. Name the .eval log of a finished run.")
    try:
        log = read_eval_log(path, exclude_fields={"events", "store", "attachments"})
    except Exception as error:
        raise UserError(f"{path} is not a readable Inspect log ({error}). Check it.") from error
    if log.status != "success" or log.invalidated:
        state = "has invalidated samples" if log.invalidated else f"has the status {log.status}"
        raise UserError(f"{path} {state}. Finish it first with `inspect eval-retry`.")
    if not log.samples:
        raise UserError(f"{path} holds no samples. Run the task without --no-log-samples.")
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


def _read_run(spec: Spec, path: Path) -> FinishedRun:
    log = read_finished(path)
    scorer = choose_scorer(spec.scorer, score_names(log))
    rule = Rule(scorer, spec.score_key, spec.threshold, spec.invert, spec.range)
    groups = group(
        distinct_samples(log),
        spec.condition,
        rename=spec.rename,
        skip_unlabelled=spec.skip_unlabelled,
    )
    trials: defaultdict[str, list[Trial]] = defaultdict(list)
    for sample in log.samples or ():
        trials[str(sample.id)].append(_trial(rule, sample))
    header = log.model_copy(update={"samples": None, "reductions": None})
    return FinishedRun(path, header, _identity(log), rule, groups, trials)


def _trial(rule: Rule, sample: EvalSample) -> Trial:
    if sample.error:
        return Missing.ERROR
    score = (sample.scores or {}).get(rule.scorer)
    return read_outcome(rule, score, sample.output, sample.messages, sample=sample.id)


def _identity(log: EvalLog) -> ModelIdentity:
    config = log.eval.model_generate_config.merge(log.plan.config)
    reasoning, prompt = reasoning_setting(dict(config)), config.system_message or ""
    return ModelIdentity(log.eval.model, reasoning, log.eval.model_args, prompt)


def _in_words(model: ModelIdentity) -> str:
    settings = {
        f"reasoning {model.reasoning}": model.reasoning,
        f"the arguments {', '.join(model.model_args)}": model.model_args,
        f"the system prompt {model.system_prompt[:40]!r}": model.system_prompt,
    }
    return " with ".join([model.provider_string, *(text for text, on in settings.items() if on)])


def _item_ids(run: FinishedRun) -> dict[str, list[str]]:
    return {key: list(items) for key, items in run.groups.items()}


def _scored(task: Task, name: str, model_key: str) -> Iterator[EvalSample]:
    for sample in task.dataset:
        metadata = dict(sample.metadata or {})
        score = trials_score({name: decode_trials(metadata.pop(LOGGED_KEY)[model_key])})
        yield EvalSample(
            id=str(sample.id),
            epoch=1,
            input=sample.input,
            target="",
            metadata=metadata,
            scores={"readings": score},
        )
