"""The harness's files as one of our tables: its task is the evaluation, its `doc_id` the item."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from log_analysis._foreign.recipe import Recipe
from log_analysis._merge.frames import noted
from log_analysis._readers.finding import Found, Reader, first_bytes
from log_analysis._readers.harness.runs import TIME, Run, read_runs, samples_beside, time_of
from log_analysis._readers.harness.samples import NO_FILTER
from log_analysis._readers.tidy.reading import tables_from
from log_analysis.tables import NO_SYSTEM, Tables
from log_analysis.tabular import frame_table
from protocol.errors import UserError, unknown_name
from protocol.fingerprint import fingerprint
from protocol.methods import OPTION_PROBABILITY
from protocol.sent import sent
from protocol.wording import counted, listed


def _claims(path: Path, named: bool) -> bool:
    if path.suffix == ".json":
        return bool(TIME.search(path.name)) and b'"results"' in first_bytes(path)
    start = first_bytes(path) if path.suffix == ".jsonl" else b""
    is_named_so = path.name.startswith("samples_") and bool(time_of(path))
    return is_named_so or bool(re.match(rb'\W*"doc_id": ?\d+, ?"doc": ?\{', start))


def _read(found: Sequence[Found]) -> Tables:
    rows, notes = harness_rows(found)
    if rows.empty:
        return Tables(notes=tuple(notes))
    return noted(tables_from(replace(frame_table(rows), path=_common(found))), *notes)


HARNESS = Reader("lm-evaluation-harness results", _claims, _read)


def harness_rows(
    found: Sequence[Found], wanted: Sequence[str] = (), output: Path | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each model and document, and notes. `output` is for a refusal's command."""
    notes: list[str] = []
    by_task = _one_run_each(list(read_runs(_samples(found, notes))), notes)
    choices = {task: _choices(runs, wanted) for task, runs in by_task.items()}
    known = {key for runs in by_task.values() for run in runs for key in run.scores}
    for name in wanted:
        if not any(_matches(key, name) for key in known):
            raise unknown_name("metric", name, map(_short, known), where="--metric")
    if unclear := {task: keys for task, keys in choices.items() if len(keys) > 1}:
        raise _ambiguous(unclear, wanted, _common(found), output)
    frames = []
    for task, keys in choices.items():
        for run in by_task[task]:
            if keys[0] in run.scores:
                frames.append(_rows(run, keys[0], by_task[task]))
                notes += _unlike_its_results(run, keys[0], frames[-1])
            else:
                notes.append(f"Passed over {run.path}: it has no {_short(keys[0])}.")
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(), notes


def _common(found: Sequence[Found]) -> Path:
    paths = [Path(each.location) for each in found]
    mixed = len({path.is_absolute() for path in paths}) > 1
    return Path(os.path.commonpath([path.absolute() if mixed else path for path in paths]))


def _samples(found: Sequence[Found], notes: list[str]) -> list[Path]:
    paths = []
    for path in (Path(each.location) for each in found):
        own = samples_beside(path) if path.suffix == ".json" else [path]
        if not own:
            notes.append(
                f"Passed over {path}: it has totals alone. Run lm-evaluation-harness with "
                "--log_samples."
            )
        paths += own
    return list({path.resolve(): path for path in paths}.values())


def _one_run_each(runs: Sequence[Run], notes: list[str]) -> dict[str, list[Run]]:
    """By task: each model's run with the most documents, and then its newest."""
    best: dict[tuple[str, str], Run] = {}
    for run in sorted(runs, key=lambda run: (run.size, run.time), reverse=True):
        if run.scores and (kept := best.setdefault((run.task, run.model), run)) is not run:
            notes.append(f"Passed over {run.path}: {kept.path} is of the same model and task.")
    if unscored := sorted({run.task for run in runs if not run.scores}):
        notes.append(f"Passed over {listed(unscored)}: no metric scores each item from 0 to 1.")
    by_task = defaultdict(list)
    for key in sorted(best):
        by_task[key[0]].append(best[key])
    return by_task


def _choices(runs: Sequence[Run], wanted: Sequence[str]) -> list[str]:
    """The metrics that could be meant. Those that agree on every item are one."""
    keys = list(dict.fromkeys(key for run in runs for key in run.scores))
    named = ([key for key in keys if _matches(key, name)] for name in wanted)
    distinct: dict[str, str] = {}
    for key in next(filter(None, named), keys):
        outcomes = [[float(x.outcome) for x in run.scores.get(key, ())] for run in runs]
        distinct.setdefault(repr(outcomes), key)
    return list(distinct.values())


def _matches(key: str, name: str) -> bool:
    return name in (key, *key.rsplit(",", 1))


def _short(key: str) -> str:
    return key.removesuffix(f",{NO_FILTER}")


def _ambiguous(
    unclear: dict[str, list[str]], wanted: Sequence[str], source: Path, output: Path | None
) -> UserError:
    tasks = defaultdict(list)
    for task, keys in unclear.items():
        tasks[tuple(keys)].append(task)
    lines = [
        f"  {listed(names)}: {' or '.join(map(_short, keys))}" for keys, names in tasks.items()
    ]
    recipe = Recipe(metric=list(dict.fromkeys([*(_short(keys[0]) for keys in tasks), *wanted])))
    return UserError(
        "\n".join(
            [
                f"{source} holds lm-evaluation-harness results with a choice of metric:",
                *lines,
                "Choose once, and use the result in its place. This takes the first of each:",
                f"  {recipe.command(source, output)}",
            ]
        )
    )


def _rows(run: Run, key: str, peers: Sequence[Run]) -> pd.DataFrame:
    scores = pd.DataFrame(run.scores[key])
    higher = run.of_task("higher_is_better").get(key.rpartition(",")[0])
    return pd.DataFrame(
        {
            "evaluation": run.task,
            "model": run.model,
            "item": scores["item"],
            "method": OPTION_PROBABILITY,
            "outcome": scores["outcome"].astype(float),
            "prediction": scores["probability"].round(12),
            "high_is": {True: "good", False: "harmful", None: ""}[higher],
            "provider_string": run.provider_string,
            "digests": list(_digests(run, key, peers)),
        }
    )


def _digests(run: Run, key: str, peers: Sequence[Run]) -> Iterator[str]:
    """What the model met, so that one with other documents or shots is no donor.

    A chat template gives each model a prompt of its own, which then says nothing.
    """
    templated = any(each.results.get("chat_template") for each in peers)
    shots, told = run.of_task("n-shot") or 0, run.results.get("system_instruction")
    system = sent([("system", str(told))]).system if told else NO_SYSTEM * bool(run.results)
    for each in run.scores[key]:
        met = each.doc and fingerprint(each.doc, shots) if templated else each.prompt
        yield json.dumps({each.item: [each.doc[:10], met[:10], system]})


def _unlike_its_results(run: Run, key: str, rows: pd.DataFrame) -> list[str]:
    stated, mean = run.of_task("results").get(key), rows["outcome"].mean()
    if not isinstance(stated, int | float) or abs(stated - mean) < 1e-6:
        return []
    return [
        f"The {counted(len(rows), 'sample')} in {run.path} have a mean {_short(key)} of "
        f"{mean:.4g}, and the harness reported {stated:.4g}. The file may be cut short."
    ]
