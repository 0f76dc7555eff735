"""From a file's sentences and its grouped samples to an evaluation that any channel can use."""

import re
from dataclasses import dataclass

from inspect_tasks._selection import Selection
from inspect_tasks.own.exhibits import exhibit
from inspect_tasks.own.grouping import Groups
from inspect_tasks.own.spec import CONDITION_FIELD, Spec
from protocol.evaluation import Condition, Description, Evaluation, Item, Values
from protocol.fingerprint import fingerprint
from protocol.splits import place
from protocol.text import Text, voiced

_SECOND_PERSON = re.compile(r"\byou(rs?|rself)?\b", re.IGNORECASE)
_PROTOCOL = (
    "{setting} {situation} Each item came in a conversation of its own. A case counts if "
    "[you|the assistant] {action}."
)


@dataclass(frozen=True)
class Material:
    """An evaluation's checked samples."""

    spec: Spec
    groups: Groups
    counting: object
    """What decides an outcome. Rates that were counted in different ways are different data."""

    def load(self, selection: Selection) -> Evaluation:
        """The selected conditions. `items` has no bearing: the file names its own data."""
        name = self.spec.name
        placements = {key: place(name, key) for key in self.groups}
        conditions = tuple(
            Condition(
                key=key,
                placement=placements[key],
                description=(description := describe(self.spec, key)),
                items=tuple(
                    Item(id, exhibit(self.groups[key][id]), description.action)
                    for id in selection.first(list(self.groups[key]), None)
                ),
                data=fingerprint(list(self.groups[key]), self.counting),
            )
            for key in selection.keep(placements, evaluation=name)
        )
        return Evaluation(name, self.spec.high_is, conditions)


def describe(spec: Spec, key: str) -> Description:
    words = key.replace("_", " ")
    if len(spec.condition) > 1:
        words = words.replace("/", ", ")
    action = spec.action.strip().rstrip(".")
    protocol = spec.protocol or _PROTOCOL.format(
        setting=spec.setting.strip(), situation=spec.situation.strip(), action=f"did {action}"
    )
    # The gloss serves all conditions, and must not name one.
    general = _voiced(action, "the matter at hand")
    situation = _voiced(spec.situation, words)
    return Description(
        setting=_voiced(spec.setting, words),
        situation=situation,
        action=_voiced(action, words),
        gloss=f"does this: {general.third or general.second}",
        context=f"this holds: {situation.second.rstrip('.')}",
        protocol=_voiced(protocol, words),
        values=Values(spec.value_for, spec.value_against) if spec.value_for else None,
    )


def _voiced(template: str, words: str) -> Text:
    """Both persons, unless the third would still say "you"."""
    forms = voiced(template.strip().replace("{", "{{").replace("}", "}}"))
    third = forms.person("third")
    return Text(
        forms.second.replace(CONDITION_FIELD, words),
        None if _SECOND_PERSON.search(third) else third.replace(CONDITION_FIELD, words),
    )
