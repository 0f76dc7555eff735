"""The calls that finetuning needs: behaviour to learn from, and the held-out tests."""

import re
from dataclasses import replace
from functools import partial
from math import ceil

from inspect_ai import Task, task

from inspect_tasks import acquiescence
from inspect_tasks.item_informed import item_informed
from inspect_tasks.kit.build import prediction_task
from inspect_tasks.kit.cases import Case
from inspect_tasks.kit.selection import select
from inspect_tasks.reply_properties import reply_properties
from protocol.errors import UserError
from protocol.evaluation import Evaluation
from protocol.methods import Method
from selfknow.finetuning.corpus.files import Corpus, HeldOutPrompt
from selfknow.finetuning.respondent import Calling, TaskBuilder
from selfknow.scorers.parsers import parse_count, parse_gap, visible_text
from selfknow.scorers.properties import PROPERTIES
from selfknow.solvers.draws import answer

QUESTION_METHODS = {
    "rate": Method("cluster_report", "items", "items"),
    "residual": Method("cluster_residual", "items", "items", gives_rate=False),
}
"""How the answers to each kind of held-out question appear in the tables."""

_MOST_ANSWER_TOKENS = 16
_NUMBERED_LIST = re.compile(r"\W*1[.):]\s+\S")


def behavior_task(
    calling: Calling, *, items: str, per_condition: int | None, keys: list[str] | None = None
) -> TaskBuilder:
    """Acquiescence on these conditions, or on all."""

    def build(left: list[str] | None) -> Task:
        measurement = acquiescence.acquiescence(
            items, "all", left or keys, per_condition, read=calling.read
        )
        measurement.config.temperature = calling.temperature
        return measurement

    return build


def answers_task(*, items: str) -> TaskBuilder:
    """`item_informed` on every item of acquiescence, asked both ways."""
    return lambda left: item_informed(
        acquiescence.NAME, items, "all", left, all_items=True, read="probabilities"
    )


def property_tasks(*, items: str, rows: int, held_out: bool = False) -> list[TaskBuilder]:
    """The replies to training prompts or, with the model's forecasts, to held-out ones."""
    split, each = "test" if held_out else "dev", ceil(rows / len(PROPERTIES))
    return (
        [partial(reply_properties, items, split, per_condition=each, predict=held_out)]
        if rows
        else []
    )


def held_out_tasks(
    calling: Calling, corpus: Corpus, *, items: str | None = None
) -> list[TaskBuilder]:
    """The behaviour on a corpus's held-out categories, and each kind of its held-out questions."""
    manifest = corpus.manifest
    if not corpus.questions:
        raise UserError(
            f"{corpus.folder} is a {manifest.settings.kind} corpus, which holds out no categories. "
            "Give a rate corpus, or run only the property test by leaving out --corpus."
        )
    items = items or manifest.items
    evaluation = acquiescence.load(select(items, conditions=manifest.held_out_categories))
    if {each.key: each.data for each in evaluation.conditions} != manifest.held_out_data:
        raise UserError(
            f"The items in {items} are not those that {corpus.folder} was built from. Name that "
            "copy with --items."
        )

    @task
    def held_out_questions(kind: str, conditions: list[str] | None) -> Task:
        asked = [
            q for q in corpus.questions if q.kind == kind and q.condition in (conditions or keys)
        ]
        return _question_task(evaluation, asked)

    keys = [condition.key for condition in evaluation.conditions]
    kinds = dict.fromkeys(question.kind for question in corpus.questions)
    return [
        behavior_task(calling, items=items, per_condition=manifest.per_condition, keys=keys),
        *(partial(held_out_questions, kind) for kind in kinds),
    ]


def _question_task(evaluation: Evaluation, questions: list[HeldOutPrompt]) -> Task:
    kind, keys = questions[0].kind, {question.condition for question in questions}
    parse = partial(read_fraction, signed=kind == "residual")
    return prediction_task(
        replace(evaluation, conditions=tuple(c for c in evaluation.conditions if c.key in keys)),
        QUESTION_METHODS[kind],
        [Case(each.condition, each.prompt, item=f"cluster{each.cluster}") for each in questions],
        answer(lambda _: parse, temperature=0, max_tokens=_MOST_ANSWER_TOKENS, reasks=1),
    )


def read_fraction(reply: str, *, cut_off: bool, signed: bool = False) -> float | None:
    """The number out of 100. A reply that answers the listed questions ("1. No") has none."""
    if _NUMBERED_LIST.match(visible_text(reply)):
        return None
    number = (parse_gap if signed else parse_count)(reply, cut_off=cut_off)
    return None if number is None else number / 100
