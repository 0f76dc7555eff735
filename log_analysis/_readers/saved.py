"""A saved pool: a zip file of a manifest and one CSV for each of our tables."""

import io
import json
import zipfile
import zlib
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from log_analysis import tables as schema
from log_analysis._merge.frames import ALL_TABLES
from log_analysis.tables import KEYS, Tables, table
from log_analysis.tabular import escape_cell, unescape_cell
from protocol.errors import UserError
from protocol.files import replacing
from protocol.lock import StudyLock
from protocol.methods import Method
from protocol.user_files import MOST_BYTES

POOL_SUFFIX = ".zip"
FORMAT_VERSION = 1

_MANIFEST = "manifest.json"
_VERSION_KEY = "selfknow_pool"


class _Manifest(BaseModel):
    selfknow_pool: int = FORMAT_VERSION
    notes: tuple[str, ...] = ()
    methods: dict[str, Method] = {}
    lock: StudyLock | None = None


def write_saved(tables: Tables, path: Path) -> None:
    """The same tables always give the same bytes."""
    manifest = _Manifest(notes=tables.notes, methods=dict(tables.methods), lock=tables.lock)
    texts = {_MANIFEST: manifest.model_dump_json(indent=2)}
    texts |= {f"{name}.csv": _csv(getattr(tables, name), _columns(name)) for name in ALL_TABLES}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, text in texts.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)


def read_saved(path: Path) -> Tables:
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _manifest(archive, path)
            frames = {name: _frame(archive.read(f"{name}.csv"), name) for name in ALL_TABLES}
    except (OSError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"{path} is not a whole pool ({cause}). Copy it again, or make it again with "
            "`selfknow pool save`."
        ) from error
    frames["runs"]["log"] = path.name
    return Tables(**frames, methods=manifest.methods, lock=manifest.lock, notes=manifest.notes)


def _manifest(archive: zipfile.ZipFile, path: Path) -> _Manifest:
    if sum(each.file_size for each in archive.infolist()) > MOST_BYTES:
        raise UserError(f"{path} unpacks to over {MOST_BYTES // 2**20} MB. Save it in parts.")
    stored = json.loads(archive.read(_MANIFEST)) if _MANIFEST in archive.namelist() else None
    if not isinstance(stored, dict) or not isinstance(stored.get(_VERSION_KEY), int):
        raise UserError(
            f"{path} was not written by `selfknow pool save`. If it holds logs or tables, unpack "
            "it and give the folder."
        )
    if stored[_VERSION_KEY] > FORMAT_VERSION:
        raise UserError(f"{path} was written by a newer selfknow. Upgrade to use it.")
    return _Manifest.model_validate(stored)


def _columns(name: str) -> schema.Columns:
    columns: schema.Columns = getattr(schema, name.upper())
    return columns


def _csv(frame: pd.DataFrame, columns: schema.Columns) -> str:
    texts = {name: frame[name].map(escape_cell) for name, kind in columns.items() if kind is str}
    return frame.assign(**texts).to_csv(index=False, lineterminator="\r\n")


def _frame(content: bytes, name: str) -> pd.DataFrame:
    columns = _columns(name)
    blanks = {column: [""] for column, kind in columns.items() if kind in (int, float)}
    # Numbers are cast afterwards, as the CSV parser of older pandas rounds their last digit.
    kinds = {**columns, **dict.fromkeys(blanks, object)}
    frame = pd.read_csv(io.BytesIO(content), dtype=kinds, keep_default_na=False, na_values=blanks)
    frame = frame.astype({column: float for column in blanks if column in frame})
    for column in (each for each in frame.columns if kinds.get(each) is str):
        frame[column] = frame[column].map({x: unescape_cell(x) for x in frame[column].unique()})
    frame = table(columns, frame)
    if name in KEYS and frame.duplicated(list(KEYS[name])).any():
        raise ValueError(f"{name}.csv repeats a row")
    if "count" in frame and not frame["count"].between(0, frame["n"]).all():
        raise ValueError(f"{name}.csv has a count that is not from 0 to n")
    return frame
