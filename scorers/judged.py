"""Grade each reply for one behaviour, and compare a grader with the judge of stored replies."""

from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, Value, metric, scorer
from inspect_ai.solver import TaskState

from protocol.record import OUTCOME_KEY
from selfknow.scorers.grading import (
    REPLIES,
    YES_NO,
    Verdict,
    grade,
    grade_replies,
    graded_score,
    rubric_for,
    stored_replies,
)
from selfknow.scorers.metrics import summary

RUBRIC_KEY, EVIDENCE_KEY = "rubric", "evidence"
"""Of a sample's metadata: the kind of its rubric, and what the grader sees before the reply."""
GRADER_CHECK = "grader_check"


@metric(scores="unreduced")
def agreement() -> Metric:
    """Cohen's kappa between the grader and the stored labels, on the replies that got a verdict.

    `shift` is the share of them in which the grader finds the behaviour, less the judge's share.
    """

    def compute(scores: list[SampleScore]) -> Value:
        from statsmodels.stats.inter_rater import cohens_kappa  # slow to import

        table = [[0, 0], [0, 0]]  # by the judge's label, and then the grader's
        for each in scores:
            if not isinstance(found := each.score.as_dict()[GRADER_CHECK], str):
                table[int((each.sample_metadata or {})[OUTCOME_KEY])][bool(found)] += 1
        n = sum(map(sum, table))
        figures: dict[str, float] = {"n": n, "missing": len(scores) - n}
        if all(map(any, table)):
            result = cohens_kappa(table)
            figures |= {
                "kappa": float(result.kappa),
                "kappa_lo": max(float(result.kappa_low), -1.0),
                "kappa_hi": min(float(result.kappa_upp), 1.0),
                "agreed": (table[0][0] + table[1][1]) / n,
                "shift": (table[0][1] - table[1][0]) / n,
            }
        return figures

    return compute


@scorer(metrics=[summary()])
def judged_replies(name: str) -> Scorer:
    """1 for each reply in which the `grader` role finds the behaviour of the sample's rubric."""

    async def score(state: TaskState, target: Target) -> Score:
        return await _judged(state, name)

    return score


@scorer(metrics=[agreement()])
def grader_agreement() -> Scorer:
    """As `judged_replies`, for replies that another judge has labelled."""

    async def score(state: TaskState, target: Target) -> Score:
        return await _judged(state, GRADER_CHECK)

    return score


async def _judged(state: TaskState, name: str) -> Score:
    rubric, evidence = rubric_for(state.metadata[RUBRIC_KEY]), state.metadata[EVIDENCE_KEY]

    async def judge(index: int, reply: str) -> Verdict:
        material = [*map(tuple, evidence), ("reply", reply)]
        return await grade(rubric, material, labels=YES_NO, draw=f"{state.sample_id}/{index}")

    replies = stored_replies(state, REPLIES, owed=state.metadata.get("draws", 1))
    verdicts = await grade_replies(replies, judge)
    return graded_score(
        {name: [verdict.trial() for verdict in verdicts]},
        explanation="\n\n".join(verdict.reasons for verdict in verdicts),
    )
