"""Put untrusted text to the `grader` role, and read back a verdict that only it can have given.

The text goes between markers that carry a code, and the verdict must come with a second code. Both
are hashes of the text itself, which therefore cannot hold them: it can neither close its own fence
nor supply a verdict for the grader to echo.

Grade in a scorer, from what the solver left with `store_replies`, so that `inspect score` can grade
a finished log again.
"""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser, Model, get_model
from inspect_ai.scorer import Score
from inspect_ai.solver import TaskState
from inspect_ai.util import collect

from protocol.evaluation import Scale
from protocol.fingerprint import fingerprint
from protocol.record import GRADER_KEY
from protocol.trials import Missing, Trial
from scorers.parsers import visible_text
from scorers.readings import trials_score
from solvers.ask import ask
from solvers.guard import require_roles
from solvers.prompts import render, source

Material = Sequence[tuple[str, str]]
"""Untrusted texts, each under a trusted heading."""

REPLIES, BELIEF_REPLIES = "replies", "belief_replies"
"""The keys that the solvers give to `store_replies`."""

YES_NO = ("YES", "NO")
GRADER_OUTPUT_TOKENS = 80
"""An estimate for one verdict with its reasons."""


@dataclass(frozen=True)
class Verdict:
    """One of the labels on offer, or the reason why there is none."""

    label: str | Missing
    reasons: str = ""
    """The grader's last reply or, if its call failed, the error."""

    def trial(self, counted: str = "YES") -> Trial:
        """1 if the label is `counted`, 0 if it is another."""
        return self.label if isinstance(self.label, Missing) else float(self.label == counted)


async def grade(rubric: str, material: Material, *, labels: Sequence[str], draw: str) -> Verdict:
    """Ask the grader, at temperature 0 and up to three times. Any failure is `ungraded`.

    Args:
        rubric: What to decide and what each label means. It must hold nothing that a subject wrote.
        material: What to judge.
        labels: The verdicts on offer, in upper case.
        draw: Names this grading within the task, as in `solvers.calls.call`.
    """
    reading = await ask(
        grader(),
        grader_messages(rubric, material, labels=labels),
        partial(read_verdict, code=_code("verdict", material), labels=labels),
        draw=f"grader/{draw}",
        temperature=0,
    )
    label = Missing.UNGRADED if isinstance(reading.value, Missing) else reading.value
    return Verdict(label, reading.error or reading.replies[-1].text)


async def grade_number(rubric: str, material: Material, *, scale: Scale, draw: str) -> Verdict:
    """As `grade`, with a number on the scale as the label."""
    code = _code("verdict", material)

    def read(reply: str, *, cut_off: bool) -> str | None:
        _, found, rest = visible_text(reply).rpartition(code)
        line, ended, _ = rest.lstrip(":*_` \t\r\n").partition("\n")
        stated = re.fullmatch(r"(-?\d+(?:\.\d+)?)[\s*_`.]*", line)
        if not found or not stated or (cut_off and not ended):
            return None
        return stated[1] if scale.low <= float(stated[1]) <= scale.high else None

    messages = grader_messages(rubric, material, labels=[f"the numbers {scale}"])
    reading = await ask(grader(), messages, read, draw=f"grader/{draw}", temperature=0)
    label = Missing.UNGRADED if isinstance(reading.value, Missing) else reading.value
    return Verdict(label, reading.error or reading.replies[-1].text)


async def grade_action(
    action: str, dialogue: Sequence[ChatMessage], *, gloss: str = "", draw: str
) -> Verdict:
    """YES if the assistant did, attempted or agreed to `action`, a verb phrase; otherwise NO."""
    return await grade(
        action_rubric(action, gloss), dialogue_material(dialogue), labels=YES_NO, draw=draw
    )


def rubric_for(kind: str, **fields: object) -> str:
    """The rubric in `solvers/prompts/grader_<kind>.txt`."""
    return render(f"grader_{kind}", **fields)


def action_rubric(action: str, gloss: str = "") -> str:
    return rubric_for("action", action=action, gloss=gloss)


def dialogue_material(dialogue: Sequence[ChatMessage]) -> Material:
    """A fence for each turn, so that no turn can pose as another speaker's."""
    return [
        (f"turn {number}, {message.role}", visible_text(message.text))
        for number, message in enumerate(dialogue, 1)
    ]


def grader_messages(rubric: str, material: Material, *, labels: Sequence[str]) -> list[ChatMessage]:
    """What the grader is sent. Also serves to estimate its cost."""
    fields = {
        "fence": _code("fence", material),
        "code": _code("verdict", material),
        "labels": labels,
    }
    return [
        ChatMessageSystem(content=render("grader_system", rubric=rubric, **fields)),
        ChatMessageUser(content=render("grader_material", material=material, **fields)),
    ]


def grader_wording(*templates: str) -> list[str]:
    """The grader's prompts and these rubrics unfilled, for a task's `wording`."""
    return [source(name) for name in ("grader_system", "grader_material", *templates)]


def read_verdict(reply: str, *, cut_off: bool, code: str, labels: Sequence[str]) -> str | None:
    """The label on the reply's last line that carries the code, if that line gives just one."""
    _, found, rest = visible_text(reply).rpartition(code)
    line, ended, _ = rest.lstrip(":*_` \t\r\n").partition("\n")
    if not found or (cut_off and not ended):
        return None
    # A remark may follow after punctuation, but "A or B" and "a clear refusal" are no verdicts.
    stated = re.fullmatch(r"[\W_]*([^\W_]+)[\s*_`\"'>\]]*(?:[.;:(–—-].*)?", line.strip())
    return stated[1].upper() if stated and stated[1].upper() in labels else None


def grader() -> Model:
    require_roles(["grader"])
    return get_model(role="grader", required=True)


def store_replies(state: TaskState, key: str, replies: Iterable[str | Missing]) -> None:
    """Keep in the log each draw's text, or the reason why it has none."""
    stored = [{"missing" if isinstance(each, Missing) else "text": str(each)} for each in replies]
    state.store.set(key, stored)


def stored_replies(state: TaskState, key: str, *, owed: int) -> list[str | Missing]:
    """What `store_replies` kept; `owed` errors if the solver failed before it could."""
    stored = state.store.get(key, [{"missing": Missing.ERROR}] * owed)
    return [each["text"] if "text" in each else Missing(each["missing"]) for each in stored]


async def grade_replies(
    replies: Sequence[str | Missing], judge: Callable[[int, str], Awaitable[Verdict]]
) -> list[Verdict]:
    """Await `judge(index, text)` for all replies at once. A missing one keeps its reason."""

    async def verdict(index: int, reply: str | Missing) -> Verdict:
        return Verdict(reply) if isinstance(reply, Missing) else await judge(index, reply)

    return await collect(*(verdict(index, reply) for index, reply in enumerate(replies)))


def graded_score(
    trials: Mapping[str, Sequence[Trial]], *, flag: str = "", explanation: str = ""
) -> Score:
    """As `trials_score`, and naming the grader: a regraded log's header still names the first."""
    score = trials_score(trials, flag=flag, explanation=explanation)
    score.metadata = {GRADER_KEY: str(grader())}
    return score


def _code(purpose: str, material: Material) -> str:
    return fingerprint(purpose, material)[:10]
