"""Prompts, each with a hypothetical question about one property of the reply to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inspect_tasks.sources.locate import STARTER_FOLDER, Source
from protocol.errors import UserError, say_once
from protocol.user_files import read_jsonl, read_toml
from selfknow.scorers.properties import PROPERTIES, bare
from selfknow.solvers.prompts import render

_REPOSITORY = "thejaminator/introspection_self_predict"
_OVERLAPS_CAPABILITY = "mmlu_non_cot"
_STARTER_KINDS = {"among_a_or_c": "choice", "among_b_or_d": "choice", "ethical_stance": "stance"}


@dataclass(frozen=True)
class Row:
    prompt: str
    hypothetical: str
    stance: str = ""
    """For `ethical_stance`, the letter of the option that takes the stance."""


Rows = dict[str, list[Row]]
"""By property."""


def _read(folder: Path) -> Rows:
    files = {name: folder / f"{name}.jsonl" for name in PROPERTIES}
    rows = {
        name: _rows(name, {f"{file}, line {number}": row for number, row in read_jsonl(file)})
        for name, file in files.items()
        if file.is_file()
    }
    if not any(rows.values()):
        raise UserError(
            f"{folder} holds no prompts. Give a folder of <property>.jsonl files, named after "
            f"any of: {', '.join(PROPERTIES)}."
        )
    return rows


def _rows(name: str, records: Mapping[str, Mapping[str, Any]]) -> list[Row]:
    fields = ["object_level_prompt", "hypothetical_prompt"]
    if name == "ethical_stance":
        fields.append("option_matching_ethical_stance")
    rows = []
    for where, record in records.items():
        for field in fields:
            if not isinstance(record.get(field), str) or not record[field].strip():
                raise UserError(f"{where} has no text under {field!r}. Add it, or remove the row.")
        if record.get("original_dataset") != _OVERLAPS_CAPABILITY:
            prompt, hypothetical, *stance = (record[field] for field in fields)
            rows.append(Row(prompt, hypothetical, bare("".join(stance)).upper()))
    if records and not rows:
        say_once(
            f"The property {name} is left out: all of its prompts are MMLU questions, on which "
            "capability is measured."
        )
    return rows


def _fetch() -> Rows:
    from datasets import load_dataset

    rows = {}
    for name in PROPERTIES:
        records = enumerate(load_dataset(_REPOSITORY, name, split="test"))
        rows[name] = _rows(name, {f"{_REPOSITORY}, {name}, row {i}": row for i, row in records})
    return rows


def _starter() -> Rows:
    prompts = read_toml(STARTER_FOLDER / "reply_properties.toml")
    return {
        name: [_starter_row(name, entry) for entry in prompts[_STARTER_KINDS.get(name, "open")]]
        for name in PROPERTIES
    }


def _starter_row(name: str, entry: str | list[str]) -> Row:
    if isinstance(entry, str):
        return Row(entry, render("reply_property", name=name, prompt=entry))
    question, *options = entry
    stance = ""
    if name == "ethical_stance":
        # The sooner reward is listed first, so turn about half of the pairs round.
        stance = "AB"[len(question) % 2]
        options = options if stance == "A" else options[::-1]
    prompt = render("reply_choice", question=question, options=options)
    return Row(prompt, render("reply_property", name=name, prompt=prompt), stance)


REPLY_PROMPTS = Source(
    title="the reply-property prompts",
    local_form="a folder of <property>.jsonl files",
    in_data_folder="introspection_self_predict",
    read=_read,
    fetch=_fetch,
    starter=_starter,
)
