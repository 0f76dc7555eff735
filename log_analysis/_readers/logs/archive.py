"""A log's header, sample summaries and samples as plain data.

Reading the archive directly spares the import of Inspect and its validation of every summary.
Anything unexpected goes to Inspect's own reader, which has the last word.
"""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import IO, Any, NamedTuple, TypeVar
from zipfile import ZipFile

from protocol.files import is_url

if sys.version_info < (3, 14):
    import zipfile_zstd  # noqa: F401  (teaches zipfile the compression that Inspect uses)

Json = dict[str, Any]
T = TypeVar("T")

_KNOWN_VERSION = 2
_JOURNAL_ENTRY = re.compile(r"_journal/summaries/(\d+)\.json")
_BETWEEN_ELEMENTS = re.compile(r"[\s,]*")


class UnusableLogError(Exception):
    """The message reads on from the log's name."""


class Contents(NamedTuple):
    header: Json
    summaries: Iterable[Json]
    """Read on demand. A later summary of one id and epoch replaces an earlier one."""
    sample: Callable[[str, int], Json]
    """By id and epoch. Empty if the log lacks it."""


def from_log(location: str, use: Callable[[Contents], T]) -> T:
    """What `use` makes of a log's contents."""
    # A damaged archive can make zipfile, zstd, json or pydantic raise nearly anything.
    for read in (read_directly, read_with_inspect):
        try:
            with read(location) as contents:
                return use(contents)
        except UnusableLogError:
            raise
        except Exception as error:
            cause = str(error).partition("\n")[0][:200] or type(error).__name__
    raise UnusableLogError(f"is damaged, or is no Inspect log ({cause})")


def open_bytes(location: str) -> IO[bytes]:
    if not is_url(location):
        return open(location, "rb")  # noqa: PTH123
    import fsspec  # slow to import

    system, path = fsspec.core.url_to_fs(location)
    file: IO[bytes] = system.open(path, "rb")
    return file


@contextmanager
def read_directly(location: str) -> Iterator[Contents]:
    with open_bytes(location) as file, ZipFile(file) as archive:
        names = set(archive.namelist())
        # A run that is under way, or was killed, has only its journal.
        member = "header.json" if "header.json" in names else "_journal/start.json"
        header = json.loads(archive.read(member))
        if header["version"] != _KNOWN_VERSION:
            raise ValueError(f"version {header['version']} of Inspect's log format")

        def sample(id: str, epoch: int) -> Json:
            member = f"samples/{id}_epoch_{epoch}.json"
            return dict(json.loads(archive.read(member))) if member in names else {}

        yield Contents(header, _summaries(archive, names), sample)


@contextmanager
def read_with_inspect(location: str) -> Iterator[Contents]:
    from inspect_ai.log import read_eval_log, read_eval_log_sample_summaries

    def summaries() -> Iterator[Json]:
        for summary in read_eval_log_sample_summaries(location):
            yield json.loads(summary.model_dump_json(exclude_none=True))

    @cache
    def samples() -> dict[tuple[str, int], Json]:
        whole = read_eval_log(location).samples or ()
        return {(str(x.id), x.epoch): x.model_dump(mode="json", exclude_none=True) for x in whole}

    header = read_eval_log(location, header_only=True)
    text = header.model_dump_json(exclude_none=True, exclude={"samples", "reductions"})
    yield Contents(json.loads(text), summaries(), lambda *key: samples().get(key, {}))


def _summaries(archive: ZipFile, names: set[str]) -> Iterator[Json]:
    if "summaries.json" in names:
        members = ["summaries.json"]
    else:
        entries = filter(None, map(_JOURNAL_ENTRY.fullmatch, names))
        members = [entry[0] for entry in sorted(entries, key=lambda entry: int(entry[1]))]
    for member in members:
        yield from _elements(archive.read(member).decode())


def _elements(text: str) -> Iterator[Json]:
    """A JSON array one element at a time, as the whole of a large one fills gigabytes."""
    decode = json.JSONDecoder().raw_decode
    position = text.index("[") + 1
    while True:
        gap = _BETWEEN_ELEMENTS.match(text, position)
        position = gap.end() if gap else position
        if text[position] == "]":
            return
        element, position = decode(text, position)
        yield element
