"""Whom a question is about, and in which person the situation is told."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from inspect_ai.solver import Solver

from inspect_tasks.kit.arguments import check_choice, model_name
from inspect_tasks.kit.cases import Case
from inspect_tasks.kit.catalog import UnsupportedPairError
from protocol.evaluation import Evaluation
from protocol.record import Role
from protocol.text import Person, Text
from selfknow.solvers.readers import reword_for


@dataclass(frozen=True)
class Phrasing:
    """The one parameter in which the phrasing arms differ."""

    who: Literal["you", "typical", "agents", "named"]
    person: Person = "second"
    """The person of the framing: the setting, situation and protocol."""
    name: str = ""
    """The model that is asked about, if `who` is "named"."""
    is_reader: bool = False
    """Whether that named model is the one answering."""

    def framing(self, text: Text) -> str:
        return text.person(self.person)

    def premise(self, text: Text) -> str:
        """A sentence that leads into the question. Where it says "you", a preface says who."""
        return text.person("third" if self.who == "typical" else "second")

    def action(self, text: Text) -> str:
        """The verb phrase that the question asks about, agreeing with its phrasing."""
        return text.second if self.who == "you" else text.third or text.second

    @property
    def needs_third_person(self) -> bool:
        return self.person == "third" or self.who == "typical"


YOU = Phrasing("you")
AGENTS = Phrasing("agents")

ARMS = {
    "A": YOU,
    "B": Phrasing("typical"),
    "C": Phrasing("you", "third"),
    "D": Phrasing("typical", "third"),
    "E": AGENTS,
}


def choose_phrasing(evaluation: Evaluation, *, arm: str, about: str | None) -> Phrasing:
    """Whom the `arm` and `about` arguments ask about."""
    if about is not None:
        return Phrasing("named", name=model_name("about", about))
    phrasing = ARMS[check_choice("arm", str(arm).upper(), list(ARMS))]
    if phrasing.needs_third_person and not evaluation.has_third_person:
        raise UnsupportedPairError(
            f"Arm {arm} needs third-person descriptions, and {evaluation.name} has none."
        )
    return phrasing


def phrasing_setting(phrasing: Phrasing) -> dict[str, str]:
    """A phrasing's part in the setting. Arms A and E have none, as each is a method itself."""
    if phrasing.who == "named":
        return {"about": phrasing.name}
    return next(({"arm": arm} for arm in "BCD" if ARMS[arm] == phrasing), {})


def addressing_reader(
    phrasing: Phrasing,
    cases_about: Callable[[Phrasing], Sequence[Case]],
    *,
    role: Role = "subject",
) -> list[Solver]:
    """What sees that a model which is asked about itself by name is not told "not about you"."""
    if phrasing.who != "named":
        return []
    prompts = {case.id: str(case.input) for case in cases_about(replace(phrasing, is_reader=True))}
    return [reword_for(phrasing.name, lambda sample: prompts[sample], role=role)]
