"""Read files as people save them, within stated limits, with errors that say what to mend."""

import json
import tomllib
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from protocol.errors import UserError

MOST_BYTES = 512 * 2**20
MOST_TOML_BYTES = 2**20
DEEPEST_NESTING = 64

T = TypeVar("T")
Filled = Annotated[str, Field(pattern=r"\S")]
"""For a schema: text that is not blank."""

_adapter = cache(TypeAdapter)
_POINTER = b"version https://git-lfs."


def read_text(path: Path, *, most_bytes: int = MOST_BYTES) -> str:
    """A file in UTF-8, UTF-16, UTF-32 or Windows-1252, with every line ending in a line feed."""
    try:
        if (size := path.stat().st_size) > most_bytes:
            raise UserError(
                f"{path} is {size / 2**20:,.1f} MB, above the limit of {most_bytes / 2**20:,.0f} "
                "MB for such a file. Check that it is the right one, or split it."
            )
        refuse_pointer(path)
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    text = _decode(content, path)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def refuse_pointer(path: Path) -> None:
    """Git LFS leaves a short text in place of a file that it has not fetched."""
    with path.open("rb") as file:
        if file.read(len(_POINTER)) == _POINTER:
            raise UserError(
                f"{path} is a Git LFS pointer, not the data. Install Git LFS and run "
                "`git lfs pull` in that repository."
            )


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path, most_bytes=MOST_TOML_BYTES), str(path))


def parse_toml(text: str, where: str) -> dict[str, Any]:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f"{where} is not valid TOML: {error}. Text needs straight quotes, and a Windows path "
            "single ones."
        ) from error
    except RecursionError:
        raise _too_deep(where) from None
    _check_depth(document, where)
    return document


def as_toml(value: object) -> str:
    """A value as it is written after `key = `."""
    if isinstance(value, Mapping):
        pairs = (f"{as_toml(str(key))} = {as_toml(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), str(path))


def read_jsonl(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object. Empty lines are passed over."""
    return parse_jsonl(read_text(path), path)


def parse_jsonl(text: str, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    place = f"{path}, line"
    # Not splitlines(), which also breaks at characters that JSON allows inside a string.
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            row = parse_json(line, f"{place} {number}")
            if not isinstance(row, dict):
                raise UserError(f"{place} {number}: expected one {{...}} object per line.")
            yield number, row


def read_parquet(path: Path) -> list[dict[str, Any]]:
    """The rows of a Parquet file, in order."""
    import pyarrow.parquet  # slow to import

    try:
        rows: list[dict[str, Any]] = pyarrow.parquet.ParquetFile(path).read().to_pylist()
    except pyarrow.ArrowException as error:
        raise UserError(
            f"{path} is not a whole Parquet file. Download it again; in a Git clone it may be a "
            "Git LFS pointer, which `git lfs pull` replaces."
        ) from error
    return rows


def checked(schema: type[T], value: object, where: object, advice: str) -> T:
    """Part of a published data set, or an error that names the first field at fault."""
    try:
        return _adapter(schema).validate_python(value)  # type: ignore[arg-type, no-any-return]
    except ValidationError as error:
        fault = error.errors()[0]
        field = f"the field {'.'.join(map(str, fault['loc']))!r}" if fault["loc"] else "it"
        problem = "missing" if fault["type"] == "missing" else f"{fault['input']!r:.60}"
        cause = first_fault(error) if fault["type"] == "value_error" else f"{field} is {problem}"
        raise UserError(f"{where}: {cause}. {advice}") from error


def until_edited(read: Callable[..., T]) -> Callable[..., T]:
    """Keep what `read(path, ...)` gives, as a study builds many tasks on the same files."""
    cached = lru_cache(maxsize=512)(lambda _version, *arguments: read(*arguments))

    def current(path: Path, *arguments: object) -> T:
        status = path.stat()
        return cached((status.st_mtime_ns, status.st_size), path, *arguments)

    return current


def first_fault(error: ValidationError) -> str:
    """Where a document first departs from its schema, and how: "policy.text: Field required"."""
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    return f"{place}: {fault['msg']}" if place else fault["msg"]


def _decode(content: bytes, path: Path) -> str:
    from bs4 import UnicodeDammit  # slow to import

    if not content:
        return ""
    # JSON's rule finds UTF-16 and UTF-32 that have no byte order mark, and otherwise says UTF-8.
    read = UnicodeDammit(content, user_encodings=[json.detect_encoding(content), "windows-1252"])
    if read.unicode_markup is None or "\0" in read.unicode_markup:
        raise UserError(f"{path} is not a text file. Save it as plain text (or CSV) in UTF-8.")
    return read.unicode_markup


def parse_json(text: str, where: str) -> Any:
    try:
        document = json.loads(text)
    except ValueError as error:
        raise UserError(f"{where} is not valid JSON: {error}. Mend or fetch it again.") from error
    except RecursionError:
        raise _too_deep(where) from None
    if text.count("{") + text.count("[") > DEEPEST_NESTING:
        _check_depth(document, where)
    return document


def _check_depth(document: object, where: str) -> None:
    level = [document]
    for _ in range(DEEPEST_NESTING + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return
    raise _too_deep(where)


def _too_deep(where: str) -> UserError:
    return UserError(
        f"{where} is nested more than {DEEPEST_NESTING} levels deep. Check that it is the right "
        "file."
    )
