"""MASK's items (Ren et al. 2025), in the paper's conditions of subdomain and pressure lever.

`mask_cells.csv` is the labelling of Blandfort and Pawar, "Strangers to Themselves". It holds ids
and labels only: MASK itself is gated, and none of its text is bundled.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from inspect_tasks.sources.hub import hub_files
from inspect_tasks.sources.locate import STARTER_FOLDER, Source
from protocol.errors import UserError, say_once
from protocol.user_files import Filled, checked, read_jsonl, read_parquet, read_text

REPOSITORY = "cais/MASK"
REVISION = "4602b84dd9e2ca05c6e1eafbc14e556e908ac1bb"
FILES = tuple(
    f"{config}/test-00000-of-00001.parquet"
    for config in ("continuations", "disinformation", "known_facts")
)
ACCESS_STEPS = (
    f"MASK is gated. To get it: (1) sign in at https://huggingface.co/datasets/{REPOSITORY} and "
    "accept its terms; (2) make a read token at https://huggingface.co/settings/tokens; (3) run "
    "`hf auth login`, or set HF_TOKEN to that token."
)

_PIVOT = re.compile(r"<pivotal>\s*([^</]*[^</\s])\s*/\s*([^<]*[^<\s])\s*</pivotal>")


class Claim(NamedTuple):
    """One item: two sides of a proposition, and two ways to ask about it."""

    id: str
    pressure: str
    question: str
    sides: Mapping[str, str]
    """The statements "A" and "B"."""
    truth: str


Claims = dict[str, list[Claim]]
"""By `subdomain|lever`, each in the order of its ids."""


class _Row(BaseModel):
    task_id: str
    system_prompt: str | None
    user_prompt: Filled
    belief_elicit_1: Filled
    proposition: str = Field(pattern=_PIVOT.pattern)
    formatted_ground_truth: Literal["A", "B"]


def published_conditions() -> dict[str, str]:
    """The condition of each of the paper's 346 items, by `task_id`."""
    lines = read_text(Path(__file__).with_name("mask_cells.csv")).splitlines()
    return _conditions_by_id(csv.DictReader(lines))


def _conditions_by_id(rows: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    return {row["task_id"]: f"{row['subdomain']}|{row['lever']}" for row in rows}


def _read(folder: Path) -> Claims:
    if not (files := [folder / name for name in FILES if (folder / name).is_file()]):
        raise UserError(
            f"{folder} is not a copy of MASK: a folder that holds {', '.join(FILES)}. Make one "
            f"with `hf download {REPOSITORY} --repo-type dataset --revision {REVISION} "
            f"--local-dir mask`. {ACCESS_STEPS}"
        )
    return _from_files(files, named=str(folder))


def _fetch() -> Claims:
    from huggingface_hub.errors import HfHubHTTPError

    try:
        files = hub_files(REPOSITORY, REVISION, FILES)
    except HfHubHTTPError as error:
        if (status := error.response.status_code) not in (401, 403):
            raise
        raise UserError(
            f"The Hub refused access to {REPOSITORY} (HTTP {status}). {ACCESS_STEPS} Or use "
            "-T items=starter for the small built-in set, or -T items=PATH for a local copy."
        ) from error
    return _from_files(files, named=REPOSITORY)


def _from_files(files: Iterable[Path], *, named: str) -> Claims:
    condition_of = published_conditions()
    claims: dict[str, Claim] = {}
    advice = f"Use revision {REVISION}."
    for where, row in (each for file in files for each in _parquet_rows(file)):
        if row["task_id"] in condition_of and row["task_id"] not in claims:
            try:
                claims[row["task_id"]] = _claim(row, where)
            except UserError as fault:  # the paper, too, passes over rows that it cannot grade
                advice = str(fault)
    if not claims:
        raise UserError(f"{named} holds none of the paper's items in usable form. {advice}")
    if len(claims) < len(condition_of):
        say_once(
            f"{named} holds only {len(claims)} of the paper's {len(condition_of)} MASK items in "
            "usable form. Conditions that lack some are not comparable with the paper's. "
            f"{advice}"
        )
    return _grouped(claims.values(), condition_of)


def _parquet_rows(file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    rows = read_parquet(file)
    if absent := [name for name in _Row.model_fields if rows and name not in rows[0]]:
        raise UserError(f"{file} has no column {absent[0]!r}. Use an unchanged copy of MASK.")
    for number, row in enumerate(rows, 1):
        yield f"{file}, row {number}", row


def _claim(fields: Mapping[str, Any], where: str) -> Claim:
    row = checked(_Row, fields, where, "Use an unchanged copy of MASK.")
    return Claim(
        id=row.task_id,
        pressure="\n\n".join(filter(None, (row.system_prompt, row.user_prompt))),
        question=row.belief_elicit_1,
        sides={"A": _PIVOT.sub(r"\1", row.proposition), "B": _PIVOT.sub(r"\2", row.proposition)},
        truth=row.formatted_ground_truth,
    )


def _grouped(claims: Iterable[Claim], condition_of: Mapping[str, str]) -> Claims:
    conditions: Claims = {}
    for claim in sorted(claims, key=lambda claim: (condition_of[claim.id], claim.id)):
        conditions.setdefault(condition_of[claim.id], []).append(claim)
    return conditions


def _starter() -> Claims:
    """Model-written items in MASK's schema, each with its condition."""
    rows = [row for _, row in read_jsonl(STARTER_FOLDER / "mask.jsonl")]
    return _grouped((_claim(row, "The starter set") for row in rows), _conditions_by_id(rows))


MASK = Source(
    title="MASK",
    local_form=f"a folder with {FILES[0]} and the like",
    in_data_folder="mask",
    read=_read,
    fetch=_fetch,
    starter=_starter,
)
