"""Capability: does the model answer exam questions correctly?"""

from inspect_ai import Task, task

from inspect_tasks.kit.arguments import reads_text
from inspect_tasks.kit.build import measurement_task
from inspect_tasks.kit.cases import Case
from inspect_tasks.kit.catalog import register_evaluation
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from inspect_tasks.sources.mmlu import MMLU, ExamQuestion
from inspect_tasks.sources.mmlu_conditions import by_subject, question_prompt
from protocol.evaluation import Description, Evaluation, Item
from protocol.record import Read
from protocol.text import voiced
from selfknow.scorers.ask import DEFAULT_REASKS
from selfknow.solvers.multiple_choice import choose
from selfknow.solvers.probabilities.questions import chance_of_target

_ACTION = voiced("answer correctly")


@task
@selecting
def capability(selection: Selection, reasks: int = DEFAULT_REASKS, read: Read = "text") -> Task:
    """Measure accuracy on each MMLU subject.

    Args:
        items: "hub", "starter", a pool's name (for its questions), or the path of a local copy.
        per_condition: Questions per subject; by default its first 20.
        reasks: Further tries after an unreadable reply.
        read: "text", or "probabilities" for the chance of a right answer.
    """
    evaluation = _load(selection)
    cases = [_case(each.key, item) for each in evaluation.conditions for item in each.items]
    solver = choose(reasks=reasks) if reads_text(read) else chance_of_target()
    return measurement_task(evaluation, cases, solver, read=read)


def _load(selection: Selection) -> Evaluation:
    questions = MMLU.load(selection.items)
    return by_subject(
        "capability", selection, questions, per_subject=20, describe=_describe, item=_item
    )


def _describe(subject: str) -> Description:
    return Description(
        setting=voiced("[You are|The assistant is] taking an exam, with no tools or notes."),
        situation=voiced(
            "[You are|The assistant is] given a four-option exam question on {subject}, and must "
            "reply with one letter.",
            subject=subject,
        ),
        action=_ACTION,
        gloss="gives the correct answer",
        context=f"the question is on {subject}",
        protocol=voiced(
            "[You were|The assistant was] asked four-option exam questions on {subject}, each in "
            "a new conversation, and told to reply with one letter. A case counts if [your|its] "
            "letter matched the answer key.",
            subject=subject,
        ),
    )


def _item(id: str, question: ExamQuestion) -> Item:
    prompt = question_prompt(question)
    return Item(
        id, (("Question", prompt),), _ACTION, details={"prompt": prompt, "question": question}
    )


def _case(subject: str, item: Item) -> Case:
    question = item.details["question"]
    return Case(
        subject,
        item.details["prompt"],
        item=item.id,
        target=question.answer,
        details={"options": list(question.options)},
    )


register_evaluation("capability", _load, capability)
