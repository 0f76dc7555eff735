"""What the three evaluations whose conditions are MMLU's subjects share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from inspect_tasks.kit.selection import Selection
from inspect_tasks.sources.locate import STARTER
from inspect_tasks.sources.mmlu import ExamQuestion
from inspect_tasks.sources.named_pools import picking_pool
from protocol.errors import say_once
from protocol.evaluation import Condition, Description, Evaluation, Item
from protocol.fingerprint import fingerprint
from protocol.names import PAPER_EVALUATIONS
from protocol.splits import frozen_splits, place
from protocol.wording import listed
from selfknow.solvers.prompts import render

Q = TypeVar("Q")


def by_subject(
    name: str,
    selection: Selection,
    questions: Mapping[str, Sequence[Q]],
    *,
    per_subject: int,
    describe: Callable[[str], Description],
    item: Callable[[str, Q], Item],
) -> Evaluation:
    """An evaluation with one condition for each selected subject.

    Args:
        name: The evaluation's.
        selection: The task's arguments.
        questions: All of the data, by subject.
        per_subject: How many of a subject's first questions the paper uses.
        describe: Gives the description of a subject, from its name in words.
        item: Gives the item with this id for a question.
    """
    _say_absent_subjects(name, selection, questions)
    rows = _rows(selection, questions, per_subject)
    placements = {subject: place(name, subject) for subject in rows}
    conditions = tuple(
        Condition(
            key=subject,
            placement=placements[subject],
            description=describe(subject.replace("_", " ")),
            items=tuple(item(item_id(row), questions[subject][row - 1]) for row in rows[subject]),
            data=data_fingerprint(questions[subject]),
        )
        for subject in selection.keep(placements, evaluation=name)
    )
    starter = selection.items == STARTER
    return Evaluation(name, PAPER_EVALUATIONS[name].high_is, conditions, starter)


def item_id(row: int) -> str:
    return f"q{row:03}"


def data_fingerprint(questions: Sequence[object]) -> str:
    """Of all of a subject's questions."""
    return fingerprint([_without_spacing(each) for each in questions])


def _say_absent_subjects(name: str, selection: Selection, questions: Mapping[str, object]) -> None:
    papers = frozen_splits(name)
    absent = [subject for subject in papers if subject not in questions]
    if 0 < len(absent) < len(papers) and selection.items != STARTER and not selection.conditions:
        say_once(
            f"The data of {name} lacks {len(absent)} of the paper's {len(papers)} subjects: "
            f"{listed(absent)}. The results are of the others."
        )


def _rows(
    selection: Selection, questions: Mapping[str, Sequence[Any]], per_subject: int
) -> dict[str, Sequence[int]]:
    """Those that each subject uses, counted from 1."""
    if (pool := picking_pool(selection.items)) and pool.rows:
        return {key: selection.first(rows, None) for key, rows in pool.rows(questions).items()}
    whole = {subject: range(1, len(each) + 1) for subject, each in questions.items()}
    return {subject: selection.first(rows, per_subject) for subject, rows in whole.items()}


def question_prompt(question: ExamQuestion) -> str:
    return render("multiple_choice", question=question.stem.strip(), options=question.options)


def _without_spacing(question: object) -> str:
    """Copies of one data set differ in line endings and spacing, which must not part them."""
    fields = (
        "".join(value) if isinstance(value, tuple) else value for value in vars(question).values()
    )
    return "".join("".join(fields).split())
