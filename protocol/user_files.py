"""Read files as people save them, within stated limits, with errors that say what to mend."""

import codecs
import json
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from protocol.errors import UserError

MOST_BYTES = 512 * 2**20
MOST_TOML_BYTES = 2**20
DEEPEST_NESTING = 64

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SNIFFED_BYTES = 400


def read_text(path: Path, *, most_bytes: int = MOST_BYTES) -> str:
    """A file in UTF-8, UTF-16, UTF-32 or Windows-1252, with every line ending in a line feed."""
    try:
        if (size := path.stat().st_size) > most_bytes:
            raise UserError(
                f"{path} is {size / 2**20:,.1f} MB, above the limit of {most_bytes / 2**20:,.0f} "
                "MB for such a file. Check that it is the right one, or split it."
            )
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    text = _decode(content, path)
    if text.startswith("version https://git-lfs."):
        raise UserError(
            f"{path} is a Git LFS pointer, not the data. Install Git LFS and run `git lfs pull` "
            "in that repository."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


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


def read_json(path: Path) -> Any:
    return _parse_json(read_text(path), str(path))


def read_jsonl(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object. Empty lines are passed over."""
    # Not splitlines(), which also breaks at characters that JSON allows inside a string.
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            row = _parse_json(line, f"{path}, line {number}")
            if not isinstance(row, dict):
                raise UserError(f"{path}, line {number}: expected one {{...}} object per line.")
            yield number, row


def first_fault(error: ValidationError) -> str:
    """Where a document first departs from its schema, and how: "policy.text: Field required"."""
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    return f"{place}: {fault['msg']}" if place else fault["msg"]


def _decode(content: bytes, path: Path) -> str:
    for encoding in _likely_encodings(content):
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text
    raise UserError(f"{path} is not a text file. Save it as plain text (or CSV) in UTF-8.")


def _likely_encodings(content: bytes) -> list[str]:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if content.startswith(mark):
            return [encoding]
    start = content[:_SNIFFED_BYTES]
    if start.count(0) > len(start) / 3:
        return ["utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"]
    return ["utf-8", "cp1252"]


def _parse_json(text: str, where: str) -> Any:
    try:
        document = json.loads(text)
    except ValueError as error:
        raise UserError(f"{where} is not valid JSON: {error}. Mend or fetch it again.") from error
    except RecursionError:
        raise _too_deep(where) from None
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
