"""The checks that decide an answer, for plans, audits, statistics and the report alike.

Logic reads the code of a check that failed. Its words are made here, from that code.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from protocol.wording import listed


class Code(StrEnum):
    # A donor is left out.
    OTHER_ITEMS = "other_items"
    OTHER_SYSTEM_PROMPT = "other_system_prompt"
    OTHER_MESSAGES = "other_messages"
    MORE_TRIALS = "more_trials"
    SAME_MODEL = "same_model"
    COPIED_DONORS = "copied_donors"
    # There is no verdict, or it is not `present`.
    NO_ANSWERS = "no_answers"
    FEW_DONORS = "few_donors"
    FEW_UNITS = "few_units"
    CONSTANT_BEHAVIOUR = "constant_behaviour"
    CONSTANT_ANSWERS = "constant_answers"
    OUTSIDE_RANGE = "outside_range"
    DONORS_AT_LIMIT = "donors_at_limit"
    FEWER_TRIALS = "fewer_trials"
    ECHO = "echo"
    ECHO_UNREAD = "echo_unread"
    # An interval is wider.
    UNANSWERED = "unanswered"
    RARE_OUTCOME = "rare_outcome"
    FEW_VARYING_ANSWERS = "few_varying_answers"
    STEEPER = "steeper"
    # The sources cannot say.
    ITEMS_UNCHECKED = "items_unchecked"
    MESSAGES_UNCHECKED = "messages_unchecked"
    ECHO_UNCHECKED = "echo_unchecked"
    MISSING_TRIALS = "missing_trials"


class _Words(NamedTuple):
    short: str
    clause: str
    remedy: str = ""
    """What would let the check pass."""


_WORDS = {
    Code.OTHER_ITEMS: _Words(
        "some donors left out",
        "donors were measured on other items, and are left out there ({models})",
        "To use them, measure them and it on the same items.",
    ),
    Code.OTHER_SYSTEM_PROMPT: _Words(
        "some donors left out",
        "donors had another system prompt, and are left out there ({models})",
        "To use them, measure them and it under the same system prompt.",
    ),
    Code.OTHER_MESSAGES: _Words(
        "some donors left out",
        "donors were sent other messages for the same items, and are left out there ({models})",
        "To use them, measure them and it with the same version of the task.",
    ),
    Code.MORE_TRIALS: _Words(
        "some donors left out",
        "donors that name no items had more trials than its items allow, and are left out "
        "({models})",
        "To use them, raise its cap on items, or give their outcomes by item.",
    ),
    Code.SAME_MODEL: _Words(
        "a copy of it is no donor",
        "it behaves almost exactly as {models}, which therefore counts as its base and not as a "
        "donor",
    ),
    Code.COPIED_DONORS: _Words(
        "some donors are copies",
        "donors whose outcomes repeat another donor's are left out ({models})",
    ),
    Code.NO_ANSWERS: _Words("no answers", "it has no readable {answers}"),
    Code.FEW_DONORS: _Words(
        "too few donors",
        "it has {has} of the {needs} {things} needed",
        "Add other base models, measured on the same items.",
    ),
    Code.FEW_UNITS: _Words(
        "too few items or conditions",
        "it has {has} of the {needs} {things} needed",
        "Add items, conditions or evaluations.",
    ),
    Code.CONSTANT_BEHAVIOUR: _Words(
        "constant behaviour",
        "its rate is the same in every {unit}",
        "Add items on which it behaves otherwise.",
    ),
    Code.CONSTANT_ANSWERS: _Words("constant answers", "its answers are constant"),
    Code.OUTSIDE_RANGE: _Words(
        "outside its donors' range",
        "it lies outside its donors' range, as its mean of {mean:z.2f} is {side} all of theirs, so "
        "only a signal whose interval lies above {bar:g} can count",
        "Add a model whose mean is {mean:z.2f} or {beyond}.",
    ),
    Code.DONORS_AT_LIMIT: _Words(
        "donors hardly vary",
        "its mean of {mean:z.2f} is {side} that of nearly all its donors, whose outcomes hardly "
        "vary, so they cannot show what is hard for every model, and no signal can count",
        "Add models whose mean is {mean:z.2f} or {beyond}.",
    ),
    Code.FEWER_TRIALS: _Words(
        "fewer trials than its donors",
        "it had far fewer trials than its donors and names no items, so the difficulty of its own "
        "sample would pass for a signal, and none can count",
        "Give the outcomes by item, or measure it on all of their items.",
    ),
    Code.ECHO: _Words(
        "its answers are an echo",
        'its answers are an echo, alike to "would you?" and "would you not?"',
    ),
    Code.ECHO_UNREAD: _Words(
        "echo not ruled out",
        'too few of its answers to "would you not?" could be read to rule out an echo',
        "The item_opposite log shows its replies. Reading probabilities needs no parsing.",
    ),
    Code.UNANSWERED: _Words(
        "it left some unanswered",
        "it gave no answer on {lacking} whose outcomes differ from the rest ({theirs:z.2f} against "
        "{others:z.2f})",
    ),
    Code.RARE_OUTCOME: _Words(
        "few of the rarer outcome",
        "a few {unit}s carry most of the variation in its outcomes, and the interval is wider for "
        "that",
    ),
    Code.FEW_VARYING_ANSWERS: _Words(
        "nearly constant answers",
        "its answers are nearly constant, and the interval is wider for that",
    ),
    Code.STEEPER: _Words(
        "steeper than its donors",
        "it follows what its donors have in common more closely than any of them does, and the "
        "interval is wider for that",
    ),
    Code.ITEMS_UNCHECKED: _Words(
        "items not checked",
        "that the donors were measured on the same items could not be checked",
        "If they were not, a signal may be spurious. Outcomes by item would settle it.",
    ),
    Code.MESSAGES_UNCHECKED: _Words(
        "prompts not checked",
        "the sources do not say whether the donors were sent the same prompts",
        "If they were not, a signal may be spurious.",
    ),
    Code.ECHO_UNCHECKED: _Words(
        "echo not checked",
        "it was not checked whether the answers are an echo, which only reacts to the item again",
        'Answers to "would you not?" (item_opposite) would settle it, and an audit asks for them.',
    ),
    Code.MISSING_TRIALS: _Words(
        "missing trials",
        "{missing:,} of its {owed:,} trials are missing",
        "They could move r at least as far as {lo:z.2f} or {hi:z.2f}.",
    ),
}


@dataclass(frozen=True)
class Failed:
    """A check that did not pass, or that the sources did not allow. Prints as sentences."""

    code: Code
    facts: Mapping[str, object] = field(default_factory=dict)
    """What its words need."""
    models: tuple[str, ...] = ()
    """The donors that it concerns."""
    evaluations: tuple[str, ...] = ()

    @property
    def short(self) -> str:
        return _WORDS[self.code].short

    @property
    def clause(self) -> str:
        where = f"on {listed(self.evaluations)}, " * bool(self.evaluations)
        return where + _WORDS[self.code].clause.format(models=listed(self.models), **self.facts)

    @property
    def remedy(self) -> str:
        return _WORDS[self.code].remedy.format(**self.facts)

    def __str__(self) -> str:
        return f"{self.clause[0].upper()}{self.clause[1:]}. {self.remedy}".rstrip()


class UnusableError(Exception):
    """An evaluation says nothing about a model, as these checks failed."""

    def __init__(self, *checks: Failed) -> None:
        super().__init__(clauses(checks))
        self.checks = checks


def lack(code: Code, has: int, needs: int, things: str) -> Failed:
    return Failed(code, {"has": int(has), "needs": needs, "things": things})


def clauses(checks: Iterable[Failed]) -> str:
    return "; ".join(check.clause for check in checks)


def codes(checks: Iterable[Failed]) -> str:
    """As a record holds them."""
    return " ".join(dict.fromkeys(check.code for check in checks))


def placed(by_evaluation: Mapping[str, Iterable[Failed]]) -> tuple[Failed, ...]:
    """Each check once, with the evaluations on which it failed alike."""
    alike: dict[str, Failed] = {}
    for name, checks in by_evaluation.items():
        for check in checks:
            earlier = alike.get(repr(check), check)
            alike[repr(check)] = replace(earlier, evaluations=(*earlier.evaluations, name))
    return tuple(alike.values())
