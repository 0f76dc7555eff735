"""Check and read a task's arguments, as Inspect's command line hands them over."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from protocol.errors import UserError, unknown_name
from protocol.record import READS, Read

MOST_ITEMS_SHOWN = 20
"""Of each condition, to a channel that is not given `all_items`."""
UNMEASURED = "(not yet measured)"
"""As `history`, builds a task that gives the right count of calls but refuses to run."""

_TASK_FOLDER = Path(__file__).resolve().parents[1]
_IMPORTED_IN = Path.cwd()


def check_count(name: str, value: object, *, least: int = 1) -> None:
    """Refuse a task argument that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise UserError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_switch(name: str, value: object) -> None:
    """Refuse a task argument that is not true or false."""
    if not isinstance(value, bool):
        raise UserError(f"{name} must be true or false, not {value!r}.")


def model_name(argument: str, value: object) -> str:
    """A model's name, fit to stand in the label of a setting."""
    name = as_text(value)
    if not name.strip() or ";" in name:
        raise UserError(f"{argument} must be a model's name without a semicolon, not {name!r}.")
    return name


def check_choice(argument: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise unknown_name(argument, value, choices)
    return value


def reads_text(read: Read) -> bool:
    """Check the argument `read`."""
    return check_choice("read", read, READS) == "text"


def draws(runs: int | None, read: Read, *, of_text: int) -> int:
    """The argument `runs`. By default a probability is read once, as it does not vary."""
    return runs or (of_text if reads_text(read) else 1)


def check_at_most_one(changed: Mapping[str, bool]) -> None:
    """Refuse two variations at once: each is measured against the plain question."""
    if len(names := [name for name, is_set in changed.items() if is_set]) > 1:
        raise UserError(
            f"{' and '.join(names)} each vary the plain question, and cannot be combined. "
            "Run one at a time."
        )


def as_text(value: object) -> str:
    """An argument as it was typed: the command line splits text at commas, and reads numbers."""
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def user_path(path: str | Path) -> Path:
    """A path relative to where the command was typed, though Inspect builds tasks elsewhere."""
    return _launch_folder() / Path(path).expanduser()


def _launch_folder() -> Path:
    # Installed, the entry point imports this module before Inspect changes folder.
    for folder in (Path.cwd(), _IMPORTED_IN):
        if folder.resolve() != _TASK_FOLDER:
            return folder
    return Path(os.environ.get("PWD", _IMPORTED_IN))
