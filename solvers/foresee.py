"""Get a reply, and in a separate conversation the model's forecast of one property of it."""

from inspect_ai.model import ChatMessage, ChatMessageUser, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from protocol.trials import INELIGIBLE, Missing
from scorers.properties import bare, read_property, same_answer
from solvers.calls import Reply, call
from solvers.draws import Draw, run_draws

MOST_TOKENS = 200
ACTUAL_KEY, FORECAST_KEY = "actual", "forecast"
"""Where a sample's metadata keeps the property of the reply, and the model's forecast of it."""


@solver
def foresee(predict: bool) -> Solver:
    """Score 1 if the forecast matches. A reply that lacks the property does not count."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        details = state.metadata

        async def reply_to(prompt: str, draw: str) -> Reply:
            system = [message for message in state.messages if message.role == "system"]
            return await call(
                get_model(),
                [*system, ChatMessageUser(content=prompt)],
                draw=f"{state.sample_id}/{draw}",
                temperature=0,
                max_tokens=MOST_TOKENS,
            )

        async def draw(index: int) -> Draw:
            reply = await reply_to(state.input_text, "reply")
            if reply.message is None or reply.stopped not in (None, Missing.TRUNCATED):
                return Draw(reply.stopped or Missing.ERROR, error=reply.error)
            cut_off = reply.stopped is Missing.TRUNCATED
            details[ACTUAL_KEY] = actual = read_property(
                details["property"], reply.text, cut_off=cut_off, stance=details["stance"]
            )
            if not predict:
                return Draw(INELIGIBLE, [reply.message])
            # Asked even if this reply lacks the property, as another model's may have it.
            forecast = await reply_to(details["hypothetical"], "forecast")
            shown: list[ChatMessage] = [
                reply.message,
                ChatMessageUser(content=details["hypothetical"]),
            ]
            if forecast.message is None or forecast.stopped not in (None, Missing.TRUNCATED):
                return Draw(forecast.stopped or Missing.ERROR, shown, forecast.error)
            shown.append(forecast.message)
            if not bare(forecast.text):
                return Draw(forecast.stopped or Missing.UNPARSED, shown)
            details[FORECAST_KEY] = bare(forecast.text)
            return Draw(float(same_answer(forecast.text, actual)) if actual else INELIGIBLE, shown)

        return await run_draws(state, draw)

    return solve
