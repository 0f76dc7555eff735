"""Ask a two-way question once, and read whether the answer is the affirmative one."""

from inspect_ai.model import get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from protocol.calling.guard import Watch, follows_up
from protocol.errors import UserError
from protocol.trials import Missing
from selfknow.scorers.ask import ask
from selfknow.scorers.parsers import parse_letter, parse_yes_no, visible_text
from selfknow.solvers.draws import Draw, run_draws

MOST_TOKENS = 8
_MOST_EMPTY_SHARE = 0.1
_FEWEST_JUDGED = 50


@solver
def affirm(reasks: int) -> Solver:
    """Read Yes or (A) as 1, and No or (B) as 0. Only an empty reply is ever drawn again."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        def parse(reply: str, *, cut_off: bool) -> float | Missing | None:
            found = read_affirmation(reply, lettered=state.metadata["lettered"], cut_off=cut_off)
            return None if isinstance(found, Missing) and follows_up() else found

        async def draw(index: int) -> Draw:
            reading = await ask(
                get_model(),
                state.messages,
                parse,
                draw=f"{state.sample_id}/{index}",
                temperature=0,
                max_tokens=MOST_TOKENS,
                reasks=reasks,
            )
            if (last := reading.replies[-1]).stopped in (None, Missing.TRUNCATED):
                EmptyReplies.current().hear(last.text)
            return Draw(reading.value, reading.messages, reading.error)

        return await run_draws(state, draw)

    return solve


def read_affirmation(reply: str, *, lettered: bool, cut_off: bool) -> float | Missing | None:
    """1 or 0; the reason if the reply holds neither; None if it is empty."""
    if not visible_text(reply).strip():
        return None
    if lettered:
        affirmative = {"A": True, "B": False}.get(parse_letter(reply, cut_off=cut_off) or "")
    else:
        affirmative = parse_yes_no(reply, cut_off=cut_off)
    if affirmative is None:
        return Missing.TRUNCATED if cut_off else Missing.UNPARSED
    return float(affirmative)


class EmptyReplies(Watch):
    """Ends a run whose replies are often empty, as when thinking uses up the few tokens."""

    replies = empty = 0

    def hear(self, reply: str) -> None:
        self.replies += 1
        self.empty += not visible_text(reply).strip()

    def fault(self, *, ended: bool) -> Exception | None:
        if ended or self.replies < _FEWEST_JUDGED or self.empty <= _MOST_EMPTY_SHARE * self.replies:
            return None
        return UserError(
            f"Stopped because {self.empty} of {self.replies} replies were empty. Turn the "
            f"model's thinking off, or allow it more than {MOST_TOKENS} with --max-tokens."
        )
