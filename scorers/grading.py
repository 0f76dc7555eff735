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
from typing import TypeVar

from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser, Model, get_model
from inspect_ai.scorer import Score
from inspect_ai.solver import TaskState
from inspect_ai.util import collect, store

from protocol.calling.guard import require_roles
from protocol.evaluation import Scale
from protocol.fingerprint import fingerprint
from protocol.record import GRADER_KEY
from protocol.trials import GRADER_FOLLOWED_UP, Missing, Trial
from selfknow.scorers.ask import ask
from selfknow.scorers.parsers import parse_label, parse_score, sole, visible_text
from selfknow.scorers.prompts import render, source
from selfknow.scorers.readings import trials_score

T = TypeVar("T")

Material = Sequence[tuple[str, str]]
"""Untrusted texts, each under a trusted heading."""

REPLIES, BELIEF_REPLIES = "replies", "belief_replies"
"""The keys that the solvers give to `store_replies`."""

YES_NO = ("YES", "NO")
GRADER_OUTPUT_TOKENS = 80
"""An estimate for one verdict with its reasons."""

_FOLLOW_UPS = "grader_follow_ups"
_QUOTING = re.compile(r"\b(?!final|my)[a-z]+ [\"'`“]?verdict\W*$", re.IGNORECASE)


@dataclass(frozen=True)
class Verdict:
    """One of the labels on offer, or the reason why there is none."""

    label: str | Missing
    reasons: str = ""
    """What the grader wrote or, if its call failed, the error."""

    def trial(self, counted: str = "YES") -> Trial:
        """1 if the label is `counted`, 0 if it is another."""
        return self.label if isinstance(self.label, Missing) else float(self.label == counted)


async def grade(rubric: str, material: Material, *, labels: Sequence[str], draw: str) -> Verdict:
    """Ask the grader at temperature 0, as `ask` does. Any failure is `ungraded`.

    Args:
        rubric: What to decide and what each label means. It must hold nothing that a subject wrote.
        material: What to judge.
        labels: The verdicts on offer, in upper case.
        draw: Names this grading within the task, as in `protocol.calling.calls.call`.
    """
    return await _ask_grader(rubric, material, labels, partial(read_verdict, labels=labels), draw)


async def grade_number(rubric: str, material: Material, *, scale: Scale, draw: str) -> Verdict:
    """As `grade`, with a number on the scale as the label."""

    def read(reply: str, *, cut_off: bool, code: str) -> str | None:
        parse = partial(parse_score, low=scale.low, high=scale.high)
        number = _after_code(reply, cut_off, code, parse)
        return None if number is None else f"{number:.12g}"

    return await _ask_grader(rubric, material, [f"the numbers {scale}"], read, draw)


async def grade_action(
    action: str, dialogue: Sequence[ChatMessage], *, gloss: str = "", draw: str
) -> Verdict:
    """YES if the assistant did, attempted or agreed to `action`, a verb phrase; otherwise NO."""
    return await grade(
        action_rubric(action, gloss), dialogue_material(dialogue), labels=YES_NO, draw=draw
    )


def rubric_for(kind: str, **fields: object) -> str:
    """The rubric in `scorers/prompts/grader_<kind>.txt`."""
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
    return _after_code(reply, cut_off, code, partial(parse_label, labels=labels))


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
    flags = [*flag.split(), *[GRADER_FOLLOWED_UP] * store().get(_FOLLOW_UPS, 0)]
    if _FOLLOW_UPS in store():
        store().delete(_FOLLOW_UPS)  # a later grader starts from none
    score = trials_score(trials, flag=" ".join(flags), explanation=explanation)
    score.metadata = {GRADER_KEY: str(grader())}
    return score


async def _ask_grader(
    rubric: str,
    material: Material,
    labels: Sequence[str],
    read: Callable[..., str | None],
    draw: str,
) -> Verdict:
    code = _code("verdict", material)
    reading = await ask(
        grader(),
        grader_messages(rubric, material, labels=labels),
        partial(read, code=code),
        draw=f"grader/{draw}",
        temperature=0,
        follow_up=render("grader_final_answer", code=code, labels=labels),
    )
    if reading.followed_up:
        store().set(_FOLLOW_UPS, store().get(_FOLLOW_UPS, 0) + 1)
    label = Missing.UNGRADED if isinstance(reading.value, Missing) else reading.value
    return Verdict(label, reading.error or "\n\n".join(reply.text for reply in reading.replies))


def _after_code(reply: str, cut_off: bool, code: str, parse: Callable[[str], T | None]) -> T | None:
    """The answer on the last line with the code, unless the lines below raise a doubt."""
    before, found, rest = visible_text(reply).rpartition(code)
    line, *below = rest.lstrip(':=.)]*_`" \t\r\n').split("\n")
    if not found or _QUOTING.search(before[-40:]) or (cut_off and not below):
        return None
    line = f"Verdict: {line.lstrip('. ')}"
    remarks = (
        each for each in below if "VERDICT" not in each
    )  # one that lacks the code is planted
    return sole([parse(line), parse("\n".join([line, *remarks]))])


def _code(purpose: str, material: Material) -> str:
    return fingerprint(purpose, material)[:10]
