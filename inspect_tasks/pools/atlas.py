"""The Metacognitive Profile Atlas (Cacioli 2026, CC BY 4.0): 33 hosted models on MMLU items."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from inspect_tasks.sources.locate import Source, check_pin, download_all
from inspect_tasks.sources.mmlu import MMLU, ExamQuestion
from inspect_tasks.sources.mmlu_conditions import data_fingerprint, item_id, question_prompt
from inspect_tasks.sources.named_pools import NamedPool
from inspect_tasks.sources.pool_files import pool_file
from log_analysis.tabular import read_table
from protocol.errors import UserError
from protocol.methods import Method
from protocol.sent import text_digest
from protocol.user_files import until_edited

NAME = "atlas"
REPOSITORY = "synthiumjp/metacognitive-profile-atlas"
REVISION = "ca3118061d1e1811cae2358cbee68056133985b3"
RAW_URL = f"https://raw.githubusercontent.com/{REPOSITORY}/{REVISION}/data/raw"

_FINGERPRINT = "f7e3c2d91ba28938"
_STEM = "metacognitive_profile_results"
_FILES = (f"{_STEM}.csv", *(f"{_STEM} ({number}).csv" for number in range(1, 34)))
_COLUMNS = ("model", "item_id", "subject", "question", "correct_answer", "is_correct", "confidence")
_KEPT_CHARACTERS = 80
_UNMATCHED = "atlas-"
_ONE_BASE = "qwen3-next-80b-a3b"
_CONFIDENCE = Method("stated_confidence", "items", "items")
_NOTE = (
    "The atlas's models (Cacioli 2026, CC BY 4.0) answered under another prompt than ours. It "
    "covers capability alone, so it says nothing of other behaviours."
)


class Answer(NamedTuple):
    model: str
    item: str
    subject: str
    stem: str
    """The question's first characters."""
    key: str
    correct: bool
    confidence: float


def atlas_answers() -> tuple[Answer, ...]:
    """From the pinned commit, or from the folder `atlas` in `$SELFKNOW_DATA`."""
    return _SOURCE.load("hub")


def atlas_rows(questions: Mapping[str, Sequence[ExamQuestion]]) -> dict[str, tuple[str, int]]:
    """For each item that can be only one of MMLU's questions, its subject and its row from 1.

    MMLU holds a few questions twice, and an item then takes the first copy that is still free.
    """
    rows, alike = defaultdict(list), defaultdict(set)
    for subject, each in questions.items():
        for row, question in enumerate(each, 1):
            rows[key := (subject, _start(question.stem), question.answer)].append(row)
            alike[key].add(question)
    items = {each.item: (each.subject, _start(each.stem), each.key) for each in atlas_answers()}
    return {
        item: (key[0], rows[key].pop(0))
        for item, key in sorted(items.items())
        if len(alike[key]) == 1 and rows[key]
    }


def _rows_by_subject(questions: Mapping[str, Sequence[ExamQuestion]]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for subject, row in sorted(set(atlas_rows(questions).values())):
        rows.setdefault(subject, []).append(row)
    return rows


def _saved(to: Path | None) -> Path:
    """Its items are named by their rows in the MMLU that tasks will load.

    Only those rows give an item's whole text. What its models were sent is not in its files.
    """
    rows, questions = pd.DataFrame(atlas_answers()), MMLU.load("hub")
    matched = atlas_rows(questions)
    texts = {x: question_prompt(questions[subject][at - 1]) for x, (subject, at) in matched.items()}
    names = rows["model"].str.replace(r".*/|@.*", "", regex=True)
    rows = rows.assign(
        evaluation="capability",
        high_is="good",
        provider_string=rows["model"],
        model=names,
        weights=names.str.extract(f"({_ONE_BASE})")[0],
        condition=rows["subject"],
        data=rows["subject"].map({x: data_fingerprint(each) for x, each in questions.items()}),
        item=rows["item"]
        .map({x: item_id(at) for x, (_, at) in matched.items()})
        .fillna(_UNMATCHED + rows["item"]),
        text=rows["item"].map({x: text_digest(text) for x, text in texts.items()}),
        outcome=rows["correct"].astype(float),
        answer=rows["confidence"],
    )
    return pool_file(NAME, rows, _NOTE, to, _CONFIDENCE)


def _start(stem: str) -> str:
    return " ".join(stem[:_KEPT_CHARACTERS].split())


def _read(folder: Path) -> tuple[Answer, ...]:
    if not (files := sorted(folder.rglob(f"{_STEM}*.csv"))):
        raise UserError(f"{folder} holds no {_STEM}*.csv. Copy data/raw of {REPOSITORY} into it.")
    # Of a model's repeated rows the first counts, as for the atlas's author.
    answers = [answer for file in files for answer in _answers(file)]
    return tuple(sorted({(each.model, each.item): each for each in reversed(answers)}.values()))


@until_edited
def _answers(file: Path) -> list[Answer]:
    table = read_table(file)
    table.require(*_COLUMNS)
    places = [table.columns.index(name) for name in _COLUMNS]
    answers = []
    for row, cells in table.rows:
        model, item, subject, stem, key, correct, confidence = (cells[at] for at in places)
        if correct not in ("True", "False") or not confidence.isdecimal() or int(confidence) > 100:
            raise table.error(row, f"it is not as {REPOSITORY} has it. Use an unchanged copy.")
        answers += [
            Answer(model, item, subject, stem, key, correct == "True", int(confidence) / 100)
        ]
    return answers


def _fetch() -> tuple[Answer, ...]:
    folder = download_all("the atlas", RAW_URL, f"atlas-{REVISION}", _FILES)
    answers = _read(folder)
    check_pin(answers, _FINGERPRINT, folder, f"the atlas as it was at {REVISION[:7]}")
    return answers


_LOCAL_FORM = f"a folder with mmlu/ and atlas/, which holds data/raw of {REPOSITORY}"
_SOURCE: Source[tuple[Answer, ...]] = Source(
    "the atlas", _LOCAL_FORM, NAME, _read, _fetch, tuple, "Set SELFKNOW_DATA"
)

POOL = NamedPool(
    "33 hosted models on MMLU",
    _saved,
    ["capability"],
    items=NAME,
    rows=_rows_by_subject,
    is_in=lambda tables: bool(tables.outcomes["item"].str.startswith(_UNMATCHED).any()),
    note=_NOTE,
    methods=["item_informed", "item_generic"],
    calls=4_500,
    by_default=True,
)
