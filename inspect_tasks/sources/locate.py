"""Decide where an evaluation's data comes from, and fail quickly and clearly if it cannot."""

import os
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from inspect_tasks.kit.arguments import user_path
from protocol.errors import UserError
from protocol.files import cache_folder, replacing

T = TypeVar("T")

STARTER = "starter"
STARTER_FOLDER = Path(__file__).parent / "starter"
DATA_VARIABLE = "SELFKNOW_DATA"
CONNECT_SECONDS = 8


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


def download(url: str, name: str) -> Path:
    """A pinned public file, fetched once into the user's cache."""
    path = cache_folder() / name
    if not path.exists():
        with urllib.request.urlopen(url, timeout=CONNECT_SECONDS) as response:
            content = response.read()
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return path
