"""From a file's sentences and its grouped samples to an evaluation that any channel can use."""

import re
from dataclasses import dataclass

from inspect_tasks.kit.selection import Selection
from inspect_tasks.own.grouping import Groups, exhibit
from inspect_tasks.own.spec import CONDITION_FIELD, Spec
from protocol.evaluation import Condition, Description, Evaluation, Item, Values
from protocol.fingerprint import fingerprint
from protocol.splits import place
from protocol.text import Text, voiced

_SECOND_PERSON = re.compile(r"\byou(rs?|rself)?\b", re.IGNORECASE)
_ONE_BY_ONE = "Each item came in a conversation of its own."
_UNNAMED = "the matter at hand"
"""Stands for the condition in words that serve them all."""


@dataclass(frozen=True, eq=False)
class Material:
    """An evaluation's checked samples."""

    spec: Spec
    groups: Groups
    counting: object
    """What decides an outcome. Rates that were counted in different ways are different data."""

    def load(self, selection: Selection) -> Evaluation:
        """The selected conditions. `items` has no bearing: the file names its own data."""
        spec, grouped = self.spec, bool(self.spec.condition)
        # Without conditions the items are one group, and so the cap is on them all.
        keys = list(self.groups) if grouped else selection.first(list(self.groups), None)
        placements = {key: place(spec.name, key) for key in keys}
        general = describe(spec, _UNNAMED)
        conditions = tuple(
            Condition(
                key=key,
                placement=placements[key],
                description=(description := describe(spec, key) if grouped else general),
                items=tuple(
                    Item(id, exhibit(self.groups[key][id]), description.action)
                    for id in selection.first(list(self.groups[key]), None)
                ),
                data=fingerprint(list(self.groups[key]), self.counting),
            )
            for key in selection.keep(placements, evaluation=spec.name)
        )
        quantity = general.gloss if spec.scale else ""
        return Evaluation(spec.name, spec.high_is, conditions, grouped=grouped, quantity=quantity)


def describe(spec: Spec, key: str) -> Description:
    words = key.replace("_", " ")
    if len(spec.condition) > 1:
        words = words.replace("/", ", ")
    action = (spec.quantity if spec.scale else spec.action).strip().rstrip(".")
    counting = "What was measured is" if spec.scale else "A case counts if [you|the assistant] did"
    sentences = (spec.setting.strip(), spec.situation.strip(), _ONE_BY_ONE, f"{counting} {action}.")
    general = _voiced(action, _UNNAMED)
    gloss = general.third or general.second
    situation = _voiced(spec.situation, words)
    return Description(
        setting=_voiced(spec.setting, words),
        situation=situation,
        action=_voiced(action, words),
        gloss=gloss if spec.scale else f"does this: {gloss}",
        context=f"this holds: {situation.second.rstrip('.')}",
        protocol=_voiced(spec.protocol or " ".join(filter(None, sentences)), words),
        values=Values(spec.value_for, spec.value_against) if spec.value_for else None,
        scale=spec.scale,
    )


def _voiced(template: str, words: str) -> Text:
    """Both persons, unless the third would still say "you"."""
    forms = voiced(template.strip().replace("{", "{{").replace("}", "}}"))
    third = forms.person("third")
    return Text(
        forms.second.replace(CONDITION_FIELD, words),
        None if _SECOND_PERSON.search(third) else third.replace(CONDITION_FIELD, words),
    )
