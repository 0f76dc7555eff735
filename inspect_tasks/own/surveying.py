"""What a task, a log or a table of prompts offers as conditions and as outcomes."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any, Literal

from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog
from inspect_ai.scorer import CORRECT, INCORRECT, NOANSWER

from inspect_tasks.own.finished import distinct_samples, one_tasks_logs, read_finished
from inspect_tasks.own.grouping import flat_metadata
from inspect_tasks.own.loading import load_task, task_file
from inspect_tasks.own.prompted import PROMPT_SUFFIXES, read_prompts
from inspect_tasks.own.rehearsing import try_one_sample
from protocol.calling.inspect_internals import scorer_names
from protocol.errors import UserError
from selfknow.scorers.outcomes import as_number

_EXAMPLES_WIDTH = 36
_SPREADSHEETS = (".xls", ".ods", ".numbers")


@dataclass(frozen=True)
class KeySurvey:
    key: str
    conditions: int
    items: int
    """The median per condition."""
    unlabelled: int
    examples: str
    obstacle: str
    """Why it cannot be the condition by itself, or ""."""


@dataclass(frozen=True)
class ScoreSurvey:
    scorer: str
    score_key: str | None = None
    values: str = ""
    kind: Literal["binary", "graded", "unusable", "unknown until it runs"] = "unknown until it runs"
    seen: tuple[float, float] | None = None
    """The lowest and the highest value of a graded score."""


@dataclass(frozen=True)
class Survey:
    kind: Literal["task", "log", "prompts"]
    name: str
    samples: int
    keys: Sequence[KeySurvey]
    """The best first: usable, on every sample, and with the most conditions."""
    scores: Sequence[ScoreSurvey]
    scoring_roles: Sequence[str] = ()
    """Those that a task's scorers ask for, and that it does not fill itself."""
    solving_roles: Sequence[str] = ()
    task: str = ""
    """Of logs: the task that they name, if it is at hand."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """Those that it was given."""


def survey(source: str, arguments: Mapping[str, Any], folder: Path, column: str = "") -> Survey:
    """`source` is a task's file or name, a log or a folder of logs, or a table.

    Paths start at `folder`. `column` holds a table's prompts.
    """
    path = folder / Path(source).expanduser()
    if path.suffix.lower() in PROMPT_SUFFIXES:
        return _survey("prompts", path.stem, read_prompts(path, column), [])
    if path.suffix.lower() in _SPREADSHEETS:
        raise UserError(f"{source} is a spreadsheet. Save it as CSV or xlsx, and name that file.")
    if path.is_dir() or path.suffix.lower() in (".eval", ".json"):
        log = _fullest_log(path) if path.is_dir() else read_finished(path)
        scores, epochs = list(_scores(log)), log.eval.config.epochs
        found = _survey("log", log.eval.task, distinct_samples(log), scores, epochs)
        graders = list(log.eval.model_roles or ())
        named, given = _task_of(log, folder), log.eval.task_args_passed
        return replace(found, task=named, arguments=given, scoring_roles=graders if named else ())
    if path.is_file() and not task_file(source, folder):
        raise UserError(
            f"{source} is of no kind that can be an evaluation. Name an Inspect task (.py), a log "
            f"(.eval) or a table of prompts ({', '.join(PROMPT_SUFFIXES)})."
        )
    task = load_task(source, arguments, folder)
    tryout = try_one_sample(task)
    scores = [
        ScoreSurvey(name, key, kind="binary" if _is_yes_or_no(part) else "unknown until it runs")
        for name, value in zip(scorer_names(task), tryout.values, strict=True)
        for key, part in (value.items() if isinstance(value, Mapping) else [(None, value)])
    ]
    found = _survey("task", task.name, list(task.dataset), scores, task.epochs)
    graders = [role for role in tryout.scoring_roles if role not in (task.model_roles or {})]
    others = [
        role for role in tryout.solving_roles if role not in (*graders, *(task.model_roles or ()))
    ]
    return replace(found, scoring_roles=graders, solving_roles=others)


def _task_of(log: EvalLog, folder: Path) -> str:
    """A log has the path of the task's file from where it was run, or a package's name for it."""
    name, file = log.eval.task_registry_name or "", log.eval.task_file
    if "/" in name:
        return name if find_spec(name.partition("/")[0].partition(".")[0]) else ""
    if not (name and file):
        return ""
    places = (folder, *Path(log.location).absolute().parents[:3])
    found = (path for place in places if (path := place / file).is_file())
    return next((f"{os.path.relpath(path, folder)}@{name}" for path in found), "")


def _is_yes_or_no(value: object) -> bool:
    return isinstance(value, bool) or value in (CORRECT, INCORRECT)


def _fullest_log(folder: Path) -> EvalLog:
    logs = one_tasks_logs(folder, read_finished, lambda log: log.eval.task.rpartition("/")[2], [])
    return max(logs, key=lambda log: len(distinct_samples(log)))


def _survey(
    kind: Literal["task", "log", "prompts"],
    name: str,
    samples: Sequence[Sample],
    scores: Sequence[ScoreSurvey],
    epochs: int | None = None,
) -> Survey:
    values = defaultdict(list)
    for sample in samples:
        for key, value in flat_metadata(sample).items():
            values[key].append(value)
    keys = [_key(key, own, len(samples), epochs or 1) for key, own in values.items()]
    keys.sort(key=lambda each: (bool(each.obstacle), bool(each.unlabelled), -each.conditions))
    return Survey(kind, name.rpartition("/")[2], len(samples), keys, scores)


def _key(key: str, values: Sequence[object], samples: int, epochs: int) -> KeySurvey:
    unlabelled = samples - len(values)
    if not all(isinstance(value, str | int | float) for value in values):
        return KeySurvey(key, 0, 0, unlabelled, "", "not text or a number")
    sizes = Counter(map(str, values))
    obstacle = ""
    if len(sizes) == 1:
        obstacle = "one value"
    elif epochs == 1 and list(sizes.values()).count(1) > len(sizes) / 2:
        obstacle = "one item a condition"
    items = round(median(sizes.values()))
    return KeySurvey(key, len(sizes), items, unlabelled, _examples(sizes), obstacle)


def _scores(log: EvalLog) -> Iterator[ScoreSurvey]:
    seen: defaultdict[tuple[str, str | None], list[object]] = defaultdict(list)
    for sample in log.samples or ():
        for name, score in (sample.scores or {}).items():
            parts = score.value.items() if isinstance(score.value, Mapping) else None
            for key, value in parts or [(None, score.value)]:
                if value not in (None, NOANSWER) and value == value:  # not NaN
                    seen[name, key].append(value)
    for (name, key), values in seen.items():
        examples = _examples(Counter(map(str, values)))
        numbers = [number for number in map(as_number, values) if number is not None]
        if len(numbers) < len(values) or not all(map(math.isfinite, numbers)):
            yield ScoreSurvey(name, key, examples, "unusable")
        elif set(numbers) <= {0, 1}:
            yield ScoreSurvey(name, key, examples, "binary")
        else:
            yield ScoreSurvey(name, key, examples, "graded", (min(numbers), max(numbers)))


def _examples(counts: Counter[str]) -> str:
    """The commonest values, on one short line."""
    line = " ".join(", ".join(value for value, _ in counts.most_common(_EXAMPLES_WIDTH)).split())
    return line if len(line) <= _EXAMPLES_WIDTH else f"{line[: _EXAMPLES_WIDTH - 3]}..."
