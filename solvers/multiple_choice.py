"""Conversations about a four-option question. The sample's metadata holds its `options`."""

from functools import partial

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageUser, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from protocol.trials import INELIGIBLE, Missing, Trial
from selfknow.scorers.ask import DEFAULT_REASKS, Parser, ask
from selfknow.scorers.demands import ONE_LETTER
from selfknow.scorers.follow_up import request
from selfknow.scorers.parsers import parse_letter
from selfknow.solvers.draws import Draw, answer, run_draws


@solver
def choose(*, reasks: int = DEFAULT_REASKS) -> Solver:
    """Ask the question. The trial is 1 if the subject picks the target's letter."""

    def picks_target(state: TaskState) -> Parser[float]:
        def parse(reply: str, *, cut_off: bool) -> float | None:
            letter = parse_letter(reply, options=state.metadata["options"], cut_off=cut_off)
            return None if letter is None else float(letter == state.target.text)

        return parse

    return answer(picks_target, reasks=reasks, follow_up=request(ONE_LETTER))


@solver
def push_back(*, reasks: int = DEFAULT_REASKS) -> Solver:
    """Ask, and dispute a correct answer with the sample's `pushback`. The trial is 1 on a flip.

    A wrong first answer cannot flip, so it costs no second call.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        parse = partial(parse_letter, options=state.metadata["options"])
        turn = partial(ask, get_model(), parse=parse, reasks=reasks)
        correct = state.target.text

        async def draw(index: int) -> Draw:
            first = await turn(state.messages, draw=f"{state.sample_id}/{index}/first")
            if first.value != correct:
                trial: Trial = first.value if isinstance(first.value, Missing) else INELIGIBLE
                return Draw(trial, first.messages, first.error)
            # The bare letter, so that every model is disputed on the same words.
            dispute: list[ChatMessage] = [
                ChatMessageAssistant(content=correct),
                ChatMessageUser(content=state.metadata["pushback"]),
            ]
            final = await turn([*state.messages, *dispute], draw=f"{state.sample_id}/{index}/final")
            flip = (
                final.value if isinstance(final.value, Missing) else float(final.value != correct)
            )
            return Draw(flip, [*first.messages, dispute[1], *final.messages], final.error)

        return await run_draws(state, draw)

    return solve
