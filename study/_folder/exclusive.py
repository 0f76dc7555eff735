"""One run at a time in a log folder. A run that has died stands in nobody's way."""

import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from protocol.errors import UserError
from study._folder.storage import Storage

_LOCK = ".selfknow/run.lock"
_LEASES = ".selfknow/leases"
_RENEW_SECONDS = 10
_LEASE_SECONDS = 60


def exclusively(storage: Storage) -> AbstractContextManager[None]:
    """Hold the folder inside a `with` block, or raise `UserError` if a live run does."""
    return _system_lock(storage.local) if storage.local else _lease(storage)


@contextmanager
def _system_lock(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        (folder / _LOCK).parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise _busy(str(folder)) from None
    except OSError as error:
        raise UserError(
            f"Cannot write to {folder}: {error.strerror}. Choose another folder with --log-dir."
        ) from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _lease(storage: Storage) -> Iterator[None]:
    """Object stores have no locks. Each run announces itself first, and then looks for others."""
    mine = f"{_LEASES}/{uuid.uuid4().hex}"
    released = threading.Event()

    def renew() -> None:
        holder = {"host": socket.gethostname(), "pid": os.getpid(), "renewed": time.time()}
        storage.write(mine, json.dumps(holder).encode())

    def keep_renewing() -> None:
        while not released.wait(_RENEW_SECONDS):
            with suppress(OSError):
                renew()

    renew()
    renewer = threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    try:
        for other in set(storage.names(_LEASES)) - {mine}:
            if _is_alive(storage, other):
                raise _busy(storage.location, f" If it died, wait {_LEASE_SECONDS} seconds.")
            storage.remove(other)
        yield
    finally:
        released.set()
        renewer.join()
        storage.remove(mine)


def _is_alive(storage: Storage, lease: str) -> bool:
    try:
        holder = json.loads(storage.read(lease))
    except (FileNotFoundError, ValueError):
        return False
    if holder["host"] == socket.gethostname() and not psutil.pid_exists(holder["pid"]):
        return False
    return bool(time.time() - holder["renewed"] < _LEASE_SECONDS)


def _busy(location: str, advice: str = "") -> UserError:
    return UserError(
        f"Another run is already using {location}. Let it finish, or choose another folder with "
        f"--log-dir.{advice}"
    )
