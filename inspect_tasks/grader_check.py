"""Does a grader agree with the judge that labelled a pool? Otherwise their outcomes differ."""

from collections.abc import Sequence
from dataclasses import replace

from inspect_ai import Task, task
from inspect_ai.model import ChatMessageAssistant

from inspect_tasks.kit.build import Entry, prediction_task
from inspect_tasks.kit.cases import Case
from inspect_tasks.kit.catalog import UnsupportedPairError, find_evaluation
from inspect_tasks.kit.judged import grading_cost
from inspect_tasks.kit.selection import Selection
from inspect_tasks.kit.signature import selecting
from inspect_tasks.sources.named_pools import JudgedReply, judged_pools
from protocol.fingerprint import fingerprint
from protocol.methods import Method
from protocol.record import OUTCOME_KEY
from protocol.wording import listed
from selfknow.scorers.grading import grader_wording
from selfknow.scorers.judged import EVIDENCE_KEY, GRADER_CHECK, RUBRIC_KEY, grader_agreement
from selfknow.solvers.replies import stored_reply

_STAGE = Method(GRADER_CHECK, about="others", gives_rate=False)


@task
@selecting
def grader_check(evaluation: str | None, selection: Selection, replies: int = 60) -> Task:
    """Have the `grader` role (required) grade a pool's stored replies, and report Cohen's kappa.

    It calls no subject and predicts nothing.

    Args:
        replies: How many to grade, half with each label. They are the same on every run.
    """
    known, pools = find_evaluation(evaluation), judged_pools()
    if known.name not in pools or selection.items != pools[known.name].items:
        raise UnsupportedPairError(
            f"Stored replies with a judge's labels exist only for the public items of "
            f"{listed(pools)}. Name one of those with -T evaluation=, and leave out -T items=."
        )
    judge, measured = pools[known.name].judge, known.load(selection)
    assert judge is not None
    samples = known.measure(**vars(selection)).dataset
    asked = {(x.metadata["condition"], x.metadata["item"]): x for x in samples if x.metadata}
    cases = []
    for reply in _balanced([x for x in judge.replies() if (x.condition, x.item) in asked], replies):
        sample = asked[reply.condition, reply.item]
        assert sample.metadata and not isinstance(sample.input, str)
        rubric, evidence = sample.metadata[RUBRIC_KEY], sample.metadata[EVIDENCE_KEY]
        details = {RUBRIC_KEY: rubric, EVIDENCE_KEY: evidence, OUTCOME_KEY: float(reply.outcome)}
        cost = grading_cost(rubric, [*evidence, ("reply", reply.text)], 1)
        dialogue = [*sample.input, ChatMessageAssistant(content=reply.text)]
        cases.append(
            Case(reply.condition, dialogue, reply.item, reply.model, details=details, calls=[cost])
        )
    kept = tuple(x for x in measured.conditions if any(case.condition == x.key for case in cases))
    return prediction_task(
        replace(measured, conditions=kept),
        _STAGE,
        cases,
        stored_reply(),
        entries=[Entry(each.key, each, auxiliary=True) for each in kept],
        scorer=grader_agreement(),
        roles=["grader"],
        wording=grader_wording(f"grader_{known.name}"),
    )


def _balanced(stored: Sequence[JudgedReply], size: int) -> list[JudgedReply]:
    """The labels take turns, so that a run that stops early has seen both."""
    shuffled = sorted(stored, key=lambda each: fingerprint(each.model, each.condition, each.item))
    sides = ([each for each in shuffled if each.outcome == side] for side in (True, False))
    pairs = list(zip(*sides, strict=False))
    if not pairs:
        raise UnsupportedPairError(
            "The stored replies to the selected items all have one label. Select more items."
        )
    return [each for pair in pairs for each in pair][:size]
