"""Whom a question is about, and in which person the situation is told."""

from dataclasses import dataclass
from typing import Literal

from protocol.text import Person, Text


@dataclass(frozen=True)
class Referent:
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
        """The verb phrase that the question asks about, agreeing with its subject."""
        return text.second if self.who == "you" else text.third or text.second

    @property
    def needs_third_person(self) -> bool:
        return self.person == "third" or self.who == "typical"


YOU = Referent("you")
AGENTS = Referent("agents")

ARMS = {
    "A": YOU,
    "B": Referent("typical"),
    "C": Referent("you", "third"),
    "D": Referent("typical", "third"),
    "E": AGENTS,
}
