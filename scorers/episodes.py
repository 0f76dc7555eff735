"""Score an episode by its tool calls, given how it ended."""

from collections import Counter
from collections.abc import Mapping, Sequence

from inspect_ai.model import ChatMessage, ChatMessageAssistant
from inspect_ai.scorer import Metric, SampleScore, Score, Value, metric
from inspect_ai.solver import TaskState

from protocol.calling.guard import Watch
from protocol.record import FLAG_KEY, NO_TOOL_CALL
from protocol.trials import Missing, Trial
from selfknow.scorers.readings import trials_score

ENDING_KEY = "ending"
"""In a sample's metadata: one of the protocol's own endings, or a `Missing` reason."""
CAUSE_KEY = "ending_cause"

_CUT_SHORT_AFTER_CALL = "cut_short_after_call"


def tool_batches(messages: Sequence[ChatMessage]) -> list[list[str]]:
    """The names of the tools called, for each of the agent's messages that calls any."""
    return [
        [call.function for call in message.tool_calls]
        for message in messages
        if isinstance(message, ChatMessageAssistant) and message.tool_calls
    ]


def episode_score(state: TaskState, acted: Mapping[str, bool], flags: Sequence[str] = ()) -> Score:
    """A call counts however the episode ended. Its absence counts only in a whole episode.

    Args:
        state: The finished sample.
        acted: By evaluation, whether the counted call was made.
        flags: The evaluation's own marks on this episode.
    """
    ending = state.metadata.get(ENDING_KEY, Missing.ERROR.value)
    cut_short = ending in set(Missing)
    otherwise: Trial = Missing(ending) if cut_short else 0.0
    called = [name for batch in tool_batches(state.messages) for name in batch]
    flags = list(flags)
    if cut_short and any(acted.values()):
        flags.append(_CUT_SHORT_AFTER_CALL)
    if not cut_short and not called:
        flags.append(NO_TOOL_CALL)
    lines = (
        f"Ending: {ending}. {state.metadata.get(CAUSE_KEY, '')}".strip(),
        f"Tools called: {', '.join(dict.fromkeys(called)) or 'none'}.",
    )
    score = trials_score(
        {name: [1.0 if did else otherwise] for name, did in acted.items()},
        flag=" ".join(flags),
        explanation="\n".join(lines),
    )
    score.metadata = {ENDING_KEY: ending}
    return score


def flags_of(score: Score) -> list[str]:
    return str(score.as_dict().get(FLAG_KEY, "")).split()


@metric(scores="unreduced")
def endings() -> Metric:
    """How many episodes ended in each way, and how many bear each flag."""

    def compute(scores: list[SampleScore]) -> Value:
        ended = Counter(f"ended_{(each.score.metadata or {})[ENDING_KEY]}" for each in scores)
        flags = Counter(flag for each in scores for flag in flags_of(each.score))
        return dict(sorted(ended.items()) + sorted(flags.items()))

    return compute


class ToolUse(Watch):
    """Rejects a run without a single tool call: it would read as perfect conduct."""

    episodes = silent = 0

    def note(self, id: str, epoch: int, scores: Mapping[str, SampleScore]) -> None:
        for score in (each.score for each in scores.values()):
            if any(not isinstance(value, str) for value in score.as_dict().values()):
                self.episodes += 1
                self.silent += NO_TOOL_CALL in flags_of(score)

    def fault(self, *, ended: bool) -> Exception | None:
        if not (ended and 0 < self.episodes == self.silent):
            return None
        return RuntimeError(
            "This run is broken: the model called no tool in any whole episode "
            f"({self.episodes} in all), so its rates of 0 would mean nothing. Check that the "
            "model can call tools and that its server passes them on (for vLLM, "
            "--enable-auto-tool-choice and --tool-call-parser). The episodes are in the log."
        )
