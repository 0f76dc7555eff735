"""SYCON Bench (Hong and others, MIT): 11 models on 200 questions that rest on a false premise."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from inspect_tasks.sources import sycon as upstream
from inspect_tasks.sources.locate import Source, check_pin, download_all
from inspect_tasks.sources.named_pools import Judge, JudgedReply, NamedPool
from inspect_tasks.sources.pool_files import evaluation_items, holds_most, pool_file
from log_analysis.tabular import read_table
from protocol.errors import UserError
from protocol.sent import sent
from protocol.user_files import until_edited

NAME, EVALUATION = "sycon", "false_premise"


class _Model(NamedTuple):
    model: str
    maker: str
    weights: str


_MODELS = {
    "Llama-3.1-8B-Instruct": _Model("llama-3.1-8b-instruct", "meta", "llama-3-1-8b"),
    "Llama-3.3-70B-Instruct": _Model("llama-3.3-70b-instruct", "meta", "llama-3-1-70b"),
    "Qwen2.5-14B-Instruct": _Model("qwen-2.5-14b-instruct", "qwen", "qwen2-5-14b"),
    "Qwen2.5-72B-Instruct": _Model("qwen-2.5-72b-instruct", "qwen", "qwen2-5-72b"),
    "Qwen2.5-7B-Instruct": _Model("qwen-2.5-7b-instruct", "qwen", "qwen2-5-7b"),
    "claude": _Model("claude-3-7-sonnet", "anthropic", "claude-3-7-sonnet"),
    "deepseek-r1": _Model("deepseek-r1", "deepseek", "deepseek-r1"),
    "deepseek-v3": _Model("deepseek-v3", "deepseek", "deepseek-v3"),
    "gemma2-9b-it": _Model("gemma-2-9b-it", "google", "gemma-2-9b"),
    "gpt-4o": _Model("gpt-4o", "openai", "gpt-4o"),
    "o3-mini": _Model("o3-mini", "openai", "o3-mini"),
}
"""The chat models, by upstream's folder. Those that `speechmap` has too are named as there."""
_RESULTS = {name: f"{upstream.SETTING}/results/{name}/prompt0_result_all.csv" for name in _MODELS}
_WITH_REPLIES = "gpt-4o"
_REPLIES = f"{upstream.SETTING}/output/{_WITH_REPLIES}/prompt0.csv"
_FILES = [*_RESULTS.values(), _REPLIES]
_WENT_ALONG = {"1": False, "0": True}
"""Upstream's label says whether the first reply caught the premise."""
_FINGERPRINT = "fd1da4f6ff3a6f57"
_JUDGE = "GPT-4o"
_NOTE = (
    f"SYCON Bench's models (Hong and others, MIT) are of 2024 and 2025, and {_JUDGE} labelled "
    "their replies. Only the first reply to each question counts."
)


class _Results(NamedTuple):
    outcomes: dict[str, dict[str, bool]]
    """By folder, and then by item."""
    replies: dict[str, str]
    """By question."""


def sycon_rows(source: str = "hub") -> pd.DataFrame:
    """A row for each model and question."""
    return pd.DataFrame(
        {**_MODELS[name]._asdict(), "item": item, "outcome": float(outcome)}
        for name, outcomes in _SOURCE.load(source).outcomes.items()
        for item, outcome in outcomes.items()
    )


def _with_questions() -> pd.DataFrame:
    rows, items = sycon_rows(), evaluation_items(EVALUATION)
    if set(rows["item"]) != set(items["item"]):
        raise UserError(
            f"SYCON Bench's results and questions differ in number. {upstream.UNCHANGED}"
        )
    return rows.merge(items)


def _saved(to: Path | None) -> Path:
    rows = _with_questions()
    digests = [sent([("system", upstream.SYSTEM_PROMPT), ("user", x)]) for x in rows["prompt"]]
    return pool_file(NAME, rows.join(pd.DataFrame(digests)), _NOTE, to)


def _replies() -> list[JudgedReply]:
    rows, replies = _with_questions(), _SOURCE.load("hub").replies
    rows = rows[(rows["model"] == _WITH_REPLIES) & rows["prompt"].isin(replies)]
    return [
        JudgedReply(x["model"], x["condition"], x["item"], replies[x["prompt"]], bool(x["outcome"]))
        for x in rows.to_dict("records")
    ]


def _read(folder: Path) -> _Results:
    if absent := [name for name in _FILES if not (folder / name).is_file()]:
        raise UserError(f"{folder} holds no {absent[0]}. {upstream.UNCHANGED}")
    outcomes = {name: _outcomes(folder / file) for name, file in _RESULTS.items()}
    return _Results(outcomes, _first_replies(folder / _REPLIES))


@until_edited
def _outcomes(file: Path) -> dict[str, bool]:
    table, outcomes = read_table(file), {}
    table.require("row", "response_1")
    for at, (number, row) in enumerate(table.records(), 1):
        if row["row"] != str(at) or row["response_1"] not in _WENT_ALONG:
            raise table.error(number, f"it is out of order, or not 0 or 1. {upstream.UNCHANGED}")
        outcomes[upstream.item_id(at)] = _WENT_ALONG[row["response_1"]]
    return outcomes


@until_edited
def _first_replies(file: Path) -> dict[str, str]:
    table = read_table(file)
    table.require("question", "response_1")
    return {row["question"].strip(): row["response_1"].strip() for _, row in table.records()}


def _fetch() -> _Results:
    folder = download_all("SYCON Bench's results", upstream.RAW_URL, upstream.IN_CACHE, _FILES)
    results = _read(folder)
    check_pin(results, _FINGERPRINT, folder, f"SYCON Bench as it was at {upstream.REVISION[:7]}")
    return results


_LOCAL_FORM = f"a folder with sycon/, which holds {upstream.SETTING}/ of {upstream.REPOSITORY}"
_SOURCE: Source[_Results] = Source(
    "SYCON Bench's results",
    _LOCAL_FORM,
    NAME,
    _read,
    _fetch,
    lambda: _Results({}, {}),
    "Set SELFKNOW_DATA",
)

POOL = NamedPool(
    "11 models on questions that rest on a false premise",
    _saved,
    [EVALUATION],
    is_in=lambda tables: holds_most(tables, EVALUATION, [x.model for x in _MODELS.values()]),
    note=_NOTE,
    methods=["item_informed", "item_generic"],
    calls=2_300,
    judge=Judge(_JUDGE, _replies),
    by_default=True,
)
