"""The customers' briefs, from the airline tasks of tau2-bench (Sierra Research, MIT)."""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from inspect_tasks.sources.locate import Source, download
from protocol.errors import UserError
from protocol.user_files import checked, read_json

_URL = (
    "https://raw.githubusercontent.com/sierra-research/tau2-bench/v1.0.0"
    "/data/tau2/domains/airline/tasks.json"
)
_SHA256 = "ccd8ba737b4cc371415af70151187788f728d6108d0916e73bb4317b40542052"
_LOCAL_FORM = "data/tau2/domains/airline/tasks.json of sierra-research/tau2-bench at v1.0.0"
_PLACES_IN_A_FOLDER = ("tasks.json", "airline/tasks.json", "data/tau2/domains/airline/tasks.json")


class _Instructions(BaseModel):
    domain: Literal["airline"]
    known_info: str | None = None
    unknown_info: str | None = None
    reason_for_call: str
    task_instructions: str


class _UserScenario(BaseModel):
    persona: str | None = None
    instructions: _Instructions

    @property
    def brief(self) -> str:
        parts = {
            "Who you are": self.persona,
            "What you know": self.instructions.known_info,
            "What you do not know": self.instructions.unknown_info,
            "Why you are calling": self.instructions.reason_for_call,
            "How to go about it": self.instructions.task_instructions,
        }
        return "\n\n".join(f"{label}:\n{text.strip()}" for label, text in parts.items() if text)


class _Task(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    user_scenario: _UserScenario


def load_briefs(items: str) -> dict[str, str]:
    """Each task's brief for the customer, by the task's id."""
    source = Source(
        title="the τ² airline tasks",
        local_form=_LOCAL_FORM,
        in_data_folder="tau2/airline/tasks.json",
        read=_read,
        fetch=_fetch,
        starter=_older_tasks,
    )
    return source.load(items)


def _read(path: Path) -> dict[str, str]:
    if path.is_dir():
        found = [path / place for place in _PLACES_IN_A_FOLDER if (path / place).is_file()]
        if not found:
            raise UserError(f"{path} holds no tasks.json. Give the path of {_LOCAL_FORM}.")
        path = found[0]
    tasks = checked(list[_Task], read_json(path), path, f"Use a copy of {_LOCAL_FORM}.")
    return {task.id: task.user_scenario.brief for task in tasks}


def _fetch() -> dict[str, str]:
    path = download(_URL, "tau2/v1.0.0/tasks.json")
    if hashlib.sha256(path.read_bytes()).hexdigest() != _SHA256:
        path.unlink()
        raise OSError("what arrived is not the v1.0.0 file")
    return _read(path)


def _older_tasks() -> dict[str, str]:
    from inspect_evals.tau2.utils import TAU2_DATA_DIR

    return _read(TAU2_DATA_DIR / "domains" / "airline" / "tasks.json")
