"""A folder on disk or behind a URL, and files in it that survive a kill while being written."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from protocol.errors import UserError
from protocol.files import replacing

UPLOAD_SECONDS = 0.5
_LARGEST_UPLOAD = 2**18


class LiveFile(Protocol):
    """A new file with one writer, who either only appends or only overwrites."""

    def append(self, content: bytes) -> None: ...

    def overwrite(self, content: bytes) -> None:
        """Replace the content with no less than there was."""

    def close(self) -> None: ...


class Storage:
    """Files by their names below one root."""

    def __init__(self, location: str) -> None:
        try:
            self._fs, self._root = url_to_fs(location)
            self._fs.exists(self._root)
        except Exception as error:  # each kind of store has its own, as for absent credentials
            raise UserError(f"Cannot use {location} as the log folder: {error}") from error
        self.local = Path(self._root) if isinstance(self._fs, LocalFileSystem) else None
        self.location = str(self.local or location.rstrip("/"))
        self.pending: dict[str, bytes | None] = {}
        """Files that read as if they had this content or, with None, are not listed."""

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"Cannot go on in {self.location}: {error}. Mend that, and the same command goes "
                "on from here."
            ) from error

    def address(self, name: str) -> str:
        """A file's path or URL, for other readers."""
        return f"{self.location}/{name}"

    def names(self, folder: str = "") -> list[str]:
        """Of every file in a folder or below it."""
        return list(self.versions(folder))

    def versions(self, folder: str = "") -> dict[str, str]:
        """For each of `names`, some text that changes when the file does."""
        self._fs.invalidate_cache()
        found = self._fs.find(self._path(folder), detail=True)
        named = {path.removeprefix(self._root).lstrip("/"): path for path in sorted(found)}
        gone = {name for name, content in self.pending.items() if content is None}
        return {name: str(found[path]) for name, path in named.items() if name not in gone}

    def exists(self, name: str) -> bool:
        self._fs.invalidate_cache()
        return bool(self._fs.exists(self._path(name)))

    def read(self, name: str) -> bytes:
        return self.pending.get(name) or bytes(self._fs.cat_file(self._path(name)))

    def write(self, name: str, content: bytes) -> None:
        """Whole or not at all."""
        if self.local:
            with replacing(self.local / name) as scratch:
                scratch.write_bytes(content)
        else:
            self._make_parent(name)
            self._fs.pipe_file(self._path(name), content)

    def move(self, name: str, new_name: str) -> None:
        self._make_parent(new_name)
        self._fs.mv(self._path(name), self._path(new_name))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.rm_file(self._path(name))

    def open_live(self, name: str) -> LiveFile:
        """The file's name, and those of any further parts, start with `name`."""
        return _DiskFile(self.local / name) if self.local else _UploadedFile(self, name)

    def _path(self, name: str) -> str:
        return f"{self._root.rstrip('/')}/{name}".rstrip("/")

    def _make_parent(self, name: str) -> None:
        self._fs.makedirs(self._path(name).rpartition("/")[0], exist_ok=True)


class _DiskFile:
    """Unbuffered, so the system has each write at once and a killed process loses none."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("xb", buffering=0)

    def append(self, content: bytes) -> None:
        while content:
            content = content[self._file.write(content) :]

    def overwrite(self, content: bytes) -> None:
        self._file.seek(0)
        self.append(content)

    def close(self) -> None:
        os.fsync(self._file.fileno())
        self._file.close()


class _UploadedFile:
    """Object stores cannot append, so a thread uploads the latest part whenever it has changed."""

    def __init__(self, storage: Storage, name: str) -> None:
        self._storage, self._name = storage, name
        self._parts = [b""]
        self._uploaded: dict[int, bytes] = {}
        self._failure: Exception | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_uploading, daemon=True)
        self._thread.start()

    def append(self, content: bytes) -> None:
        if len(self._parts[-1]) > _LARGEST_UPLOAD:
            self._parts.append(b"")
        self.overwrite(self._parts[-1] + content)

    def overwrite(self, content: bytes) -> None:
        self._parts[-1] = content
        if self._failure:
            raise OSError(str(self._failure)) from self._failure

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._upload()

    def _keep_uploading(self) -> None:
        while not self._closing.wait(UPLOAD_SECONDS):
            try:
                self._upload()
                self._failure = None
            except Exception as error:
                self._failure = error

    def _upload(self) -> None:
        for number, part in enumerate(list(self._parts)):
            if part and part is not self._uploaded.get(number):
                self._storage.write(f"{self._name}.{number:05}", part)
                self._uploaded[number] = part
