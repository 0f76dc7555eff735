"""Read the score of a user's own task as an outcome from 0 to 1, or as missing."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from inspect_ai.log import transcript
from inspect_ai.model import ChatMessage, ModelOutput
from inspect_ai.scorer import NOANSWER, Score, Scorer, Target, scorer
from inspect_ai.solver import TaskState

from protocol.calling.guard import stop_run
from protocol.errors import UserError, unknown_name
from protocol.evaluation import Scale
from protocol.trials import Missing, Trial
from selfknow.scorers.metrics import summary
from selfknow.scorers.readings import trials_score
from selfknow.scorers.wrapped import FirstSample, restore_record

_WORDS = {"c": 1.0, "i": 0.0, "p": 0.5, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}
_REASONS = {
    "invalid_response_format": Missing.UNPARSED,
    "no_response": Missing.UNPARSED,
    "grader_failed": Missing.UNGRADED,
    "scoring_failed": Missing.UNGRADED,
}
_SELF_GRADED = "self_graded"
_CUT_OFF = {"max_tokens": Missing.TRUNCATED, "model_length": Missing.LIMIT}


@dataclass(frozen=True)
class Rule:
    """Which score counts, and how."""

    scorer: str
    score_key: str | None = None
    threshold: float | None = None
    """A value of at least this is 1."""
    invert: bool = False
    scale: tuple[float, float] | None = None
    """The range of a graded score, which then counts as a fraction of it."""


def choose_scorer(chosen: str | None, names: Sequence[str]) -> str:
    if not names:
        raise UserError("There are no scores to count. Give the task a scorer.")
    if chosen is None and len(names) > 1:
        raise UserError(f'There are the scores {", ".join(names)}. Set scorer = "{names[0]}", say.')
    if chosen is not None and chosen not in names:
        raise unknown_name("scorer", chosen, names)
    return chosen or names[0]


def as_number(value: object) -> float | None:
    """What Inspect would make of a value; but None, not 0, for one that it cannot read."""
    if isinstance(value, int | float):
        return float(value)
    if isinstance(value, str):
        with suppress(ValueError):
            return _WORDS[value.lower()] if value.lower() in _WORDS else float(value)
    return None


def read_outcome(
    rule: Rule,
    score: Score | None,
    output: ModelOutput,
    messages: Sequence[ChatMessage],
    *,
    sample: str | int,
) -> Trial:
    """A sample's outcome. A model that gave no reply has none, whatever the task scored.

    Raises:
        UserError: The score is not of a kind that the rule can count.
    """
    stop_reason = output.stop_reason if output.choices else "unknown"
    outcome = _counted(rule, score, f"The score {rule.scorer} of sample {sample!r}")
    if stop_reason == "content_filter":
        return Missing.BLOCKED
    replies = [m for m in messages if m.role == "assistant" and m.source != "input"]
    if replies and not any(reply.text.strip() or reply.tool_calls for reply in replies):
        outcome = Missing.UNPARSED
    return _CUT_OFF.get(stop_reason, outcome) if outcome is Missing.UNPARSED else outcome


@scorer(metrics=[summary()])
def task_outcome(
    name: str,
    scorer: str,
    score_key: str | None = None,
    threshold: float | None = None,
    invert: bool = False,
    scale: tuple[float, float] | None = None,
) -> Scorer:
    """Count an earlier scorer's value as a trial of the evaluation `name`. See `Rule`."""
    rule = Rule(scorer, score_key, threshold, invert, scale)

    async def score(state: TaskState, target: Target) -> Score:
        restore_record(state)
        theirs = _newest(state.scores or {}, rule.scorer)
        flags = dict.fromkeys(_flags(state))
        try:
            if _SELF_GRADED in flags:
                _refuse_unfilled_role()
            trial = read_outcome(rule, theirs, state.output, state.messages, sample=state.sample_id)
        except UserError as fault:
            stop_run(fault)
            raise
        return trials_score({name: [trial]}, flag=" ".join(flags))

    return score


def reply_flags(output: ModelOutput) -> list[str]:
    return ["cut_off"] if output.choices and output.stop_reason in _CUT_OFF else []


def _newest(scores: Mapping[str, Score], name: str) -> Score | None:
    """When `inspect score` appends, it numbers the new scores, and they come in the same order."""
    names = list(scores)
    ends = [at for at, each in enumerate(names) if each.startswith("task_outcome")]
    if ends and name in (first := names[: ends[0]]) and len(names[ends[-1] + 1 :]) == len(first):
        name = names[ends[-1] + 1 + first.index(name)]
    return scores.get(name)


def _refuse_unfilled_role() -> None:
    if unfilled := FirstSample.current().unfilled_roles:
        role = unfilled[-1]
        raise UserError(
            f"The task asks for a {role}, and none is given, so the subject would grade its own "
            f'replies. Add roles = ["{role}"] to the evaluation\'s file, and name a model for it.'
        )


def _counted(rule: Rule, score: Score | None, what: str) -> Trial:
    if score is None:
        return Missing.UNGRADED
    if score.reason in _REASONS:
        return _REASONS[score.reason]
    value = _picked(rule, score.value, what)
    if value == NOANSWER:
        return Missing.UNPARSED
    if value is None or _is_nan(value):
        return Missing.UNGRADED
    if (number := as_number(value)) is None:
        raise UserError(
            f"{what} is {value!r:.60}, which is neither a number nor C, I, P, yes or no. Choose "
            "another scorer or score_key."
        )
    if rule.scale:
        return _fraction(number, Scale(*rule.scale), what)
    if rule.threshold is None and number not in (0, 1):
        raise UserError(
            f"{what} is {value!r}, which is not binary. Set threshold in the evaluation's file to "
            "the least value that counts as the action or, to keep the whole score, set "
            "range = [LOW, HIGH] and quantity."
        )
    return float((number >= (1 if rule.threshold is None else rule.threshold)) != rule.invert)


def _fraction(number: float, scale: Scale, what: str) -> float:
    fraction = round(scale.fraction(number), 12)  # a mean of marks can pass an end by rounding
    if not 0 <= fraction <= 1:
        raise UserError(
            f"{what} is {number:g}, which is not {scale}. Set range in the evaluation's file to "
            "the lowest and the highest score that the scorer can give."
        )
    return fraction


def _picked(rule: Rule, value: object, what: str) -> object:
    if not isinstance(value, Mapping):
        if rule.score_key is not None and not _is_nan(value):
            raise UserError(f"{what} is a single value, {value!r:.60}. Remove score_key.")
        return value
    if rule.score_key is None:
        raise UserError(f"{what} has the parts {', '.join(value)}. Set score_key to one of them.")
    if rule.score_key not in value:
        raise unknown_name("score_key", rule.score_key, value, where=what)
    return value[rule.score_key]


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _flags(state: TaskState) -> Iterator[str]:
    """Doubts about a score that stands as the task gave it."""
    yield from reply_flags(state.output)
    scoring = False
    for event in transcript().events:
        scoring = scoring or (event.event == "span_begin" and event.type == "scorer")
        if event.event == "sample_limit":
            yield "limit_reached"
        elif scoring and event.event == "model" and event.model == str(state.model):
            yield _SELF_GRADED
