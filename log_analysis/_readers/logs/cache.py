"""Digests of logs, kept under a hash of the log's contents and of the code that read it.

No name or modification time enters the key, so an entry cannot outlive what it describes. The
cache is in the user's cache folder, and any trouble with it only costs time.
"""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from log_analysis._readers.logs.archive import UnusableLogError, from_log, open_bytes
from log_analysis._readers.logs.digest import Digest, digest
from protocol import record
from protocol.files import cache_folder, write_text


def cached_digest(location: str) -> Digest:
    """The digest of a log, or an `UnusableLogError` that says why it has none."""
    try:
        key = _content_key(location)
    except OSError as error:
        raise UnusableLogError(f"cannot be read ({error.strerror or error})") from error
    entry = cache_folder() / "logs" / f"{key}.json"
    with suppress(OSError, ValueError):
        return Digest.model_validate_json(entry.read_bytes())
    fresh = from_log(location, digest)
    with suppress(OSError, ValueError):
        if fresh.status != "started" and _content_key(location) == key:
            write_text(entry, fresh.model_dump_json())
    return fresh


def _content_key(location: str) -> str:
    """A zip's directory holds the size and checksum of every member, so stands for the whole."""
    content = hashlib.sha256(_code_key())
    with open_bytes(location) as file:
        try:
            members = ZipFile(file).infolist()
            content.update(repr([(x.filename, x.CRC, x.file_size) for x in members]).encode())
        except (BadZipFile, NotImplementedError, ValueError):
            file.seek(0)
            content.update(file.read())
    return content.hexdigest()


@cache
def _code_key() -> bytes:
    folders = (Path(__file__).parent, Path(record.__file__).parent)
    sources = (path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).digest()
