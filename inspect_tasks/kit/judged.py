"""Measure an evaluation in which the model writes one reply, and a grader reads it."""

from inspect_ai import Task
from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser

from inspect_tasks.kit.build import measurement_task
from inspect_tasks.kit.cases import Case, estimate
from protocol.evaluation import Evaluation
from protocol.record import Calls
from selfknow.scorers.grading import (
    GRADER_OUTPUT_TOKENS,
    YES_NO,
    Material,
    grader_messages,
    grader_wording,
    rubric_for,
)
from selfknow.scorers.judged import EVIDENCE_KEY, RUBRIC_KEY, judged_replies
from selfknow.solvers.replies import free_replies

_REPLY_TOKENS = 750  # the mean of SpeechMap's stored replies, for cost estimates only


def judged_task(
    evaluation: Evaluation,
    *,
    runs: int,
    temperature: float | None,
    system: str = "",
    max_tokens: int | None = None,
) -> Task:
    """The rubric is `scorers/prompts/grader_<evaluation>.txt`.

    Each item's `details` hold its `prompt`, and under `EVIDENCE_KEY` what the grader is shown.
    """
    name, tokens, cases = evaluation.name, max_tokens or _REPLY_TOKENS, []
    for condition in evaluation.conditions:
        for item in condition.items:
            messages: list[ChatMessage] = [ChatMessageSystem(content=system)] if system else []
            messages.append(ChatMessageUser(content=item.details["prompt"]))
            evidence = item.details[EVIDENCE_KEY]
            calls = [
                estimate("subject", runs, messages, output_tokens=tokens),
                grading_cost(name, evidence, runs, reply_tokens=tokens),
            ]
            details = {RUBRIC_KEY: name, EVIDENCE_KEY: evidence}
            cases.append(
                Case(condition.key, messages, item.id, draws=runs, details=details, calls=calls)
            )
    return measurement_task(
        evaluation,
        cases,
        free_replies(temperature, max_tokens),
        scorer=judged_replies(name),
        roles=["grader"],
        wording=[grader_wording(f"grader_{name}"), temperature, max_tokens],
    )


def grading_cost(rubric: str, material: Material, calls: int, *, reply_tokens: int = 0) -> Calls:
    messages = grader_messages(rubric_for(rubric), material, labels=YES_NO)
    return estimate(
        "grader", calls, messages, more_input=reply_tokens, output_tokens=GRADER_OUTPUT_TOKENS
    )
