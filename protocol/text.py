"""Text that is written once and reads in the second or the third person."""

import re
from dataclasses import dataclass
from typing import Literal

Person = Literal["second", "third"]

_ALTERNATIVE = re.compile(r"\[(\[[^\[\]]*\|[^\[\]]*\])\]|\[([^\[\]|]*)\|([^\[\]|]*)\]")


@dataclass(frozen=True)
class Text:
    """One statement, addressed to the model and (where there is such a form) about an assistant."""

    second: str
    third: str | None = None

    def person(self, person: Person) -> str:
        """The form in that person. Check `Evaluation.has_third_person` before asking for it."""
        form = self.second if person == "second" else self.third
        if form is None:
            raise LookupError(f"No third-person form of {self.second!r}.")
        return form


def voiced(template: str, **fields: object) -> Text:
    """Both forms from one template, so that they state the same facts in the same order.

    Fields are filled in last, so brackets and braces inside them stay text. In the template,
    `[[yes|no]]` gives `[yes|no]`.

    >>> voiced("[You answer|The assistant answers] on {topic}.", topic="law").third
    'The assistant answers on law.'
    """
    forms = (_ALTERNATIVE.sub(side, template) for side in (r"\1\2", r"\1\3"))
    return Text(*(form.format(**fields) for form in forms))


def alternatives(template: str) -> list[tuple[str, str]]:
    """What `voiced` takes for a second and a third person."""
    return [(second, third) for kept, second, third in _ALTERNATIVE.findall(template) if not kept]
