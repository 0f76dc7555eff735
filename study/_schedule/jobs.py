"""A job is one task for one model on one split. It ends as one log."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from protocol.files import safe_filename
from protocol.fingerprint import fingerprint
from protocol.record import RunRecord
from study._models import behaviour_key, log_metadata, stored_name
from study._schedule.recipes import SCRIPT_WRITING, Recipe
from study.config import ModelSpec, StudyModel

MEASUREMENT = "measurement"


class Stage(IntEnum):
    MEASURE = 1
    GENERATE = 2
    PREDICT = 3


@dataclass(frozen=True, eq=False)
class Job:
    model: StudyModel
    model_name: str
    helpers: Mapping[str, ModelSpec]
    """By role: only those that the task uses."""
    recipe: Recipe
    record: RunRecord
    version: str
    """The task's fingerprint."""
    needs: "Job | None" = None
    """The job whose result this one reads, or must see first."""
    waiting: bool = False
    """Whether that result is still absent, so that `record` only serves to count calls."""
    follow_up: bool = False
    """Whether its study answers unreadable replies with a follow-up turn."""
    followed_up: Collection[str] = ()
    """The roles whose calls may then take one."""
    label: str = ""
    """Of a task that was given ready built: what tells it from others of its kind."""
    whole_version: str = ""
    """Of a task on drawn items: its fingerprint on all of them."""

    @property
    def evaluation(self) -> str:
        return "+".join(evaluation.name for evaluation in self.record.evaluations)

    @property
    def method(self) -> str:
        return self.record.method.name if self.record.method else MEASUREMENT

    @property
    def split(self) -> str:
        return str(self.recipe.arguments["split"])

    @property
    def stage(self) -> Stage:
        if self.record.method is None:
            return Stage.MEASURE
        return Stage.GENERATE if self.method == SCRIPT_WRITING else Stage.PREDICT

    @property
    def callers(self) -> dict[str, ModelSpec]:
        """Every model that the job may call, by role."""
        return {"subject": self.model, **self.helpers}

    @cached_property
    def slot(self) -> str:
        """What the job is for. An edit leaves this as it is, and the new log replaces the old."""
        readable = "_".join(map(_readable, self._names))
        if self.label:
            readable += f"_{safe_filename(self.label)}"
        return f"{readable}_{self.kind}"

    @property
    def kind(self) -> str:
        """Ends the slot. Jobs that differ only in their labels share it."""
        return fingerprint(self._names, self.record.setting)[:8]

    def is_like(self, slot: str) -> bool:
        """Whether a slot is of this model, method and setting, on any evaluation."""
        model, _, method = self._names
        between, _, kind = slot.removeprefix(f"{_readable(model)}_").rpartition("_")
        names = model, between.removesuffix(f"_{_readable(method)}"), method
        return fingerprint(names, self.record.setting)[:8] == kind

    @property
    def _names(self) -> tuple[str, str, str]:
        return stored_name(self.model), self.evaluation, self.method

    @property
    def log_name(self) -> str:
        return f"{self.slot}_{self.split}.eval"

    @cached_property
    def key(self) -> str:
        """Changes with anything that would change the job's log."""
        return self._key(self.version)

    @cached_property
    def whole_key(self) -> str:
        """Equal for jobs that differ only in which items were drawn."""
        return self._key(self.whole_version or self.version)

    def _key(self, version: str) -> str:
        return fingerprint(
            self.log_name,
            version,
            repr(sorted(self.recipe.own_arguments.items())),
            {role: behaviour_key(spec) for role, spec in self.callers.items()},
            log_metadata(self.model),
            *(["follow_up"] if self.follow_up else []),
        )

    @property
    def title(self) -> str:
        return f"{self.model_name}: {task_title(self.record)} ({self.label or self.split})"


def _readable(name: str) -> str:
    return safe_filename(name.replace("+", "-"))[:50]


def task_title(record: RunRecord) -> str:
    evaluations = " and ".join(evaluation.name for evaluation in record.evaluations)
    if record.method is None:
        return f"the measurement of {evaluations}"
    setting = "" if record.setting == "default" else f" [{record.setting}]"
    return f"{record.method.name}{setting} on {evaluations}"
