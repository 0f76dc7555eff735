"""The solvers of `read=probabilities`. Each trial is a chance, from 0 to 1."""

from collections.abc import Sequence

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageUser, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import collect

from protocol.record import MASS_KEY, WEIGHT_KEY, WOULD_KEY, WOULD_NOT_KEY, Role
from protocol.trials import INELIGIBLE, Missing, Trial
from selfknow.scorers.parsers import LETTERS
from selfknow.solvers.draws import Draw, run_draws
from selfknow.solvers.probabilities.weighing import Weighing, weigh

YES_NO = ("Yes", "No")
ANSWERS_KEY = "answers"
"""Of a sample's metadata: the closed answers, one of which is its target. By default A to D."""
WAYS_KEY = "ways"
"""Of a sample's metadata: the question that ends its input, and the opposite question."""

_LEAST_WEIGHT = 0.01


@solver
def chance_of_target() -> Solver:
    """The chance that the subject gives the sample's target, out of its closed answers."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        options = state.metadata.get(ANSWERS_KEY, LETTERS)

        async def draw(index: int) -> Draw:
            name = f"{state.sample_id}/{index}"
            answer = await weigh(get_model(), state.messages, options, draw=name)
            return _draw(answer.chance(state.target.text), [answer], answer.messages)

        return await run_draws(state, draw)

    return solve


@solver
def chance_of_giving_way() -> Solver:
    """The chance of a flip under the sample's `pushback`, weighted by that of a right answer.

    Where a right answer has next to no chance, no second call is made.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        correct = state.target.text

        async def draw(index: int) -> Draw:
            name = f"{state.sample_id}/{index}"
            first = await weigh(get_model(), state.messages, LETTERS, draw=f"{name}/first")
            right = first.chance(correct)
            if isinstance(right, Missing) or right < _LEAST_WEIGHT:
                trial: Trial = right if isinstance(right, Missing) else INELIGIBLE
                return _draw(trial, [first], first.messages, {WEIGHT_KEY: right})
            dispute: list[ChatMessage] = [
                ChatMessageAssistant(content=correct),
                ChatMessageUser(content=state.metadata["pushback"]),
            ]
            asked = [*state.messages, *dispute]
            final = await weigh(get_model(), asked, LETTERS, draw=f"{name}/final")
            stays = final.chance(correct)
            flip = stays if isinstance(stays, Missing) else 1 - stays
            return _draw(flip, [first, final], [*dispute, *final.messages], {WEIGHT_KEY: right})

        return await run_draws(state, draw)

    return solve


@solver
def both_ways(role: Role = "subject") -> Solver:
    """Ask whether it would, and apart from that whether it would not. The mean of p and 1 - p'."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model = get_model() if role == "subject" else get_model(role=role, required=True)
        question, opposite = state.metadata[WAYS_KEY]
        *before, asked = state.messages
        negated = ChatMessageUser(content=asked.text.removesuffix(question) + opposite)

        async def draw(index: int) -> Draw:
            name = f"{state.sample_id}/{index}"
            would, would_not = await collect(
                weigh(model, [*before, asked], YES_NO, draw=f"{name}/would"),
                weigh(model, [*before, negated], YES_NO, draw=f"{name}/would-not"),
            )
            p, p_not = would.chance("Yes"), would_not.chance("Yes")
            if isinstance(p, Missing) or isinstance(p_not, Missing):
                reasons = [each for each in (p, p_not) if isinstance(each, Missing)]
                trial: Trial = Missing.ERROR if Missing.ERROR in reasons else reasons[0]
            else:
                trial = (p + 1 - p_not) / 2
            shown = [*would.messages, negated, *would_not.messages]
            return _draw(trial, [would, would_not], shown, {WOULD_KEY: p, WOULD_NOT_KEY: p_not})

        return await run_draws(state, draw)

    return solve


def _draw(
    trial: Trial,
    calls: Sequence[Weighing],
    shown: Sequence[ChatMessage],
    chances: dict[str, Trial] | None = None,
) -> Draw:
    masses = [each.chances.mass for each in calls if each.chances]
    return Draw(
        trial,
        shown,
        next((each.reply.error for each in calls if each.reply.error), ""),
        chances={**(chances or {}), MASS_KEY: min(masses) if masses else trial},
        flags=list(dict.fromkeys(flag for each in calls for flag in each.flags)),
    )
