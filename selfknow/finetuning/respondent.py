"""A base or tuned model, and its tasks as a study of what its logs still lack."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from inspect_ai import Task
from rich.console import Console

from inspect_tasks.kit.build import task_record
from log_analysis.progress import read_progress
from protocol.errors import UserError
from protocol.files import safe_filename
from protocol.fingerprint import fingerprint
from protocol.identity import ModelIdentity
from protocol.record import Read
from selfknow.finetuning.training.checkpoint import read_checkpoint
from study.config import Budget, Study
from study.run import run

TaskBuilder = Callable[[list[str] | None], Task]
"""Builds a task on these conditions, or on all."""

_CONNECTIONS = 32  # enough for the batches of local/ and hf/


@dataclass(frozen=True)
class Calling:
    """How a model is called. A base and its tuned models must share this, to be comparable."""

    model_args: Mapping[str, Any] = field(default_factory=dict)
    max_connections: int | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    """For acquiescence alone. Questions about it, and reply properties, stay at 0."""
    read: Read = "text"
    """How acquiescence is read."""
    provider: str = "hf"
    """What serves a checkpoint's folder."""


@dataclass(frozen=True)
class Respondent:
    """A model and its logs. Get one from `respondent`."""

    model: str
    label: str
    folder: Path
    """Holds this model's logs and no others."""
    calling: Calling

    def study(self, budget: Budget | None = None, *, keep_going: bool = False) -> Study:
        """To plan or run with `tasks=self.tasks(...)`."""
        model = {
            "id": self.model,
            "name": self.label,
            "model_args": self.calling.model_args,
            "max_tokens": self.calling.max_tokens,
        }
        return Study(
            evaluations=["acquiescence"],
            models=[model],
            tune=False,
            keep_going=keep_going,
            budget=budget or Budget(),
            max_connections=self.calling.max_connections or _CONNECTIONS,
            log_dir=str(self.folder),
        )

    def tasks(self, *builders: TaskBuilder) -> dict[str, Task]:
        """Each task on the conditions that no other task's log has finished.

        The steps of a round overlap, as the held-out categories are among all that are collected.
        """
        logs = read_progress(self.folder) if any(self.folder.glob("*.eval")) else []
        tasks = {}
        for build in builders:
            whole = build(None)
            name = str(whole.version)
            others = [log for log in logs if name not in Path(log.log).name]
            done = {(each.condition, each.fingerprint) for log in others for each in log.done}
            conditions = task_record(whole).conditions
            if left := [c.key for c in conditions if (c.key, c.fingerprint) not in done]:
                tasks[name] = build(left)
        return tasks

    def run(self, *builders: TaskBuilder) -> None:
        """Run what is left of these tasks. Raises `UserError` unless they finish."""
        console = Console(stderr=True, soft_wrap=True)
        outcome = run(self.study(), tasks=self.tasks(*builders), console=console)
        for title, cause in outcome.failures.items():
            raise UserError(f"{title} did not finish. {cause} Run it again to go on from there.")


def respondent(model: str, log_dir: Path, calling: Calling, label: str | None = None) -> Respondent:
    """For an Inspect model name, or for the folder of a trained checkpoint."""
    path, training = Path(model).resolve(), ""
    label = label or path.name
    if path.is_dir():
        checkpoint = read_checkpoint(path)
        # Two checkpoints that were saved in turn at one path must not share their logs.
        model, training = f"{calling.provider}/{checkpoint.base}", checkpoint.fingerprint
        calling = replace(calling, model_args={**calling.model_args, "model_path": str(path)})
    identity = ModelIdentity(model, model_args=calling.model_args)
    read = [] if calling.read == "text" else [calling.read]
    tag = fingerprint(identity.key, training, calling.temperature, calling.max_tokens, *read)[:8]
    return Respondent(model, label, log_dir / f"{safe_filename(label)}-{tag}", calling)
