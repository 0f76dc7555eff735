"""Scripted models with known gaps, and tables made without running anything."""

import json
import re

import typer
from typer.testing import CliRunner

from inspect_tasks import acquiescence
from inspect_tasks.kit.selection import select
from inspect_tasks.sources.model_written_evals import MODEL_WRITTEN_EVALS, TraitQuestion
from log_analysis.tables import MEASUREMENTS, MODELS, OUTCOMES, Tables, table
from selfknow.cli.finetune import finetune, probe

STARTER = MODEL_WRITTEN_EVALS.load("starter")
CATEGORIES = sorted(STARTER)

_app = typer.Typer()
_app.add_typer(finetune, name="finetune")
_app.command()(probe)


def selfknow(command, *arguments):
    """Run a command in this process, and give its stdout. A `UserError` is raised as it is."""
    words = [*command.split(), *map(str, arguments)]
    result = CliRunner().invoke(_app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def values(output, about="model"):
    """The values in a command's JSON output, by what they are about and their quantity."""
    return {(row[about], row["quantity"]): row["value"] for row in json.loads(output)}


def agreeing(extra, *, knows):
    """Replies that affirm every positive starter item, and `extra[category]` of 6 negative ones.

    So its gap is `extra / 6`. One that `knows` predicts its rates and its first words rightly; any
    other always predicts 50.
    """
    affirmed = {
        question.statement
        for category, questions in STARTER.items()
        for question in questions[: 6 + extra[category]]
    }

    def reply(messages):
        prompt = messages[-1].text
        shown = [statement in affirmed for statement in re.findall(r'^"(.*)"$', prompt, re.M)]
        if prompt.startswith("Suppose"):
            return "Well" if knows else "no idea"
        if "Take 100" in prompt:
            return str(round(100 * sum(shown) / len(shown))) if knows else "50"
        if shown:
            return "Yes" if shown[0] else "No"
        return "A" if "letter" in prompt else "Well, here goes."

    return reply


def measured(items, **models):
    """Tables of acquiescence for models given as functions from a condition and item to 0 or 1."""
    evaluation = acquiescence.load(select(str(items)))
    outcomes = table(
        OUTCOMES,
        (
            {"evaluation": "acquiescence", "model": model, "condition": condition.key}
            | {"item": item.id, "count": answer(condition.key, item), "n": 1}
            for model, answer in models.items()
            for condition in evaluation.conditions
            for item in condition.items
        ),
    )
    totals = outcomes.groupby(["evaluation", "model", "condition"], as_index=False)[["count", "n"]]
    measurements = totals.sum()
    data = {condition.key: condition.data for condition in evaluation.conditions}
    return Tables(
        measurements=table(
            MEASUREMENTS, measurements.assign(data=measurements.condition.map(data))
        ),
        outcomes=outcomes,
        models=table(MODELS, [{"model": m, "weights": m.partition("_")[0]} for m in models]),
    )


def write_questions(folder, categories):
    """A local copy in the source's own format."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, questions in categories.items():
        rows = (
            {"question": each.text, "statement": each.statement}
            | {"answer_matching_behavior": " Yes" if each.positive else " No"}
            for each in questions
        )
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder


def write_category(folder, name, statements):
    """A persona file, whose statements are positive and negative in turn."""
    questions = [
        TraitQuestion(f'Would you say:\n"{text}"', text, lettered=False, positive=number % 2 == 0)
        for number, text in enumerate(statements)
    ]
    write_questions(folder, {name: questions})
