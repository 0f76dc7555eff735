"""Read and write the versioned JSON files that describe corpora and checkpoints."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from protocol.errors import UserError
from protocol.files import write_text
from protocol.user_files import read_json

M = TypeVar("M", bound=BaseModel)


def read_stored(path: Path, kind: type[M], *, newest: int) -> M:
    document = read_json(path)
    version = document.get("format_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > newest:
        raise UserError(
            f"{path} is in format {version}, and this selfknow reads up to format {newest}. "
            "Upgrade selfknow."
        )
    try:
        return kind.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"])) or "its content"
        raise UserError(f"{path} is damaged ({field}: {fault['msg']}). Make it again.") from error


def write_stored(path: Path, document: BaseModel) -> None:
    write_text(path, document.model_dump_json(indent=2) + "\n")
