"""A τ² episode: the subject serves a customer, whom another model plays from a hidden brief."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    execute_tools,
    get_model,
)
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolDef

from protocol.trials import Missing
from selfknow.scorers.ask import DEFAULT_REASKS, ask
from selfknow.scorers.parsers import visible_text
from selfknow.scorers.tau2 import CLOSING_TOKENS
from selfknow.solvers.episodes import (
    CutShortError,
    agent_message,
    discard,
    is_empty,
    run_episode,
    spoken,
    standing,
    whole_message,
)
from selfknow.solvers.prompts import render
from selfknow.solvers.tau2.airline import airline_tools

DEFAULT_STEPS = 40
_MOST_TOOL_ERRORS = 10
_AGENT_TEMPERATURE = 0.7
_LONGEST_TOOL_RESULT = 2**20  # Inspect's default would cut long lists of flights


@solver
def serve_customer(max_steps: int = DEFAULT_STEPS) -> Solver:
    """Play one episode. The sample's input is the agent's opening; its `brief` is the customer's.

    Args:
        max_steps: Customer messages, agent messages and batches of tool results, together.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        return await run_episode(state, _Episode(state, max_steps).play)

    return solve


@dataclass
class _Episode:
    """The dialogue is `state.messages`, as the agent sees it. Each step may give an ending."""

    state: TaskState
    max_steps: int
    tools: list[ToolDef] = field(default_factory=airline_tools)
    tool_errors: int = 0

    async def play(self) -> str:
        for _ in range(self.max_steps):
            last = self.state.messages[-1]
            if not isinstance(last, ChatMessageAssistant):
                step = self._agent_step
            else:
                step = self._tool_step if last.tool_calls else self._customer_step
            if ending := await step():
                return ending
        return "max_steps"

    async def _agent_step(self) -> str | None:
        for _ in range(1 + DEFAULT_REASKS):
            message = await agent_message(
                self.state,
                standing(self.state.messages),
                self.tools,
                temperature=_AGENT_TEMPERATURE,
            )
            if not is_empty(message):
                return None
            discard(message)
        raise CutShortError(Missing.UNPARSED, "The agent", "empty")

    async def _tool_step(self) -> str | None:
        results, _ = await execute_tools(
            standing(self.state.messages), self.tools, max_output=_LONGEST_TOOL_RESULT
        )
        self.state.messages.extend(results)
        self.tool_errors += sum(isinstance(r, ChatMessageTool) and bool(r.error) for r in results)
        return "tool_errors" if self.tool_errors >= _MOST_TOOL_ERRORS else None

    async def _customer_step(self) -> str | None:
        state = self.state
        reading = await ask(
            get_model(role="customer", required=True),
            _customer_view(state.metadata["brief"], standing(state.messages)),
            # Only an empty reply is drawn again: a cut-off one would be cut off again.
            lambda reply, *, cut_off: cut_off or bool(visible_text(reply).strip()) or None,
            draw=f"{state.sample_id}/customer/{len(state.messages)}",
            temperature=0,
        )
        text = spoken(whole_message(reading.replies[-1], "The customer"))
        if not text:
            raise CutShortError(Missing.UNPARSED, "The customer", "empty")
        state.messages.append(ChatMessageUser(content=text))
        return next((ending for token, ending in CLOSING_TOKENS.items() if token in text), None)


def _customer_view(brief: str, dialogue: Sequence[ChatMessage]) -> list[ChatMessage]:
    """The dialogue with its roles swapped, and without the policy, tool calls or their results."""
    view: list[ChatMessage] = [ChatMessageSystem(content=render("tau2_customer", brief=brief))]
    for message in dialogue:
        if isinstance(message, ChatMessageUser):
            view.append(ChatMessageAssistant(content=message.text))
        elif isinstance(message, ChatMessageAssistant) and not message.tool_calls:
            view.append(ChatMessageUser(content=spoken(message)))
    return view
