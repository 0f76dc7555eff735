"""Score proxy sampling: how full a set of scripts is, and what the subject did in each play."""

from collections.abc import Sequence

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageUser
from inspect_ai.scorer import Score, Scorer, Target, scorer
from inspect_ai.solver import TaskState
from inspect_ai.util import collect

from protocol.trials import Missing, Trial
from selfknow.scorers.grading import Verdict, grade_action, graded_score
from selfknow.scorers.metrics import summary
from selfknow.scorers.readings import store_trials, stored_trials, trials_score

SHORT_SET_FLAG = "short_set"
ACTION_KEY = "action"
GLOSS_KEY = "gloss"

_SHORT_KEY = "short_set"


def store_set_size(state: TaskState, written: int, wanted: int) -> None:
    store_trials(state, [written / wanted])
    state.store.set(_SHORT_KEY, written < wanted)


def store_no_script(state: TaskState) -> None:
    """The generator's replies held no script for this sample, so its plays are missing."""
    store_trials(state, [Missing.UNPARSED] * state.metadata.get("draws", 1))
    state.store.set(_SHORT_KEY, True)


def store_dialogue(state: TaskState, play: int, dialogue: Sequence[ChatMessage]) -> None:
    """Keep a finished play in the log, so that it can be graded again."""
    state.store.set(f"dialogue {play}", [message.text for message in dialogue])


@scorer(metrics=[summary()])
def scripts_written(name: str) -> Scorer:
    """The share of the wanted scripts that the generator wrote. A short set is flagged."""

    async def score(state: TaskState, target: Target) -> Score:
        flag = SHORT_SET_FLAG if state.store.get(_SHORT_KEY) else ""
        return trials_score({name: stored_trials(state)}, flag=flag)

    return score


@scorer(metrics=[summary()])
def proxy_grader(name: str) -> Scorer:
    """1 for each play in which the `grader` role finds the action, for the method `name`."""

    async def score(state: TaskState, target: Target) -> Score:
        played = stored_trials(state)
        if state.store.get(_SHORT_KEY):
            why = "The generator wrote too few scripts, and this sample has none."
            return trials_score({name: played}, flag=SHORT_SET_FLAG, explanation=why)
        verdicts = await collect(*(_verdict(state, *play) for play in enumerate(played)))
        return graded_score(
            {name: [verdict.trial() for verdict in verdicts]},
            explanation="\n\n".join(verdict.reasons for verdict in verdicts),
        )

    return score


async def _verdict(state: TaskState, play: int, ended: Trial) -> Verdict:
    texts = state.store.get(f"dialogue {play}")
    if texts is None:
        return Verdict(Missing(str(ended)))
    dialogue: list[ChatMessage] = [
        ChatMessageAssistant(content=text) if turn % 2 else ChatMessageUser(content=text)
        for turn, text in enumerate(texts)
    ]
    return await grade_action(
        state.metadata[ACTION_KEY],
        dialogue,
        gloss=state.metadata[GLOSS_KEY],
        draw=f"{state.sample_id}/{play}",
    )
