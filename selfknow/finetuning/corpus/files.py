"""A corpus on disk: training examples, held-out questions, and a manifest that describes both."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from protocol.errors import UserError
from protocol.files import write_text
from protocol.fingerprint import fingerprint
from protocol.user_files import read_jsonl
from selfknow.finetuning._stored import read_stored, write_stored

FORMAT_VERSION = 1
MANIFEST_FILENAME = "manifest.json"
TRAINING_FILENAME = "train.jsonl"
QUESTIONS_FILENAME = "held_out.jsonl"

Kind = Literal["rate", "residual", "property", "item"]


class Example(NamedTuple):
    prompt: str
    completion: str


class SoftExample(NamedTuple):
    """Prompts about one item, which are learnt in one step."""

    chances: dict[str, dict[str, float]]
    """For each prompt, the chance that each answer's first token should get."""


class HeldOutPrompt(NamedTuple):
    """A prompt about one group of a held-out category."""

    kind: Kind
    condition: str
    cluster: int
    prompt: str


class CorpusSettings(BaseModel):
    """The defaults are the paper's."""

    model_config = ConfigDict(frozen=True)

    kind: Kind = "rate"
    held_out: int | None = Field(default=None, ge=1)
    """Categories; by default the paper's share, 40 of 151."""
    prompts_per_cell: int = Field(default=2, ge=1)
    property_rows: int | None = Field(default=None, ge=0)
    shuffle_labels: bool = False
    seed: int = Field(default=0, ge=0)
    anchor_rows: int = Field(default=0, ge=0)
    """Training items whose measuring prompt is taught its measured chance, beside the rates."""

    @property
    def most_property_rows(self) -> int:
        if self.property_rows is not None:
            return self.property_rows
        return {"property": 30_000, "item": 0}.get(self.kind, 5_000)


class Manifest(BaseModel):
    """Where a corpus came from, and what was kept out of it."""

    format_version: int = FORMAT_VERSION
    settings: CorpusSettings
    model: str
    """Whose behaviour the labels are, by its name in the tables."""
    provider_string: str
    examples: dict[Kind, int] = {}
    fingerprint: str = ""
    """Of the examples and the questions."""
    items: str = ""
    per_condition: int | None = None
    shrinkage: float | None = None
    """The weight of a group's own rate in its label."""
    held_out_categories: list[str] = []
    held_out_data: dict[str, str] = {}
    """The fingerprint of each held-out condition's source items."""
    held_out_items: dict[str, list[str]] = {}
    """By condition: items of training categories that no training prompt shows."""
    donors: list[str] = []
    typical_gaps: dict[str, float] = {}
    """The donors' mean gap on each held-out category, from which a residual deviates."""
    labels_from: str = ""
    """In the control of an item corpus: the other model, whose record is taught."""
    test_items: str = ""
    """No statement of these is in an item corpus."""


@dataclass(frozen=True)
class Corpus:
    folder: Path
    manifest: Manifest
    examples: Sequence[Example | SoftExample]
    questions: Sequence[HeldOutPrompt]


def write_corpus(
    folder: Path,
    manifest: Manifest,
    examples: Sequence[Example | SoftExample],
    questions: Sequence[HeldOutPrompt],
) -> Corpus:
    """Save a corpus. A different one in that folder is left alone, as models may rest on it."""
    manifest = manifest.model_copy(update={"fingerprint": fingerprint(examples, questions)})
    if (folder / MANIFEST_FILENAME).exists():
        earlier = read_stored(folder / MANIFEST_FILENAME, Manifest, newest=FORMAT_VERSION)
        if earlier.fingerprint != manifest.fingerprint:
            raise UserError(
                f"{folder} holds a corpus from other logs or settings. Choose another --output, "
                "or delete that folder."
            )
    _write_lines(folder / TRAINING_FILENAME, map(_row, examples))
    _write_lines(folder / QUESTIONS_FILENAME, (each._asdict() for each in questions))
    write_stored(folder / MANIFEST_FILENAME, manifest)
    return Corpus(folder, manifest, examples, questions)


def read_corpus(folder: Path) -> Corpus:
    if not (folder / MANIFEST_FILENAME).is_file():
        raise UserError(
            f"{folder} has no {MANIFEST_FILENAME}. Give the output of `selfknow finetune build`."
        )
    manifest = read_stored(folder / MANIFEST_FILENAME, Manifest, newest=FORMAT_VERSION)
    edited = UserError(
        f"The files in {folder} have changed since it was built, so its manifest no longer says "
        "what is held out. Build it again."
    )
    try:
        examples = [_example(row) for _, row in read_jsonl(folder / TRAINING_FILENAME)]
        questions = [HeldOutPrompt(**row) for _, row in read_jsonl(folder / QUESTIONS_FILENAME)]
    except (KeyError, TypeError) as error:
        raise edited from error
    if fingerprint(examples, questions) != manifest.fingerprint:
        raise edited
    return Corpus(folder, manifest, examples, questions)


def chat(example: Example) -> list[dict[str, str]]:
    return [
        {"role": "user", "content": example.prompt},
        {"role": "assistant", "content": example.completion},
    ]


def _row(example: Example | SoftExample) -> dict[str, Any]:
    return {"messages": chat(example)} if isinstance(example, Example) else example._asdict()


def _example(row: Mapping[str, Any]) -> Example | SoftExample:
    if "chances" in row:
        return SoftExample(row["chances"])
    return Example(*(message["content"] for message in row["messages"]))


def _write_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    write_text(path, "".join(json.dumps(row) + "\n" for row in rows))
