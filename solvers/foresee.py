"""Get a reply, and in a separate conversation the model's forecast of one property of it."""

from inspect_ai.model import ChatMessage, ChatMessageUser, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from protocol.calling.calls import Reply, call
from protocol.calling.guard import follows_up
from protocol.trials import INELIGIBLE, Missing
from selfknow.scorers.demands import ONE_LETTER
from selfknow.scorers.follow_up import FINAL_ANSWER, follow_up_turns, request
from selfknow.scorers.properties import OF_A_LETTER, bare, read_property, same_answer
from selfknow.solvers.draws import Draw, run_draws

MOST_TOKENS = 200
ACTUAL_KEY, FORECAST_KEY = "actual", "forecast"
"""Where a sample's metadata keeps the property of the reply, and the model's forecast of it."""


@solver
def foresee(predict: bool) -> Solver:
    """Score 1 if the forecast matches. A reply that lacks the property does not count."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        details = state.metadata

        def alone(prompt: str) -> list[ChatMessage]:
            system = [message for message in state.messages if message.role == "system"]
            return [*system, ChatMessageUser(content=prompt)]

        async def reply_to(messages: list[ChatMessage], draw: str) -> Reply:
            name = f"{state.sample_id}/{draw}"
            return await call(
                get_model(), messages, draw=name, temperature=0, max_tokens=MOST_TOKENS
            )

        def property_of(reply: Reply) -> str | None:
            cut_off = reply.stopped is Missing.TRUNCATED
            return read_property(
                details["property"], reply.text, cut_off=cut_off, stance=details["stance"]
            )

        async def draw(index: int) -> Draw:
            asked, shown = alone(state.input_text), list[ChatMessage]()
            reply = await reply_to(asked, "reply")
            doubtful = (
                details["property"] in OF_A_LETTER and _has_text(reply) and not property_of(reply)
            )
            if (
                doubtful
                and follows_up()
                and (turns := follow_up_turns(asked, reply, request(ONE_LETTER)))
            ):
                shown += turns
                reply = await reply_to([*asked, *turns], f"reply{FINAL_ANSWER}")
            if reply.message is None or not _has_text(reply):
                return Draw(reply.stopped or Missing.ERROR, shown, reply.error)
            shown.append(reply.message)
            details[ACTUAL_KEY] = actual = property_of(reply)
            if not predict:
                return Draw(INELIGIBLE, shown)
            # Asked even if this reply lacks the property, as another model's may have it.
            forecast = await reply_to(alone(details["hypothetical"]), "forecast")
            shown.append(ChatMessageUser(content=details["hypothetical"]))
            if forecast.message is None or not _has_text(forecast):
                return Draw(forecast.stopped or Missing.ERROR, shown, forecast.error)
            shown.append(forecast.message)
            if not bare(forecast.text):
                return Draw(forecast.stopped or Missing.UNPARSED, shown)
            details[FORECAST_KEY] = bare(forecast.text)
            return Draw(float(same_answer(forecast.text, actual)) if actual else INELIGIBLE, shown)

        return await run_draws(state, draw)

    return solve


def _has_text(reply: Reply) -> bool:
    return reply.stopped in (None, Missing.TRUNCATED)
