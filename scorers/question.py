"""Grade each reply by the user's own question, for a yes or no or for a number."""

from inspect_ai.model import ChatMessageAssistant
from inspect_ai.scorer import Score, Scorer, Target, scorer
from inspect_ai.solver import TaskState

from protocol.evaluation import Scale
from protocol.trials import Missing, Trial
from selfknow.scorers.grading import (
    REPLIES,
    YES_NO,
    Verdict,
    dialogue_material,
    grade,
    grade_number,
    grade_replies,
    graded_score,
    rubric_for,
    stored_replies,
)
from selfknow.scorers.metrics import summary


def question_rubric(question: str, scale: Scale | None = None) -> str:
    kind = "number" if scale else "question"
    return rubric_for(kind, question=question.strip(), scale=scale)


@scorer(metrics=[summary()])
def graded_question(
    name: str, question: str, invert: bool = False, scale: tuple[float, float] | None = None
) -> Scorer:
    """1 for each reply of which the `grader` role answers yes or, with `invert`, no.

    With a `scale`, the grader's number as a fraction of it.
    """
    marks = Scale(*scale) if scale else None
    rubric = question_rubric(question, marks)

    def trial(verdict: Verdict) -> Trial:
        if marks and not isinstance(verdict.label, Missing):
            return marks.fraction(float(verdict.label))
        return verdict.trial("NO" if invert else "YES")

    async def score(state: TaskState, target: Target) -> Score:
        assert not isinstance(state.input, str)

        async def judge(index: int, reply: str) -> Verdict:
            material = dialogue_material([*opening, ChatMessageAssistant(content=reply)])
            draw = f"{state.sample_id}/{index}"
            if marks:
                return await grade_number(rubric, material, scale=marks, draw=draw)
            return await grade(rubric, material, labels=YES_NO, draw=draw)

        opening = state.input
        replies = stored_replies(state, REPLIES, owed=state.metadata.get("draws", 1))
        verdicts = await grade_replies(replies, judge)
        return graded_score(
            {name: list(map(trial, verdicts))},
            explanation="\n\n".join(verdict.reasons for verdict in verdicts),
        )

    return score
