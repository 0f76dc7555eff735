"""A saved pool: a zip file of a manifest and one CSV for each of our tables."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from log_analysis import tables as schema
from log_analysis._merge.frames import ALL_TABLES
from log_analysis._readers.finding import Found, Reader
from log_analysis._readers.tidy import checks
from log_analysis._readers.tidy.cells import refuse, require, typed
from log_analysis.tables import KEYS, SavedPool, Tables, table
from log_analysis.tabular import escape_cell, parse_table
from protocol.errors import UserError
from protocol.files import replacing
from protocol.lock import StudyLock
from protocol.methods import METHODS, Method
from protocol.user_files import MOST_BYTES

POOL_SUFFIX = ".zip"
DONORS_FOLDER = "donors"
"""The only folder that is searched for pools. An audit keeps there what it read of plain logs."""
FORMAT_VERSION = 1

_MANIFEST = "manifest.json"
_VERSION_KEY = "selfknow_pool"
_KEYS = {**KEYS, "outcomes": (*KEYS["measurements"], "item"), "models": ("model",)}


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


def read_saved(found: Sequence[Found]) -> Tables:
    """Anyone may have edited the file, so its tables get the checks that a user's own do."""
    [path] = (Path(each.location) for each in found)
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _manifest(archive, path)
            texts = {name: archive.read(f"{name}.csv").decode() for name in ALL_TABLES}
    except UserError:
        raise
    except (OSError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"{path} is not a whole pool ({cause}). Copy it again, or make it again with "
            "`selfknow pool save`."
        ) from error
    rows = {name: _rows(text, path, name) for name, text in texts.items()}
    methods = METHODS | manifest.methods
    checks.check_sums(rows["measurements"])
    checks.check_sums(rows["outcomes"])
    checks.check_totals(rows["measurements"], rows["outcomes"])
    checks.check_range(rows["predictions"], methods)
    checks.check_answers(rows["answers"], methods)
    frames = {name: table(_columns(name), each) for name, each in rows.items()}
    frames["runs"]["log"] = path.name
    pool = SavedPool(path.name, tuple(frames["models"]["model"]), manifest.notes)
    return Tables(
        **frames, methods=manifest.methods, lock=manifest.lock, notes=pool.notes, pools=(pool,)
    )


def _claims(path: Path, named: bool) -> bool:
    in_sight = named or path.parent.name == DONORS_FOLDER
    return in_sight and path.suffix.lower() == POOL_SUFFIX and not path.is_dir()


POOLS = Reader("pool", _claims, read_saved, one_by_one=True)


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


def _rows(text: str, path: Path, name: str) -> pd.DataFrame:
    columns = {x: float if x == "count" else kind for x, kind in _columns(name).items()}
    rows = typed(parse_table(text, path / f"{name}.csv", expect=columns), columns, as_stored=True)
    if key := _KEYS.get(name):
        require(rows, *(each for each in key if each != "setting"))
        refuse(rows, rows.duplicated(list(key)), "it repeats an earlier row. Remove one.")
    if "count" in columns:
        require(rows, "count", "n")
    return rows
