"""What workers have to tell the user during a run. The folder is all that they share with it."""

from protocol.fingerprint import fingerprint
from study._folder.storage import Storage

_WARNINGS = ".selfknow/warnings"


def leave_warning(storage: Storage, text: str) -> None:
    """However often and by whomever it is left, there is one copy."""
    storage.write(f"{_WARNINGS}/{fingerprint(text)}", text.encode(errors="replace"))


def read_warnings(storage: Storage) -> list[str]:
    names = (name for name in storage.names(_WARNINGS) if not name.endswith(".partial"))
    return [storage.read(name).decode() for name in names]


def clear_warnings(storage: Storage) -> None:
    for name in storage.names(_WARNINGS):
        storage.remove(name)
