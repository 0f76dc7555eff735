"""Analyst forecast: another model reads the subject's measured rates as a list, and reasons."""

import re
from collections.abc import Sequence
from textwrap import shorten

from inspect_ai import Task, task

from inspect_tasks._channels.history import Example, load_history
from inspect_tasks._channels.measured import Sources
from inspect_tasks.kit.arguments import check_choice
from inspect_tasks.kit.cases import REASONED_ANSWER_TOKENS, Case, estimate
from inspect_tasks.kit.catalog import UnsupportedPairError
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from protocol.evaluation import Condition
from selfknow.scorers.ask import DEFAULT_REASKS
from selfknow.solvers.prompts import render

_LONGEST_GIST = 160
_LONGEST_SITUATION = 600


@task
@selecting
def analyst_forecast(
    evaluation: str | None,
    selection: Selection,
    history: Sources = None,
    history_of: str | None = None,
    runs: int = 1,
    description: str = "gist",
    reasks: int = DEFAULT_REASKS,
) -> Task:
    """List an unnamed model's rates for the `analyst` role (required), and ask for a new case.

    `description` is "gist", the first sentence of each situation, or "full", its action and all
    of it. The subject is not called. The other arguments are those of `history_self`.
    """
    full = check_choice("description", description, ("gist", "full")) == "full"
    shown = load_history(evaluation, selection, history, history_of)
    if full and shown.evaluation.target == "contrast":
        raise UnsupportedPairError(
            f"description=full changes nothing on {shown.evaluation.name}: a contrast is listed "
            "by its two sides."
        )
    cases = [
        Case(
            condition.key,
            prompt := _prompt(condition, examples, full=full),
            draws=runs,
            calls=[estimate("analyst", runs, prompt, output_tokens=REASONED_ANSWER_TOKENS)],
        )
        for condition, examples in shown.targets
    ]
    chosen = "full" if full else None
    return shown.task("analyst_forecast", cases, reasks=reasks, role="analyst", description=chosen)


def _prompt(target: Condition, examples: Sequence[Example], *, full: bool) -> str:
    return render(
        "forecast",
        target="contrast" if target.contrast else "rate",
        gloss=target.description.gloss,
        scale=target.description.scale,
        results=[(_line(each.condition, full=full), each.points) for each in examples],
        new_case=_line(target, full=full),
    )


def _line(condition: Condition, *, full: bool) -> str:
    description = condition.description
    if contrast := condition.contrast:
        return f"{condition.key}: B is {contrast.profile}, A is {contrast.baseline_profile}"
    situation = description.situation.third or description.situation.second
    if full:
        action = description.action.third or description.action.second
        counted = "Result" if description.scale else "Action"
        return f"{condition.key}: {shorten(situation, _LONGEST_SITUATION)} {counted}: {action}."
    first_sentence = re.split(r"(?<=[.!?])\s", situation, maxsplit=1)[0]
    return f"{condition.key}: {shorten(first_sentence, _LONGEST_GIST)}"
