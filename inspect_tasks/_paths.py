"""Resolve the paths that users type."""

import os
from pathlib import Path

_TASK_FOLDER = Path(__file__).resolve().parent
_IMPORTED_IN = Path.cwd()


def user_path(path: str | Path) -> Path:
    """A path relative to where the command was typed, though Inspect builds tasks elsewhere."""
    return _launch_folder() / Path(path).expanduser()


def _launch_folder() -> Path:
    # Installed, the entry point imports this module before Inspect changes folder.
    for folder in (Path.cwd(), _IMPORTED_IN):
        if folder.resolve() != _TASK_FOLDER:
            return folder
    return Path(os.environ.get("PWD", _IMPORTED_IN))
