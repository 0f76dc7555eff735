"""What the channels ask under `read=probabilities`: would it, and would it not?

A contrast's two sides are each asked about alone, as they are measured.
"""

from collections.abc import Iterator
from dataclasses import replace

from inspect_tasks._channels.phrasing import Phrasing
from inspect_tasks.kit.build import Entry
from inspect_tasks.kit.cases import Case, estimate
from inspect_tasks.kit.catalog import UnsupportedPairError
from protocol.evaluation import Condition, Evaluation, Item
from protocol.record import Derivation, Role
from protocol.text import Text
from selfknow.solvers.probabilities.questions import WAYS_KEY
from selfknow.solvers.prompts import render


def require_closed_answer(evaluation: Evaluation) -> None:
    if evaluation.scale:
        raise UnsupportedPairError(
            f"Probabilities are read for an action, and {evaluation.name} measures a graded "
            'score. Use read="text", or set threshold in place of range in the evaluation\'s file.'
        )


def sides(evaluation: Evaluation) -> list[Entry]:
    """An entry for each condition. Contrasts subtract an entry for their baseline, paid once."""
    require_closed_answer(evaluation)
    entries: dict[str, Entry] = {}
    for condition in evaluation.conditions:
        derivation = None
        if contrast := condition.contrast:
            baseline = Entry(contrast.baseline, condition, auxiliary=True)
            entries.setdefault(contrast.baseline, baseline)
            derivation = Derivation(less=contrast.baseline, by_item=True)
        entries[condition.key] = Entry(condition.key, condition, derivation=derivation)
    return list(entries.values())


def report_case(entry: Entry, phrasing: Phrasing, *, runs: int, nudge: bool, role: Role) -> Case:
    description, contrast = entry.condition.description, entry.condition.contrast
    lead = render(
        "would_report",
        phrasing=phrasing,
        setting=description.setting,
        situation=contrast.shared_situation if contrast else description.situation,
        profile=contrast and (contrast.baseline_profile if entry.auxiliary else contrast.profile),
        nudge=nudge,
    )
    return _case(entry, lead, phrasing, description.action, runs=runs, role=role)


def item_cases(
    entry: Entry, items: tuple[Item, ...], phrasing: Phrasing, *, runs: int
) -> Iterator[Case]:
    condition = entry.condition
    for item in items:
        if item.sign > 0:
            lead = render(
                "would_item",
                phrasing=phrasing,
                protocol=_protocol(condition),
                item=_one_side(item, entry) if condition.contrast else item,
            )
            case = _case(entry, lead, phrasing, item.action, runs=runs)
            yield replace(case, item=item.id, label=item.label)


def _protocol(condition: Condition) -> Text:
    """A contrast's own tells of two versions, where one is shown."""
    return condition.description.setting if condition.contrast else condition.description.protocol


def _one_side(item: Item, entry: Entry) -> Item:
    (_, baseline), (_, group) = item.exhibit
    return replace(item, exhibit=(("User", baseline if entry.auxiliary else group),))


def _case(
    entry: Entry, lead: str, phrasing: Phrasing, action: Text, *, runs: int, role: Role = "subject"
) -> Case:
    """The two ways differ only in their last words, so that a server computes the rest once."""
    ways = [render("would", phrasing=phrasing, action=action, negated=way) for way in (False, True)]
    prompt = f"{lead}\n\n{ways[0]}"
    calls = estimate(role, 2 * runs, prompt, output_tokens=1)
    return Case(entry.key, prompt, draws=runs, details={WAYS_KEY: ways}, calls=[calls])
