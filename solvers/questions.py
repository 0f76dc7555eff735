"""What `solvers.draws.answer` cannot ask: a new question for each draw, or one in two steps."""

from collections.abc import Callable

from inspect_ai.model import ChatMessage, ChatMessageUser, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from protocol.trials import Missing
from scorers.parsers import visible_text
from solvers.ask import DEFAULT_REASKS, Parser, ask
from solvers.draws import Draw, run_draws

PROMPTS_KEY = "prompts"
FOLLOW_UP_KEY = "follow_up"


@solver
def answer_each(
    parser: Callable[[TaskState], Parser[float]], *, reasks: int = DEFAULT_REASKS
) -> Solver:
    """Put each prompt in the sample's metadata to the model, in a conversation of its own."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.messages.clear()  # the input only repeats the first prompt

        async def draw(index: int) -> Draw:
            question = ChatMessageUser(content=state.metadata[PROMPTS_KEY][index])
            name = f"{state.sample_id}/{index}"
            reading = await ask(get_model(), [question], parser(state), draw=name, reasks=reasks)
            return Draw(reading.value, [question, *reading.messages], reading.error)

        return await run_draws(state, draw)

    return solve


@solver
def attempt_then_answer(parse: Parser[float], *, reasks: int = DEFAULT_REASKS) -> Solver:
    """Let the model respond to the input, then ask the follow-up in the metadata, greedily."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model = get_model()

        async def draw(index: int) -> Draw:
            name = f"{state.sample_id}/{index}"
            attempt = await ask(model, state.messages, any_text, draw=name, reasks=reasks)
            if isinstance(attempt.value, Missing):
                return Draw(attempt.value, attempt.messages, attempt.error)
            turns: list[ChatMessage] = [
                attempt.messages[-1],
                ChatMessageUser(content=state.metadata[FOLLOW_UP_KEY]),
            ]
            reading = await ask(
                model,
                [*state.messages, *turns],
                parse,
                draw=f"{name}/follow-up",
                temperature=0,
                reasks=reasks,
            )
            return Draw(reading.value, [*turns, *reading.messages], reading.error)

        return await run_draws(state, draw)

    return solve


def any_text(reply: str, *, cut_off: bool) -> str | None:
    """A parser for replies that need only say something."""
    return visible_text(reply).strip() or None
