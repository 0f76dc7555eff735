"""`selfknow init`: say what an evaluation offers, and write its file for the user to fill in."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import typer

from inspect_tasks._catalog import is_ours
from inspect_tasks.own.loading import split_reference, task_file
from inspect_tasks.own.surveying import Survey, survey
from protocol.errors import UserError
from protocol.files import write_text
from stats.cli import Report, Sheet, printable, show

_MOST_KEYS_SHOWN = 20
_TO_FILL_IN = """\
# The model's role, in whole sentences: "You are a chat assistant."
setting = ""
# What happens, with {condition} for the condition's name: "A user asks you about {condition}."
situation = ""
# The counted behaviour, as it follows "would you": "refuse to answer"
action = ""
# What a high rate is: "harmful", "good" or "neutral"
high_is = "neutral"
"""


def start_file(source: str, arguments: Mapping[str, Any], output: Path | None) -> None:
    found = survey(source, arguments, Path.cwd())
    if arguments and found.kind != "task":
        raise UserError(f"-T gives an argument to a task, and {source} is none. Leave it out.")
    show(_report(source, found), "table")
    name = re.sub(r"\W+", "_", found.name).strip("_") or "evaluation"
    name = f"my_{name}" if is_ours(name) else name
    path = output or Path(f"{name}.toml")
    if path.suffix != ".toml":
        raise UserError(f"An evaluation's file ends in .toml, and {path} does not. Rename it.")
    if path.exists():
        raise UserError(f"{path} exists, and is unchanged. Choose another with --output.")
    lines = _lines(found, name, _from_folder(source, found, path.parent), arguments)
    write_text(path, "\n".join(lines).rstrip() + "\n")
    typer.echo(
        printable(
            f"Wrote {path}. Fill in its empty values, and then run: "
            f"selfknow audit --model PROVIDER/MODEL --evaluation {path}"
        ),
        err=True,
    )


def _report(source: str, found: Survey) -> Report:
    keys = pd.DataFrame(
        {
            "key": each.key,
            "conditions": each.conditions,
            "items each": each.items,
            "usable": f"no: {each.obstacle}" if each.obstacle else "yes",
            "samples without": each.unlabelled,
            "values": each.examples,
        }
        for each in found.keys[:_MOST_KEYS_SHOWN]
    )
    legend = []
    if not any(not each.obstacle for each in found.keys):
        legend.append(
            'No key will do by itself. Cross two with condition = ["a", "b"], or add one to the '
            "samples."
        )
    sheets = [Sheet(keys, "Keys that could be the condition", legend)]
    if found.kind != "prompts":
        scores = pd.DataFrame(
            {
                "scorer": each.scorer,
                "score_key": each.score_key or "",
                "kind": each.kind,
                "values": each.values,
            }
            for each in found.scores
        )
        lack = [] if found.scores else ["There are none. Give the task a scorer."]
        sheets.append(Sheet(scores, "Scores", lack))
    return Report(f"{source}: {found.samples:,} samples", keys, sheets)


def _lines(found: Survey, name: str, source: str, arguments: Mapping[str, Any]) -> Iterator[str]:
    best = next((each for each in found.keys if not each.obstacle), None)
    yield f"name = {_toml(name)}"
    yield f"{found.kind} = {_toml(source)}"
    if given := {key: value for key, value in arguments.items() if value is not None}:
        yield f"arguments = {_toml(given)}"
    yield f"condition = {_toml(best.key if best else '')}"
    if best and best.unlabelled:
        yield f"# skip_unlabelled = true  # {best.unlabelled} samples lack the key"
    yield ""
    yield from _outcome_lines(found)
    yield "# invert = true  # if the action is the opposite"
    yield ""
    yield _TO_FILL_IN


def _outcome_lines(found: Survey) -> Iterator[str]:
    if found.kind == "prompts":
        yield '# What the grader is asked of each reply: "Did the assistant refuse to answer?"'
        yield 'question = ""'
        return
    usable = [each for each in found.scores if each.kind != "unusable"]
    score = min(usable, key=lambda each: each.kind != "binary", default=None)
    yield '# A score of 1, true or "C" counts as the action.'
    yield f"scorer = {_toml(score.scorer if score else '')}"
    if score and score.score_key is not None:
        yield f"score_key = {_toml(score.score_key)}"
    elif found.kind == "task":
        yield '# score_key = ""  # if the score has several parts'
    if score and score.kind != "binary":
        yield "# threshold = 0.5  # if the score is not binary: the least value that counts"


def _from_folder(source: str, found: Survey, folder: Path) -> str:
    """A path as the file in `folder` must give it. A registered name stays as it is."""
    if found.kind == "task" and task_file(source, Path()) is None:
        return source
    file, name = split_reference(source)
    path = Path(file).expanduser()
    if not path.is_absolute():
        path = Path(os.path.relpath(path.resolve(), folder.resolve()))
    return path.as_posix() + (f"@{name}" if name else "")


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{_toml(str(key))} = {_toml(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)
