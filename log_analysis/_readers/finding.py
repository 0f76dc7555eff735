"""Walk the user's sources, and give each file or folder to the reader that claims it."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from log_analysis.tables import Tables
from protocol.errors import UserError
from protocol.files import is_url


class Found(NamedTuple):
    location: str
    named: bool
    """Whether the user gave this very path, and not a folder above it."""
    frame: pd.DataFrame | None = None
    """Given in place of a file."""


class Reader(NamedTuple):
    """One kind of source."""

    name: str
    """As notes call it."""
    claims: Callable[[Path, bool], bool]
    """Whether a file or folder is of this kind, given whether the user named it."""
    read: Callable[[Sequence[Found]], Tables]
    beside: tuple[str, ...] = ()
    """The files that are read with a named one, if they lie next to it."""
    remote: bool = False
    """Whether it reads URLs."""
    one_by_one: bool = False
    """Whether each file is a source of its own, which may repeat or contradict another."""


class Finder:
    """Each file once, however many sources lead to it."""

    def __init__(self, readers: Sequence[Reader], without: Iterable[str | Path] = ()) -> None:
        self.found: defaultdict[Reader, list[Found]] = defaultdict(list)
        self.notes: list[str] = []
        self._readers = readers
        self._seen = set(map(os.path.realpath, without))

    def search(self, sources: Iterable[str | Path]) -> "Finder":
        names = [str(source).removeprefix("file://") for source in sources]
        # Files first, so that one that is also in a named folder still counts as named.
        for source in sorted(names, key=lambda name: not os.path.isfile(name)):  # noqa: PTH113
            try:
                if is_url(source):
                    self._add_url(source)
                else:
                    self._add_local(Path(source).expanduser(), named=True)
            except OSError as error:
                raise UserError(f"Cannot read {source}: {error.strerror or error}.") from error
        for reader, found in self.found.items():
            named = [Path(each.location) for each in found if each.named]
            beside = (path.parent / name for path in named for name in reader.beside)
            found += [Found(str(x), False) for x in beside if x.is_file() and self._is_new(x)]
        return self

    def _add_local(self, path: Path, *, named: bool) -> None:
        if named and not path.exists():
            raise UserError(f"{path} does not exist. Give a log, a table, or a folder of them.")
        reader = self._claimant(path, named)
        if not (reader or path.is_dir()) or not self._is_new(path):
            return
        if reader:
            self.found[reader].append(Found(str(path), named))
            return
        for entry in sorted(each for each in path.iterdir() if not _is_hidden(each.name)):
            try:
                self._add_local(entry, named=False)
            except OSError as error:
                self.notes.append(f"Passed over {entry}: {error.strerror or error}.")

    def _add_url(self, url: str) -> None:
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
            reader = self._claimant(Path(path), path == root)
            if not reader or any(map(_is_hidden, path.removeprefix(root).split("/"))):
                continue
            if not reader.remote:
                self.notes.append(f"Passed over {path}: only logs are read from a URL.")
            elif self._is_new(location := system.unstrip_protocol(path)):
                self.found[reader].append(Found(location, False))

    def _claimant(self, path: Path, named: bool) -> Reader | None:
        return next((reader for reader in self._readers if reader.claims(path, named)), None)

    def _is_new(self, path: str | Path) -> bool:
        real = str(path) if is_url(str(path)) else os.path.realpath(path)
        new = real not in self._seen
        self._seen.add(real)
        return new


def first_bytes(path: Path) -> bytes:
    """Enough of a local file to tell its kind by. None of what is no such file."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(4096)


def _is_hidden(name: str) -> bool:
    """Also Office's lock files and the copies that macOS puts in an archive."""
    return name.startswith((".", "~$", "__MACOSX"))
