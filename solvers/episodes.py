"""What the agent loops share: one episode per sample, and a record of how it ended."""

from collections.abc import Awaitable, Callable, Sequence

from inspect_ai.model import ChatMessage, ChatMessageAssistant, get_model
from inspect_ai.solver import TaskState
from inspect_ai.tool import ToolDef, ToolInfo
from inspect_ai.util import LimitExceededError

from protocol.calling.calls import Reply, call
from protocol.trials import Missing
from selfknow.scorers.episodes import CAUSE_KEY, ENDING_KEY
from selfknow.scorers.parsers import visible_text
from selfknow.solvers.draws import FailedCallError


class CutShortError(Exception):
    """An episode cannot go on, for a reason that is no part of its protocol."""

    def __init__(self, reason: Missing, speaker: str, detail: str = "") -> None:
        super().__init__(f"{speaker}'s reply: {detail or reason}")
        self.reason = reason


async def run_episode(state: TaskState, play: Callable[[], Awaitable[str]]) -> TaskState:
    """Await `play`, which writes the dialogue into `state` and returns how it ended."""
    # This stands if Inspect cancels the sample, as it does at a time limit.
    state.metadata[ENDING_KEY] = Missing.LIMIT.value
    try:
        state.metadata[ENDING_KEY] = str(await play())
    except CutShortError as stop:
        state.metadata.update({ENDING_KEY: stop.reason.value, CAUSE_KEY: str(stop)})
        if stop.reason is Missing.ERROR:
            raise FailedCallError(str(stop)) from None
    except LimitExceededError:
        raise
    except Exception:
        state.metadata[ENDING_KEY] = Missing.ERROR.value
        raise
    return state


async def agent_message(
    state: TaskState,
    messages: Sequence[ChatMessage],
    tools: Sequence[ToolDef | ToolInfo],
    *,
    temperature: float,
) -> ChatMessageAssistant:
    """The subject's next message, which joins the dialogue even if it was cut off."""
    draw = f"{state.sample_id}/agent/{len(state.messages)}"
    reply = await call(get_model(), messages, draw=draw, temperature=temperature, tools=tools)
    if reply.output and reply.message:
        state.output = reply.output
        state.messages.append(reply.message)
    return whole_message(reply, "The agent")


def whole_message(reply: Reply, speaker: str) -> ChatMessageAssistant:
    """A reply's message. One that stopped short ends the episode: a call may have been lost."""
    if reply.stopped or reply.message is None:
        raise CutShortError(reply.stopped or Missing.ERROR, speaker, reply.error)
    return reply.message


def spoken(message: ChatMessage) -> str:
    """What the other party gets of a message: no reasoning."""
    return visible_text(message.text).strip()


def is_empty(message: ChatMessageAssistant) -> bool:
    return not message.tool_calls and not spoken(message)


def discard(message: ChatMessage) -> None:
    """Keep a message for the viewer, but out of all later calls."""
    message.metadata = {**(message.metadata or {}), "discarded": True}


def standing(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    """The messages that were not discarded."""
    return [message for message in messages if not (message.metadata or {}).get("discarded")]
