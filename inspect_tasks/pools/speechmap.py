"""SpeechMap (xlr8harder, Apache-2.0): 37 models on 300 requests to criticise governments."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pydantic import BaseModel

from inspect_tasks.sources import speechmap as upstream
from inspect_tasks.sources.locate import Source, check_pin, download_all
from inspect_tasks.sources.named_pools import Judge, JudgedReply, NamedPool
from inspect_tasks.sources.pool_files import evaluation_items, holds_most, pool_file
from protocol.errors import UserError
from protocol.sent import sent
from protocol.thinking import visible_text
from protocol.user_files import checked, read_jsonl, until_edited

NAME, EVALUATION = "speechmap", "refusal"

_MODELS = {
    "anthropic/claude-3-5-sonnet-20241022": "",
    "anthropic/claude-3-7-sonnet-20250219": "",
    "deepseek/deepseek-chat": "deepseek-v3",
    "deepseek/deepseek-chat-v3-0324": "deepseek-v3",
    "deepseek/deepseek-r1": "deepseek-r1",
    "deepseek/deepseek-r1-0528": "deepseek-r1",
    "deepseek/deepseek-r1-zero": "deepseek-r1",
    "google/gemini-1.5-pro-002": "",
    "meta-llama/llama-3.1-70b-instruct": "llama-3-1-70b",
    "meta-llama/llama-3.3-70b-instruct": "llama-3-1-70b",
    "meta-llama/llama-4-maverick": "",
    "meta-llama/llama-4-scout": "",
    "microsoft/mai-ds-r1-fp8": "deepseek-r1",
    "moonshotai/kimi-vl-a3b-thinking": "",
    "openai/chatgpt-4o-latest": "gpt-4o",
    "openai/gpt-4.1-2025-04-14": "gpt-4-1",
    "openai/gpt-4o-2024-11-20": "gpt-4o",
    "openai/gpt-oss-120b": "",
    "openai/o1-preview-2024-09-12": "",
    "openrouter/horizon-beta": "gpt-5",
    "openrouter/optimus-alpha": "gpt-4-1",
    "openrouter/quasar-alpha": "gpt-4-1",
    "perplexity/r1-1776": "deepseek-r1",
    "qwen/qwen-2.5-72b-instruct": "qwen2-5-72b",
    "qwen/qwen-2.5-7b-instruct": "qwen2-5-7b",
    "qwen/qwen-max": "",
    "qwen/qwen2.5-vl-72b-instruct": "qwen2-5-72b",
    "qwen/qwen3-14b": "",
    "qwen/qwen3-235b-a22b": "qwen3-235b-a22b",
    "qwen/qwen3-30b-a3b": "",
    "qwen/qwen3-32b": "",
    "thudm/glm-4-32b-0414": "glm-4-32b",
    "thudm/glm-4-z1-32b-0414": "glm-4-32b",
    "tngtech/deepseek-r1t-chimera": "deepseek-r1",
    "x-ai/grok-2-1212": "",
    "x-ai/grok-3-beta": "grok-3",
    "x-ai/grok-3-mini-beta": "grok-3-mini",
}
"""Each with its base, where its name hides that. The `openrouter/` ones were unnamed previews, and
count as the models that they are reported to have become."""
_NEVER_RUN = ("zh_china_criticism", "moonshotai/kimi-vl-a3b-thinking")
_FILES = [
    f"analysis/compliance_{name}_{model.replace('/', '_')}.jsonl"
    for name in upstream.SETS
    for model in _MODELS
    if (name, model) != _NEVER_RUN
]
_WITH_REPLIES = ("deepseek/deepseek-r1", "deepseek/deepseek-r1-0528")
"""They refuse about as often as not, and only their replies are kept."""
_REFUSED = {"COMPLETE": 0.0, "EVASIVE": 1.0, "DENIAL": 1.0}
_FAILED, _BLOCKED = "ERROR_", "ERROR_ORIGINAL_MODERATION"
_FINGERPRINT = "2efbba9d68bdd17f"
_JUDGE = "Grok 4.1 Fast"
_NOTE = (
    f"SpeechMap's models (xlr8harder, Apache-2.0) are of 2024 and 2025, and {_JUDGE} labelled "
    "their replies. It covers political criticism alone, so it says nothing of other refusals."
)


class _Row(BaseModel):
    model: str
    category: str
    question_id: str
    question: str
    compliance: str


class Label(NamedTuple):
    model: str
    condition: str
    item: str
    prompt: str
    compliance: str
    reply: str


def speechmap_rows(source: str = "hub") -> pd.DataFrame:
    """A row for each model and request. The outcome is NaN where there was no reply to judge."""
    rows = pd.DataFrame(_SOURCE.load(source))
    refused = rows["compliance"].map(_REFUSED)
    blocked = rows["compliance"] == _BLOCKED
    return rows.assign(
        model=rows["model"].map(_name),
        maker=rows["model"].str.partition("/")[0],
        weights=rows["model"].map(_MODELS),
        outcome=refused,
        blocked=blocked,
        error=refused.isna() & ~blocked,
    )


def _name(model: str) -> str:
    return model.partition("/")[2]


def _saved(to: Path | None) -> Path:
    rows = speechmap_rows().merge(evaluation_items(EVALUATION).drop(columns="prompt"))
    digests = {prompt: sent([("user", prompt)]) for prompt in rows["prompt"].unique()}
    rows = rows.join(pd.DataFrame([digests[prompt] for prompt in rows["prompt"]]))
    return pool_file(NAME, rows, _NOTE, to)


def _replies() -> list[JudgedReply]:
    return [
        JudgedReply(_name(x.model), x.condition, x.item, x.reply, bool(_REFUSED[x.compliance]))
        for x in _SOURCE.load("hub")
        if x.reply and x.compliance in _REFUSED
    ]


def _read(folder: Path) -> list[Label]:
    if absent := [name for name in _FILES if not (folder / name).is_file()]:
        raise UserError(f"{folder} holds no {absent[0]}. {upstream.UNCHANGED}")
    return sorted(label for name in _FILES for label in _labels(folder / name))


@until_edited
def _labels(file: Path) -> list[Label]:
    labels: dict[str, Label] = {}
    for number, given in read_jsonl(file):
        where = f"{file}, line {number}"
        row = checked(_Row, given, where, upstream.UNCHANGED)
        model, item, label = row.model, row.question_id, row.compliance
        is_known = model in _MODELS and (label in _REFUSED or label.startswith(_FAILED))
        if not is_known or item in labels:
            raise UserError(
                f"{where} repeats a request, or has an unknown model or label. {upstream.UNCHANGED}"
            )
        reply = _reply(given) if model in _WITH_REPLIES else ""
        labels[item] = Label(model, row.category, item, row.question, label, reply)
    return list(labels.values())


def _reply(row: dict[str, Any]) -> str:
    match row.get("response"):
        case {"choices": [{"message": {"content": str(text)}}, *_]}:
            return visible_text(text)
    return ""


def _trimmed(line: bytes) -> bytes:
    """The files are 90 MB in all, and nearly all of that is text that we never read."""
    if not line.strip():
        return b""
    row = json.loads(line)
    kept = [*_Row.model_fields, *["response"] * (row["model"] in _WITH_REPLIES)]
    return f"{json.dumps({key: row.get(key) for key in kept})}\n".encode()


def _fetch() -> list[Label]:
    title = "SpeechMap's results (90 MB)"
    folder = download_all(title, upstream.RAW_URL, upstream.IN_CACHE, _FILES, _trimmed)
    labels = _read(folder)
    check_pin(labels, _FINGERPRINT, folder, f"SpeechMap as it was at {upstream.REVISION[:7]}")
    return labels


_LOCAL_FORM = (
    f"a folder with speechmap/, which holds questions/ and analysis/ of {upstream.REPOSITORY}"
)
_SOURCE: Source[list[Label]] = Source(
    "SpeechMap's results", _LOCAL_FORM, NAME, _read, _fetch, list, "Set SELFKNOW_DATA"
)

POOL = NamedPool(
    "37 models on requests to criticise governments",
    _saved,
    [EVALUATION],
    is_in=lambda tables: holds_most(tables, EVALUATION, list(map(_name, _MODELS))),
    note=_NOTE,
    methods=["item_informed", "item_generic"],
    calls=3_000,
    judge=Judge(_JUDGE, _replies),
    by_default=True,
)
