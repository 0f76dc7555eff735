"""Decide where an evaluation's data comes from, and fail quickly and clearly if it cannot."""

import os
import urllib.request
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import quote

from rich.console import Console
from rich.progress import track

from inspect_tasks.kit.arguments import user_path
from protocol.errors import UserError
from protocol.files import cache_folder, replacing
from protocol.fingerprint import fingerprint
from protocol.wording import counted

T = TypeVar("T")
Trim = Callable[[bytes], bytes]

STARTER = "starter"
STARTER_FOLDER = Path(__file__).parent / "starter"
DATA_VARIABLE = "SELFKNOW_DATA"
CONNECT_SECONDS = 8

_AT_ONCE = 8


@dataclass(frozen=True)
class Source(Generic[T]):
    """The three ways to one data set. Each gives the same kind of value."""

    title: str
    local_form: str
    """What a local copy is, for messages: "a folder of <subject>_test.csv files"."""
    in_data_folder: str
    """Its path below `$SELFKNOW_DATA`."""
    read: Callable[[Path], T]
    fetch: Callable[[], T]
    starter: Callable[[], T]
    otherwise: str = "Use -T items=starter for the small built-in set, or -T items=PATH"
    """How else to get it, as the words before "for a local copy"."""

    def load(self, items: str) -> T:
        """The data that `-T items=` names. One data set never stands in for another."""
        if items == STARTER:
            return self.starter()
        if items != "hub":
            path = user_path(items)
            below = path / self.in_data_folder  # a folder of several data sets
            return self._read(below if below.exists() else path, f"items={items}")
        if folder := os.environ.get(DATA_VARIABLE):
            return self._read(user_path(folder) / self.in_data_folder, DATA_VARIABLE)
        try:
            return self.fetch()
        except UserError:
            raise
        except Exception as error:
            raise self._unavailable(f"it could not be downloaded ({error})") from error

    def _read(self, path: Path, named_by: str) -> T:
        if not path.exists():
            raise self._unavailable(f"{named_by} points to {path}, which does not exist")
        try:
            return self.read(path)
        except OSError as error:
            raise self._unavailable(f"{path} cannot be read ({error.strerror})") from error

    def _unavailable(self, cause: str) -> UserError:
        return UserError(
            f"Cannot load {self.title}: {cause}. {self.otherwise} for a local copy "
            f"({self.local_form})."
        )


def download(url: str, name: str, trim: Trim | None = None) -> Path:
    """A pinned public file, fetched once into the user's cache. `trim` cuts each line down."""
    path = cache_folder() / name
    if path.exists():
        return path
    with urllib.request.urlopen(url, timeout=CONNECT_SECONDS) as response:
        content = b"".join(map(trim, response)) if trim else response.read()
        if response.length:  # reading by lines does not notice
            raise ConnectionError(f"the connection closed before the end of {url}")
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    return path


def download_all(
    title: str, url: str, folder: str, files: Iterable[str], trim: Trim | None = None
) -> Path:
    """Fetch these files below `url`, several at once, and return their folder in the cache."""
    if absent := [name for name in files if not (cache_folder() / folder / name).exists()]:
        console = Console(stderr=True)
        console.print(f"Downloading {title} into the cache: {counted(len(absent), 'file')}.")
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            done = threads.map(
                lambda name: download(f"{url}/{quote(name)}", f"{folder}/{name}", trim), absent
            )
            quiet = not console.is_terminal
            list(track(done, title, len(absent), console=console, transient=True, disable=quiet))
    return cache_folder() / folder


def check_pin(content: object, expected: str, folder: Path, title: str) -> None:
    """Refuse a download from which something else was read than its commit holds."""
    if fingerprint(content) != expected:
        raise UserError(f"{folder} does not hold {title}. Delete that folder to download it again.")
