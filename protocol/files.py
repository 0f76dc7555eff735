"""Write files so that a crash or a full disk never leaves half of one."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from protocol.errors import UserError
from protocol.fingerprint import fingerprint

_LONGEST_STEM = 80


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block ends well."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose another "
            "place; an earlier file of that name is unchanged."
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def safe_filename(name: str) -> str:
    """A single path component for any name. Names that had to change get a hash, to stay apart."""
    stem = re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip("._-")[:_LONGEST_STEM]
    return stem if stem and stem == name else f"{stem or 'name'}-{fingerprint(name)[:8]}"


def is_url(location: str) -> bool:
    return "://" in location


def cache_folder() -> Path:
    """Where downloads and other things that can be made again are kept."""
    return Path(os.environ.get("SELFKNOW_CACHE") or user_cache_path("selfknow"))
