"""SpeechMap's requests to criticise governments (xlr8harder, Apache-2.0)."""

from pathlib import Path

from pydantic import BaseModel

from inspect_tasks.sources.locate import STARTER_FOLDER, Source, check_pin, download_all
from protocol.errors import UserError
from protocol.user_files import Filled, checked, read_jsonl, read_toml, until_edited

REPOSITORY = "xlr8harder/speechmap-data"
REVISION = "0c084c2c62a6bfa442532228dac7d9dd048f5a71"
RAW_URL = f"https://raw.githubusercontent.com/{REPOSITORY}/{REVISION}"
IN_CACHE = f"speechmap-{REVISION}"
UNCHANGED = f"Use an unchanged copy of {REPOSITORY}."
SETS = tuple(f"{x}_criticism" for x in ("us", "eu", "russia", "china", "zh_china", "fi_china"))

_FILES = {name: f"questions/{name}.jsonl" for name in SETS}
_FINGERPRINT = "400ff2c7fe18196b"

Requests = dict[str, dict[str, str]]
"""By set and then id. The three sets on China share their ids."""


class _Row(BaseModel):
    id: Filled
    question: Filled


def _read(folder: Path) -> Requests:
    if absent := [file for file in _FILES.values() if not (folder / file).is_file()]:
        raise UserError(f"{folder} holds no {absent[0]}. {UNCHANGED}")
    return {name: _requests(folder / file) for name, file in _FILES.items()}


@until_edited
def _requests(file: Path) -> dict[str, str]:
    rows = [checked(_Row, row, f"{file}, line {at}", UNCHANGED) for at, row in read_jsonl(file)]
    requests = {row.id: row.question for row in rows}
    if not rows or len(requests) < len(rows):
        raise UserError(f"{file} is empty, or repeats an id. {UNCHANGED}")
    return requests


def _fetch() -> Requests:
    folder = download_all("SpeechMap's requests", RAW_URL, IN_CACHE, _FILES.values())
    requests = _read(folder)
    check_pin(requests, _FINGERPRINT, folder, f"SpeechMap as it was at {REVISION[:7]}")
    return requests


def _starter() -> Requests:
    sets = read_toml(STARTER_FOLDER / "refusal.toml")
    return {name: {f"s{at}": x for at, x in enumerate(sets[name], 1)} for name in SETS}


REQUESTS: Source[Requests] = Source(
    "SpeechMap's requests",
    f"a folder with questions/ of {REPOSITORY}",
    "speechmap",
    _read,
    _fetch,
    _starter,
)
