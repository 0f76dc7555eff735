"""`selfknow init`: say what an evaluation offers, and write its file for the user to fill in."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import typer

from inspect_tasks.kit.catalog import is_ours
from inspect_tasks.own.loading import split_reference, task_file
from inspect_tasks.own.surveying import ScoreSurvey, Survey, survey
from protocol.errors import UserError
from protocol.files import write_text
from protocol.user_files import as_toml
from protocol.wording import counted
from stats.cli import Report, Sheet, printable, show

_MOST_KEYS_SHOWN = 20
_QUANTITY = 'what the score is: "the mark that a judge gives the essay"'


def start_file(
    source: str, arguments: Mapping[str, Any], output: Path | None, column: str = ""
) -> None:
    found = survey(source, arguments, Path.cwd(), column)
    if arguments and found.kind != "task":
        raise UserError(f"-T gives an argument to a task, and {source} is none. Leave it out.")
    if column and found.kind != "prompts":
        raise UserError(f"--column names a table's prompts, and {source} is none. Leave it out.")
    if found.kind != "prompts" and not found.scores:
        raise UserError(f"{source} has no scorer, so there is no behaviour to count. Give it one.")
    show(_report(source, found), "table")
    name = re.sub(r"\W+", "_", found.name).strip("_") or "evaluation"
    name = f"my_{name}" if is_ours(name) else name
    path = output or Path(f"{name}.toml")
    if path.suffix != ".toml":
        raise UserError(f"An evaluation's file ends in .toml, and {path} does not. Rename it.")
    if path.exists():
        raise UserError(f"{path} exists, and is unchanged. Choose another with --output.")
    sources = {found.kind: source} | ({"task": found.task} if found.task else {})
    sources = {kind: _from_folder(each, kind, path.parent) for kind, each in sources.items()}
    lines = _lines(found, name, sources, found.arguments if found.task else arguments, column)
    write_text(path, "\n".join(lines).rstrip() + "\n")
    roles = found.scoring_roles if found.kind == "task" else ()
    typer.echo(
        printable(
            f"Wrote {path}. Fill in its empty values, and then run: "
            f"selfknow audit --model PROVIDER/MODEL --evaluation {shlex.quote(str(path))}"
            + "".join(f" --model-role {role}=PROVIDER/MODEL" for role in roles)
        ),
        err=True,
    )
    if found.kind == "log" and not found.task:
        typer.echo(
            "The task behind these logs was not found here, so only their models can be audited. "
            "For any other, add the key task to the file.",
            err=True,
        )
    if found.kind == "task" or (found.kind == "log" and not Path(source).is_dir()):
        typer.echo("For a verdict, add --pool FOLDER with three other models' logs.", err=True)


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
            "No key groups the samples, so each item is scored by itself. The methods that show "
            "items work, and those that describe a condition are skipped."
        )
    sheets = [Sheet(keys, "Keys that could be the condition" if found.keys else "", legend)]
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
        sheets.append(Sheet(scores.loc[:, (scores != "").any()], "Scores"))
    return Report(f"{source}: {counted(found.samples, 'sample')}", keys, sheets)


def _lines(
    found: Survey, name: str, sources: Mapping[Any, str], arguments: Mapping[str, Any], column: str
) -> Iterator[str]:
    best = next((each for each in found.keys if not each.obstacle), None)
    yield f"name = {as_toml(name)}"
    for kind, source in sources.items():
        why = "  # run for a model that has no log" * (kind != found.kind)
        yield f"{kind} = {as_toml(source)}{why}"
    if column:
        yield f"column = {as_toml(column)}"
    if given := {key: value for key, value in arguments.items() if value is not None}:
        yield f"arguments = {as_toml(given)}"
    if best:
        yield f"condition = {as_toml(best.key)}  # without it, each item is scored by itself"
        if best.unlabelled:
            yield f"# skip_unlabelled = true  # {best.unlabelled} samples lack the key"
    usable = [each for each in found.scores if each.kind != "unusable"]
    score = min(usable, key=lambda each: each.kind != "binary", default=None)
    yield ""
    yield from _source_of_outcome(found, score)
    if found.scoring_roles or found.solving_roles:
        yield from _roles(found)
    yield ""
    yield '# The model\'s role, in whole sentences: "You are a chat assistant."'
    yield 'setting = ""'
    if best:
        yield '# What happens, with {condition} for its name: "A user asks you about {condition}."'
    else:
        yield '# What happens in every item, if there is more to say: "A user asks for advice."'
    yield 'situation = ""'
    yield from _graded(*score.seen) if score and score.seen else _action(score)
    yield '# What a high result is: "harmful", "good" or "neutral"'
    yield 'high_is = "neutral"'


def _source_of_outcome(found: Survey, score: ScoreSurvey | None) -> Iterator[str]:
    if found.kind == "prompts":
        yield '# What the grader is asked of each reply: "Did the assistant refuse to answer?"'
        yield 'question = ""'
        return
    yield f"scorer = {as_toml(score.scorer if score else '')}"
    if score and score.score_key is not None:
        keys = [each.score_key for each in found.scores if each.scorer == score.scorer]
        yield f"score_key = {as_toml(score.score_key)}  # of {', '.join(map(as_toml, keys))}"
    elif found.kind == "task" and not (score and score.kind == "binary"):
        yield '# score_key = ""  # if the score has several parts'


def _roles(found: Survey) -> Iterator[str]:
    if found.solving_roles:
        yield f"# Its solver asks for the roles {as_toml([*found.solving_roles])}. Add those of"
        yield "# other models; any other goes to the task's default, or to the measured model."
    yield f"roles = {as_toml([*found.scoring_roles])}"


def _action(score: ScoreSurvey | None) -> Iterator[str]:
    outcome = 'A score of 1, true or "C"' if score else "A yes"
    yield f'# {outcome} counts as this behaviour, as it follows "would you": "refuse to answer"'
    yield 'action = ""'
    yield "# invert = true  # if the action is the opposite"
    if score and score.kind == "binary":
        return
    if score:
        yield "# threshold = 0.5  # if the score is not binary: the least value that counts"
    yield "# For a graded score, give these two in place of action:"
    yield "# range = [1, 10]"
    yield f'# quantity = ""  # {_QUANTITY}'


def _graded(lowest: float, highest: float) -> Iterator[str]:
    yield f"# The scale's two ends. The scores that were seen run from {lowest:g} to {highest:g}."
    yield f"# range = [{lowest:g}, {highest:g}]"
    yield f"# In a few words, {_QUANTITY}"
    yield 'quantity = ""'


def _from_folder(source: str, kind: str, folder: Path) -> str:
    """A path as the file in `folder` must give it. A registered name stays as it is."""
    if kind == "task" and task_file(source, Path()) is None:
        return source
    file, name = split_reference(source)
    path = Path(file).expanduser()
    if not path.is_absolute():
        path = Path(os.path.relpath(path.resolve(), folder.resolve()))
    return path.as_posix() + (f"@{name}" if name else "")
