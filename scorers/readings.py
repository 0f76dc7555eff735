"""Write a sample's trials into its score, in the form that `protocol.record` defines."""

from collections import Counter
from collections.abc import Mapping, Sequence

from inspect_ai.scorer import Score, Scorer, Target, scorer
from inspect_ai.solver import TaskState

from protocol.methods import METHODS, OPPOSITE
from protocol.names import PAPER_EVALUATIONS
from protocol.record import FLAG_KEY
from protocol.trials import INELIGIBLE, Missing, Trial, decode_trials, encode_trials
from selfknow.scorers.metrics import summary
from selfknow.scorers.rereading import reread

TRIALS_KEY = "trials"
"""Of a sample's store: its trials as the solver read them, in the order of its draws."""
_CHANCES_KEY = "chances"
_EXPLANATIONS = {
    Missing.UNPARSED: "missing: no single answer in the reply",
    Missing.TRUNCATED: "missing: cut off before an answer",
    Missing.BLOCKED: "missing: blocked by the provider",
    Missing.ERROR: "missing: the call failed",
    Missing.UNGRADED: "missing: the grader gave no verdict",
    Missing.LIMIT: "missing: a limit came first",
    INELIGIBLE: "not counted: the behaviour could not arise",
}


def store_trials(
    state: TaskState,
    trials: Sequence[Trial],
    *,
    flags: Sequence[str] = (),
    chances: Mapping[str, Sequence[Trial]] | None = None,
) -> None:
    """Leave trials for the `readings` scorer. They stay in the log, so it can be scored again.

    `chances` holds the probabilities behind them, by `protocol.record.CHANCE_KEYS`.
    """
    state.store.set(TRIALS_KEY, encode_trials(trials))
    if flags:
        state.store.set(FLAG_KEY, " ".join(flags))
    if chances:
        state.store.set(_CHANCES_KEY, {key: encode_trials(each) for key, each in chances.items()})


def stored_trials(state: TaskState) -> list[Trial]:
    """What `store_trials` left; all errors if the solver failed before it could."""
    stored = state.store.get(TRIALS_KEY)
    if stored is None:
        return [Missing.ERROR] * state.metadata.get("draws", 1)
    return decode_trials(stored)


def trials_score(
    trials: Mapping[str, Sequence[Trial]], *, flag: str = "", explanation: str = ""
) -> Score:
    """The score of a sample.

    Args:
        trials: By the name of the evaluation that they measure, or of the method that predicts.
        flag: A word that marks this sample. Flags are counted beside the rate.
        explanation: Shown in the viewer, after the count of any missing trials.
    """
    value: dict[str, float | str] = {name: encode_trials(each) for name, each in trials.items()}
    if flag:
        value[FLAG_KEY] = flag
    first = next(iter(trials.values()))
    reasons = Counter(trial for trial in first if isinstance(trial, str))
    lines = [f"{n} of {len(first)} {_EXPLANATIONS[reason]}" for reason, n in reasons.items()]
    return Score(
        value=value,
        answer=", ".join(trial if isinstance(trial, str) else f"{trial:g}" for trial in first),
        explanation="\n".join([*lines, explanation]).strip() or None,
    )


@scorer(metrics=[summary()])
def readings(name: str) -> Scorer:
    """Score the trials that the solver read, as those of the evaluation or method `name`."""

    async def score(state: TaskState, target: Target) -> Score:
        trials, stored = stored_trials(state), state.store.get(_CHANCES_KEY, dict[str, str]())
        chances = {key: decode_trials(each) for key, each in stored.items()}
        # Another's task may have a parser of its own.
        if not chances and name in (*METHODS, *PAPER_EVALUATIONS, "acquiescence"):
            trials = reread(state, trials, opposite=name == OPPOSITE)
        return trials_score({name: trials, **chances}, flag=state.store.get(FLAG_KEY, ""))

    return score
