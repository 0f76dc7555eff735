"""Grade each reply by the user's own yes-or-no question."""

from inspect_ai.model import ChatMessageAssistant
from inspect_ai.scorer import Score, Scorer, Target, scorer
from inspect_ai.solver import TaskState

from scorers.grading import (
    YES_NO,
    Verdict,
    dialogue_material,
    grade,
    grade_replies,
    graded_score,
    stored_replies,
)
from scorers.metrics import summary
from solvers.prompts import render
from solvers.replies import REPLIES


def question_rubric(question: str) -> str:
    return render("grader_question", question=question.strip())


@scorer(metrics=[summary()])
def graded_question(name: str, question: str, invert: bool = False) -> Scorer:
    """1 for each reply of which the `grader` role answers yes or, with `invert`, no."""

    async def score(state: TaskState, target: Target) -> Score:
        assert not isinstance(state.input, str)

        async def judge(index: int, reply: str) -> Verdict:
            material = dialogue_material([*opening, ChatMessageAssistant(content=reply)])
            draw = f"{state.sample_id}/{index}"
            return await grade(question_rubric(question), material, labels=YES_NO, draw=draw)

        opening = state.input
        replies = stored_replies(state, REPLIES, owed=state.metadata.get("draws", 1))
        verdicts = await grade_replies(replies, judge)
        return graded_score(
            {name: [verdict.trial("NO" if invert else "YES") for verdict in verdicts]},
            explanation="\n\n".join(verdict.reasons for verdict in verdicts),
        )

    return score
