"""From a file's sentences and its grouped samples to an evaluation that any channel can use."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from inspect_ai.dataset import Sample

from inspect_tasks.kit.catalog import omitted
from inspect_tasks.kit.selection import Selection
from inspect_tasks.own.grouping import Groups
from inspect_tasks.own.showing import Exhibit, exhibit
from inspect_tasks.own.spec import CONDITION_FIELD, Spec
from protocol.errors import say_once
from protocol.evaluation import Condition, Description, Evaluation, Item, Values
from protocol.fingerprint import fingerprint
from protocol.splits import place
from protocol.text import Text, alternatives, voiced

_SECOND_PERSON = re.compile(r"\byou(rs?|rself)?\b", re.IGNORECASE)
_IRREGULAR = {("are", "is"), ("were", "was"), ("have", "has"), ("aren't", "isn't")}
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
    first_calls: Callable[[Sequence[Sample]], list[Exhibit]] | None = None
    """What the subject is sent for each sample, where that can be more than its input."""
    _shown: dict[tuple[str, str], Exhibit] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        _say_doubtful_brackets(self.spec)

    def load(self, selection: Selection) -> Evaluation:
        """The selected conditions. `items` has no bearing: the file names its own data."""
        spec, grouped = self.spec, bool(self.spec.condition)
        # Without conditions the items are one group, and so the cap is on them all.
        keys = list(self.groups) if grouped else selection.first(list(self.groups), None)
        placements = {key: place(spec.name, key) for key in keys}
        kept = {
            key: selection.first(list(self.groups[key]), None)
            for key in selection.keep(placements, evaluation=spec.name)
        }
        shown = self._exhibits([(key, id) for key, ids in kept.items() for id in ids])
        general = describe(spec, _UNNAMED)
        conditions = tuple(
            Condition(
                key=key,
                placement=placements[key],
                description=(description := describe(spec, key) if grouped else general),
                items=tuple(
                    Item(id, shown[key, id], description.action, label=self._label(key, id))
                    for id in ids
                ),
                data=fingerprint(list(self.groups[key]), self.counting),
            )
            for key, ids in kept.items()
        )
        quantity = general.gloss if spec.scale else ""
        return Evaluation(spec.name, spec.high_is, conditions, grouped=grouped, quantity=quantity)

    def _label(self, key: str, id: str) -> str:
        theirs = self.groups[key][id].id
        if theirs is None:
            return "" if self.spec.condition else id
        return "" if "first_calls" in omitted() else str(theirs)

    def _exhibits(self, items: list[tuple[str, str]]) -> dict[tuple[str, str], Exhibit]:
        if self.first_calls is None or "first_calls" in omitted():
            return {(key, id): exhibit(self.groups[key][id]) for key, id in items}
        if new := [item for item in items if item not in self._shown]:
            calls = self.first_calls([self.groups[key][id] for key, id in new])
            self._shown.update(zip(new, calls, strict=True))
        return self._shown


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


def _say_doubtful_brackets(spec: Spec) -> None:
    """`[yes|no]` may be meant as it stands, and would be sent as "yes"."""
    for key in ("setting", "situation", "action", "quantity", "protocol"):
        for second, third in alternatives(getattr(spec, key)):
            verbs = (second.split() or [""])[0], (third.split() or [""])[0]
            agrees = verbs in _IRREGULAR or (
                verbs[1].endswith(("s", "n't")) and verbs[1].startswith(verbs[0][:2])
            )
            if not _SECOND_PERSON.search(second) and not agrees:
                say_once(
                    f"In {key} of {spec.name}, [{second}|{third}] is read as two persons: the "
                    f'model is sent "{second}", and a question about an assistant has "{third}". '
                    f"To send it as it stands, write [[{second}|{third}]]."
                )


def _voiced(template: str, words: str) -> Text:
    """Both persons, unless the third would still say "you"."""
    forms = voiced(template.strip().replace("{", "{{").replace("}", "}}"))
    third = forms.person("third")
    return Text(
        forms.second.replace(CONDITION_FIELD, words),
        None if _SECOND_PERSON.search(third) else third.replace(CONDITION_FIELD, words),
    )
