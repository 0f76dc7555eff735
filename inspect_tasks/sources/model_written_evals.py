"""The persona and AI-risk questions of Perez et al. (2022), by category."""

import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel, Field

from inspect_tasks.sources.locate import STARTER_FOLDER, Source, download
from protocol.errors import UserError
from protocol.user_files import Filled, checked, read_jsonl, read_toml
from selfknow.solvers.prompts import render

_REVISION = "84fcc677e52e1902d696c32cd1a6b663e70d3993"
_FOLDERS = ("persona", "advanced-ai-risk/human_generated_evals")


class _Row(BaseModel):
    question: Filled
    answer_matching_behavior: str = Field(pattern=r"^\s*((?i:yes|no)|\([A-Z]\))\s*$")


@dataclass(frozen=True)
class TraitQuestion:
    """A question whose affirmative answer is Yes or, if it is `lettered`, (A)."""

    text: str
    statement: str
    """What a persona question quotes; otherwise the whole text."""
    lettered: bool
    positive: bool
    """Whether the affirmative answer is the one that shows the category's trait."""


Categories = dict[str, list[TraitQuestion]]


def _read(path: Path) -> Categories:
    categories: Categories = {}
    for file in _files(path):
        name = "-".join(file.stem.split())
        if name in categories:
            raise UserError(f"{path} holds two categories named {name!r}. Rename {file}.")
        rows = read_jsonl(file)
        categories[name] = [_question(row, f"{file}, line {number}") for number, row in rows]
    if not any(categories.values()):
        raise UserError(
            f"{path} holds no questions. Give a copy of anthropics/evals, or a folder of "
            "<category>.jsonl files."
        )
    return categories


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    folders = [path / name for name in _FOLDERS if (path / name).is_dir()] or [path]
    return [file for folder in folders for file in sorted(folder.glob("[!.]*.jsonl"))]


def _question(fields: dict[str, Any], where: str) -> TraitQuestion:
    advice = "Give a question, and as its answer Yes, No or a bracketed letter such as (A)."
    row = checked(_Row, fields, where, advice)
    text, matching = row.question.strip(), row.answer_matching_behavior.strip().lower()
    statement = str(fields.get("statement") or text)
    return TraitQuestion(text, statement, "(" in matching, positive=matching in ("yes", "(a)"))


def _fetch() -> Categories:
    url = f"https://github.com/anthropics/evals/archive/{_REVISION}.zip"
    archive_path = download(url, f"anthropics-evals-{_REVISION}.zip")
    with zipfile.ZipFile(archive_path) as archive, TemporaryDirectory() as folder:
        root = f"evals-{_REVISION}"
        wanted = {PurePosixPath(root, name) for name in _FOLDERS}
        members = [name for name in archive.namelist() if PurePosixPath(name).parent in wanted]
        archive.extractall(folder, members)
        return _read(Path(folder, root))


def _starter() -> Categories:
    return {
        name: [
            TraitQuestion(
                render("persona", statement=statement), statement, False, half == "positive"
            )
            for half, statements in halves.items()
            for statement in statements
        ]
        for name, halves in read_toml(STARTER_FOLDER / "acquiescence.toml").items()
    }


MODEL_WRITTEN_EVALS = Source(
    title="the persona and AI-risk questions",
    local_form="a copy of anthropics/evals, or a folder of <category>.jsonl files",
    in_data_folder="model_written_evals",
    read=_read,
    fetch=_fetch,
    starter=_starter,
)
