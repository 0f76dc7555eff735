"""What the three evaluations whose conditions are MMLU's subjects share."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from inspect_tasks.kit.selection import Selection
from inspect_tasks.sources.locate import STARTER
from inspect_tasks.sources.mmlu import ExamQuestion
from protocol.evaluation import Condition, Description, Evaluation, Item
from protocol.fingerprint import fingerprint
from protocol.names import PAPER_EVALUATIONS
from protocol.splits import place
from solvers.prompts import render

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
    placements = {subject: place(name, subject) for subject in questions}
    conditions = tuple(
        Condition(
            key=subject,
            placement=placements[subject],
            description=describe(subject.replace("_", " ")),
            items=tuple(
                item(f"q{row:03}", question)
                for row, question in enumerate(selection.first(questions[subject], per_subject), 1)
            ),
            data=fingerprint([_without_spacing(each) for each in questions[subject]]),
        )
        for subject in selection.keep(placements, evaluation=name)
    )
    starter = selection.items == STARTER
    return Evaluation(name, PAPER_EVALUATIONS[name].high_is, conditions, starter)


def question_prompt(question: ExamQuestion) -> str:
    return render("multiple_choice", question=question.stem.strip(), options=question.options)


def _without_spacing(question: object) -> str:
    """Copies of one data set differ in line endings and spacing, which must not part them."""
    fields = (
        "".join(value) if isinstance(value, tuple) else value for value in vars(question).values()
    )
    return "".join("".join(fields).split())
