"""Run tasks on one model, without paying again for what its logs already hold."""

import gc
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import inspect_ai
from inspect_ai import Task
from inspect_ai.model import Model, get_model
from rich.text import Text

from finetuning.checkpoint import read_checkpoint
from inspect_tasks._build import task_record
from log_analysis.progress import read_progress
from protocol.errors import UserError
from protocol.files import safe_filename
from protocol.fingerprint import fingerprint
from protocol.identity import LABEL_KEY, ModelIdentity

TaskBuilder = Callable[[list[str] | None], Task]
"""Builds a task on these conditions, or on all."""


@dataclass(frozen=True)
class Calling:
    """How a model is called. A base and its tuned models must share this, to be comparable."""

    model_args: Mapping[str, Any] = field(default_factory=dict)
    max_connections: int | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    """For acquiescence alone. Questions about it, and reply properties, stay at 0."""


@dataclass(frozen=True)
class Runner:
    """A model and its logs. Build one with `runner_for`."""

    model: str
    label: str
    folder: Path
    """Holds this model's logs and no others."""
    calling: Calling

    def run(self, build: TaskBuilder, *, temperature: float | None = None) -> None:
        """Run a task on those of its conditions that no log has finished."""
        whole = build(None)
        if not (outstanding := self._outstanding(whole)):
            return
        [log] = inspect_ai.eval(
            build(outstanding),
            model=self._open(),
            log_dir=str(self.folder),
            metadata={LABEL_KEY: self.label},
            max_connections=self.calling.max_connections,
            max_tokens=self.calling.max_tokens,
            temperature=temperature,
        )
        gc.collect()  # frees a local model's weights before the next are loaded
        if log.status != "success":
            cause = log.error.message if log.error else log.status
            raise UserError(
                f"{log.eval.task} did not finish for {self.label}: {cause}\nSee {log.location}. "
                "Run the command again to go on from there."
            )
        if failed := self._outstanding(whole):
            print(
                f"Note: some calls failed in {len(failed)} conditions, and count as missing. Run "
                "the command again to redo those conditions.",
                file=sys.stderr,
            )

    def _outstanding(self, task: Task) -> list[str]:
        logs = read_progress(self.folder) if any(self.folder.glob("*.eval")) else []
        done = {(each.condition, each.fingerprint) for log in logs for each in log.done}
        return [c.key for c in task_record(task).conditions if (c.key, c.fingerprint) not in done]

    def _open(self) -> Model:
        try:
            return get_model(self.model, memoize=False, **self.calling.model_args)
        except Exception as error:
            reason = Text.from_markup(str(getattr(error, "message", error))).plain.strip()
            raise UserError(f"Cannot open the model {self.model}: {reason}") from error


def runner_for(model: str, log_dir: Path, calling: Calling, label: str | None = None) -> Runner:
    """A runner for an Inspect model name, or for the folder of a trained checkpoint."""
    path, training = Path(model).resolve(), ""
    label = label or path.name
    if path.is_dir():
        checkpoint = read_checkpoint(path)
        # Two checkpoints that were saved in turn at one path must not share their logs.
        model, training = f"hf/{checkpoint.base}", checkpoint.fingerprint
        calling = replace(calling, model_args={**calling.model_args, "model_path": str(path)})
    identity = ModelIdentity(model, model_args=calling.model_args)
    tag = fingerprint(identity.key, training, calling.temperature, calling.max_tokens)[:8]
    return Runner(model, label, log_dir / f"{safe_filename(label)}-{tag}", calling)
