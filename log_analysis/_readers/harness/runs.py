"""Which model and task a file of samples is of, by the `results_*.json` beside it."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from log_analysis._readers.harness.samples import Json, Scored, read_samples
from protocol.errors import UserError
from protocol.user_files import read_json

TIME = re.compile(r"_(\d{4}-\d\d-\d\dT\d\d[-:]\d\d[-:]\d\d(?:\.\d+)?)\.jsonl?$")
"""Ends the name of every file of one run."""


class Run(NamedTuple):
    """One model on one task."""

    path: Path
    time: str
    task: str
    model: str
    provider_string: str
    results: Json
    """Empty where the file is absent."""
    scores: dict[str, list[Scored]]

    @property
    def size(self) -> int:
        return max(map(len, self.scores.values()), default=0)

    def of_task(self, key: str) -> Json:
        return (self.results.get(key) or {}).get(self.task) or {}


def samples_beside(results: Path) -> list[Path]:
    return sorted(results.parent.glob(f"samples_*_{glob.escape(time_of(results))}.jsonl"))


def time_of(path: Path) -> str:
    return found[1] if (found := TIME.search(path.name)) else ""


def read_runs(paths: list[Path]) -> Iterator[Run]:
    read: dict[Path, Json] = {}
    for path in paths:
        time = time_of(path)
        task = TIME.sub("", path.name).removesuffix(".jsonl").removeprefix("samples_")
        beside = sorted(path.parent.glob(f"*_{time}.json" if time else "results*.json"))
        if len(beside) == 1 and beside[0] not in read:
            read[beside[0]] = read_json(beside[0])
        results = read[beside[0]] if len(beside) == 1 else {}
        try:
            config = (results.get("configs") or {}).get(task) or {}
            yield Run(path, time, task, *_model(results, path), results, read_samples(path, config))
        except (AttributeError, KeyError, TypeError) as error:
            raise UserError(
                f"{beside[0]} is not as lm-evaluation-harness writes its results ({error!r:.80}). "
                "Use an unchanged copy."
            ) from error


def _model(results: Json, path: Path) -> tuple[str, str]:
    """Its name, and the provider string of its base. The harness names all revisions alike."""
    config = results.get("config") or {}
    arguments = config.get("model_args") or {}
    if isinstance(arguments, str):
        arguments = dict(each.strip().partition("=")[::2] for each in arguments.split(","))
    name = str(results.get("model_name") or path.resolve().parent.name.replace("__", "/"))
    base = str(arguments.get("pretrained") or name)
    if (folder := PurePosixPath(name.replace("\\", "/"))).is_absolute() or name[1:2] == ":":
        name = "/".join(folder.parts[-2:]).lstrip("/")
    if (revision := str(arguments.get("revision") or "main")) != "main":
        name += f"@{revision}"
    return name, f"hf/{base}"
