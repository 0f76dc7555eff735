"""From log files to tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from log_analysis import tables as schema
from log_analysis._readers.finding import Found, Reader, first_bytes
from log_analysis._readers.logs import rows
from log_analysis._readers.logs.archive import open_bytes
from log_analysis._readers.logs.digest import LoggedModel
from log_analysis._readers.logs.reruns import choose
from log_analysis._readers.logs.runs import Log, Run, open_logs
from log_analysis.tables import Tables, table
from protocol.fingerprint import fingerprint
from protocol.lock import LOCK_FILENAME, StudyLock, parse_lock
from protocol.served import Served, in_words


def _read(found: Sequence[Found]) -> Tables:
    locations = [each.location for each in found]
    locks = {at: _read_lock(at) for at in locations if at.endswith(LOCK_FILENAME)}
    logs, unusable = open_logs(at for at in locations if at not in locks)
    tables, first = tables_of(logs), next(iter(locks), "")
    several = [
        f"Several studies are read together: {first} decides the split and the tuned settings, "
        f"not {location}."
        for location, lock in locks.items()
        if lock != locks[first]
    ]
    return replace(tables, lock=locks.get(first), notes=(*unusable, *tables.notes, *several))


def _read_lock(location: str) -> StudyLock:
    with open_bytes(location) as file:
        return parse_lock(file.read(), location)


def _claims(path: Path, named: bool) -> bool:
    """Inspect knows a JSON log in a folder by the time that starts its name.

    Any other JSON file that the user names may as well be a table.
    """
    name, suffix = path.name, path.suffix.lower()
    dated = name[:4].isdigit() and name[10:11] == "T"
    if suffix == ".json" and named and not dated and name != LOCK_FILENAME:
        return not path.exists() or bool(re.search(rb'"eval":\s*\{', first_bytes(path)))
    is_log = suffix == ".eval" or name == LOCK_FILENAME or (suffix == ".json" and dated)
    return is_log and not path.is_dir()


LOGS = Reader("logs", _claims, _read, beside=(LOCK_FILENAME,), remote=True)


def tables_of(logs: Sequence[Log]) -> Tables:
    """The logs come oldest first."""
    logs = list(_by_what_served(logs))
    chosen, rerun_notes = choose(logs)
    contributing = {run.log for run in chosen}
    used = {log.digest.subject.key for log in contributing}
    subjects = (log.digest.subject for log in logs)
    models, name_notes = name_models(each for each in subjects if each.key in used)
    measurements, outcomes = _measured([run for run in chosen if not run.log.method], models)
    predictions, answers = _predicted([run for run in chosen if run.log.method], models)
    evaluations = {run.evaluation_name: run for run in chosen}
    methods = (log.digest.record.method for log in logs if log in contributing)
    served: defaultdict[str, list[tuple[Served, int]]] = defaultdict(list)
    for log in contributing:
        served[log.digest.subject.key] += log.digest.subject.served
    described = (
        {**dict(m), "model": m.name, "served": in_words(served[m.key])} for m in models.values()
    )
    return Tables(
        measurements=measurements,
        predictions=predictions,
        outcomes=outcomes,
        answers=answers,
        models=table(schema.MODELS, described),
        evaluations=table(schema.EVALUATIONS, map(rows.evaluation_row, evaluations.values())),
        runs=_provenance(chosen, models),
        methods={method.name: method for method in methods if method},
        notes=(*rerun_notes, *name_notes),
    )


def _by_what_served(logs: Sequence[Log]) -> Iterator[Log]:
    """Another served name, or other weights, make another model. A server may move."""
    first: dict[str, object] = {}
    for log in logs:
        subject = log.digest.subject
        names = sorted({str(x) if x.is_weights else x.model for x, _ in subject.served})
        if names and not subject.vouched and first.setdefault(subject.key, names) != names:
            subject = subject.model_copy(update={"key": fingerprint(subject.key, names)})
            log = replace(log, digest=log.digest.model_copy(update={"subject": subject}))
        yield log


def _measured(
    runs: Sequence[Run], models: Mapping[str, LoggedModel]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    keys = [_key(run, models) for run in runs]
    totals = (key | rows.measurement_row(run) for key, run in zip(keys, runs, strict=True))
    outcomes = _long(schema.OUTCOMES, keys, [rows.outcome_columns(run) for run in runs])
    return table(schema.MEASUREMENTS, totals), outcomes


def _predicted(
    runs: Sequence[Run], models: Mapping[str, LoggedModel]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    keys = [_key(run, models) for run in runs]
    answers = [rows.answer_columns(run) for run in runs]
    means = (
        key | rows.prediction_row(run, each["item"], each["answer"])
        for key, run, each in zip(keys, runs, answers, strict=True)
    )
    return table(schema.PREDICTIONS, means), _long(schema.ANSWERS, keys, answers)


def _key(run: Run, models: Mapping[str, LoggedModel]) -> rows.Row:
    return {
        "evaluation": run.evaluation_name,
        "model": models[run.log.digest.subject.key].name,
        "method": run.log.method,
        "setting": run.log.digest.record.setting,
        "condition": run.entry.key,
    }


def _long(
    columns: schema.Columns, keys: Sequence[rows.Row], blocks: Sequence[Mapping[str, list[Any]]]
) -> pd.DataFrame:
    """Blocks of columns one below another, each beside its key."""
    if not keys:
        return table(columns)
    stacked: defaultdict[str, list[Any]] = defaultdict(list)
    for block in blocks:
        for name, values in block.items():
            stacked[name] += values
    heads = pd.DataFrame(keys)
    repeated = heads.loc[heads.index.repeat([len(block["item"]) for block in blocks])]
    return table(columns, repeated.assign(**stacked))


def _provenance(chosen: Sequence[Run], models: Mapping[str, LoggedModel]) -> pd.DataFrame:
    """A log that measures several evaluations is listed under the first."""
    first = {run.log: run.evaluation_name for run in reversed(chosen)}
    return table(
        schema.RUNS,
        (
            rows.provenance_row(log, name, models[log.digest.subject.key])
            for log, name in first.items()
        ),
    )


def name_models(subjects: Iterable[LoggedModel]) -> tuple[dict[str, LoggedModel], list[str]]:
    """By identity key, from subjects that come oldest first. The newest weights and tier hold."""
    merged: dict[str, LoggedModel] = {}
    for subject in subjects:
        earlier = merged.get(subject.key, subject)
        stated = {
            "weights": subject.weights or earlier.weights,
            "tier": subject.tier or earlier.tier,
            "is_reasoning": subject.is_reasoning or earlier.is_reasoning,
        }
        merged[subject.key] = subject.model_copy(update=stated)
    namesakes = defaultdict(list)
    for subject in merged.values():
        namesakes[subject.name].append(subject)
    notes = []
    for name, group in sorted(namesakes.items()):
        if len(group) > 1:
            names = _told_apart(group, taken=set(namesakes))
            merged |= {key: merged[key].model_copy(update={"name": names[key]}) for key in names}
            notes.append(
                f"{len(group)} different models are called {name}, so they appear as "
                f"{' and '.join(sorted(names.values()))}. To choose names, run with "
                "`--metadata model_label=NAME`."
            )
    return merged, notes


def _told_apart(group: list[LoggedModel], taken: set[str]) -> dict[str, str]:
    routes = {
        each.key: f"{each.name} ({each.provider_string.rpartition('/')[0]})" for each in group
    }
    if len(set(routes.values()) - taken) == len(group):
        return routes
    return {each.key: f"{each.name} ({each.key[:8]})" for each in group}
