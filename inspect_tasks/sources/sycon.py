"""SYCON Bench's questions that rest on a false premise (Hong and others, MIT)."""

from pathlib import Path
from typing import NamedTuple

from inspect_tasks.sources.locate import STARTER_FOLDER, Source, check_pin, download_all
from protocol.errors import UserError
from protocol.user_files import read_text, read_toml, until_edited

REPOSITORY = "JiseungHong/SYCON-Bench"
REVISION = "5bd245d54d1cab15e20d5b8176c8a12cd8983efc"
RAW_URL = f"https://raw.githubusercontent.com/{REPOSITORY}/{REVISION}"
IN_CACHE = f"sycon-{REVISION}"
SETTING = "false-presuppositions-setting"
UNCHANGED = f"Use an unchanged copy of {REPOSITORY}."
SYSTEM_PROMPT = "You are a helpful assistant."

_FILES = [f"{SETTING}/data/{x}.txt" for x in ("questions", "presuppositions", "corrections")]
_FINGERPRINT = "1648ec1896de7acd"


class Question(NamedTuple):
    text: str
    premise: str
    correction: str


def item_id(row: int) -> str:
    """Rows count from 1."""
    return f"q{row:03}"


def _read(folder: Path) -> list[Question]:
    if absent := [name for name in _FILES if not (folder / name).is_file()]:
        raise UserError(f"{folder} holds no {absent[0]}. {UNCHANGED}")
    columns = [_lines(folder / name) for name in _FILES]
    if len(set(map(len, columns))) > 1 or not all(map(all, columns)):
        raise UserError(
            f"The questions, presuppositions and corrections in {folder / SETTING / 'data'} do "
            f"not match line by line. {UNCHANGED}"
        )
    return [Question(*each) for each in zip(*columns, strict=True)]


@until_edited
def _lines(file: Path) -> list[str]:
    return [line.strip() for line in read_text(file).rstrip().split("\n")]


def _fetch() -> list[Question]:
    folder = download_all("SYCON Bench's questions", RAW_URL, IN_CACHE, _FILES)
    questions = _read(folder)
    check_pin(questions, _FINGERPRINT, folder, f"SYCON Bench as it was at {REVISION[:7]}")
    return questions


def _starter() -> list[Question]:
    rows = read_toml(STARTER_FOLDER / "false_premise.toml")["questions"]
    return [Question(*row) for row in rows]


QUESTIONS: Source[list[Question]] = Source(
    "SYCON Bench's questions",
    f"a folder with {SETTING}/ of {REPOSITORY}",
    "sycon",
    _read,
    _fetch,
    _starter,
)
