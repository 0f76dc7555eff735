"""Sort the user's sources into logs, locks, tables, saved pools and the authors' release."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from log_analysis._readers.release.ids import RELEASED_MODELS
from log_analysis._readers.saved import POOL_SUFFIX
from protocol.errors import UserError
from protocol.lock import LOCK_FILENAME

_TABLE_SUFFIXES = (".csv", ".tsv")
_COMPANIONS = ("models.csv", "splits.csv")
_LOG_SUFFIXES = (".eval", ".json")
_TARGETS = "targets.json"


@dataclass
class Found:
    """Each file once, however many sources lead to it."""

    logs: list[str] = field(default_factory=list)
    locks: list[str] = field(default_factory=list)
    named_tables: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    pools: list[Path] = field(default_factory=list)
    release_folders: list[Path] = field(default_factory=list)
    """One per evaluation."""
    notes: list[str] = field(default_factory=list)
    _seen: set[str] = field(default_factory=set)

    def is_new(self, path: str | Path) -> bool:
        real = str(path) if is_url(str(path)) else os.path.realpath(path)
        new = real not in self._seen
        self._seen.add(real)
        return new


def is_url(source: str) -> bool:
    return "://" in source


def find(sources: Iterable[str | Path]) -> Found:
    found = Found()
    names = [str(source).removeprefix("file://") for source in sources]
    # Files first, so that one that is also in a named folder still counts as named.
    for source in sorted(names, key=lambda name: not os.path.isfile(name)):  # noqa: PTH113
        try:
            if is_url(source):
                _add_url(found, source)
            else:
                _add_local(found, Path(source).expanduser())
        except OSError as error:
            raise UserError(f"Cannot read {source}: {error.strerror or error}.") from error
    for path in list(found.named_tables):
        beside = (path.with_name(name) for name in _COMPANIONS)
        found.tables += [each for each in beside if each.is_file() and found.is_new(each)]
    return found


def _add_local(found: Found, path: Path) -> None:
    if path.is_dir():
        _add_folder(found, path)
    elif not path.exists():
        raise UserError(f"{path} does not exist. Give a log file, a tidy CSV, or a folder of them.")
    elif path.name == LOCK_FILENAME or path.suffix.lower() in _LOG_SUFFIXES:
        _add_log(found, str(path))
        if (lock := path.with_name(LOCK_FILENAME)).is_file():
            _add_log(found, str(lock))
    elif found.is_new(path):
        (found.pools if path.suffix.lower() == POOL_SUFFIX else found.named_tables).append(path)


def _add_folder(found: Found, folder: Path) -> None:
    if not found.is_new(folder):
        return
    entries = sorted(path for path in folder.iterdir() if not _is_hidden(path.name))
    folders = {path for path in entries if path.is_dir()}
    if _is_release_folder(folder):
        found.release_folders.append(folder)
        return
    in_release = any(map(_is_release_folder, folders))
    for path in entries:
        if path in folders:
            if in_release and path.name.startswith("_"):  # the authors' scratch work
                continue
            try:
                _add_folder(found, path)
            except OSError as error:
                found.notes.append(f"Passed over {path}: {error.strerror or error}.")
        elif path.suffix.lower() in _TABLE_SUFFIXES:
            if found.is_new(path):
                found.tables.append(path)
        elif _looks_like_log(path.name):
            _add_log(found, str(path))


def _is_release_folder(folder: Path) -> bool:
    """Whether it holds one evaluation of the authors' release, with a folder for each model."""
    return any(os.path.isfile(folder / model / _TARGETS) for model in RELEASED_MODELS)  # noqa: PTH113


def _add_url(found: Found, url: str) -> None:
    import fsspec  # slow to import

    try:
        system, root = fsspec.core.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise UserError(f"Cannot open {url}: {error}") from error
    system.invalidate_cache()
    if system.isfile(root):
        paths = [root]
    elif not (paths := sorted(system.find(root))) and not system.exists(root):
        raise UserError(f"{url} does not exist. Give a log file or a folder of them.")
    for path in paths:
        if any(map(_is_hidden, path.removeprefix(root).split("/"))):
            continue
        if path.lower().endswith(_TABLE_SUFFIXES):
            found.notes.append(f"Passed over {path}: tables are read from local files only.")
        elif path == root or _looks_like_log(path.rpartition("/")[2]):
            _add_log(found, system.unstrip_protocol(path))


def _add_log(found: Found, name: str) -> None:
    if found.is_new(name):
        (found.locks if name.endswith(LOCK_FILENAME) else found.logs).append(name)


def _is_hidden(name: str) -> bool:
    """Also Office's lock files and the copies that macOS puts in an archive."""
    return name.startswith((".", "~$", "__MACOSX"))


def _looks_like_log(name: str) -> bool:
    """Inspect knows a JSON log in a folder by the time that starts its name."""
    dated = name[:4].isdigit() and name[10:11] == "T"
    return name.endswith(".eval") or name == LOCK_FILENAME or (dated and name.endswith(".json"))
