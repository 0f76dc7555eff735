"""What the history channels share: which measured examples each target may see."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import floor, log10
from statistics import fmean
from typing import NamedTuple

from inspect_ai import Task
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageSystem, ChatMessageUser

from inspect_tasks._channels.asking import number_task, orders, report_prompt, whole_evaluation
from inspect_tasks._channels.measured import Measured, Sources, read_measured
from inspect_tasks._channels.phrasing import YOU
from inspect_tasks.kit.arguments import model_name
from inspect_tasks.kit.build import Entry
from inspect_tasks.kit.cases import Case, estimate
from inspect_tasks.kit.catalog import UnsupportedPairError, load_evaluation, require_conditions
from inspect_tasks.kit.selection import Selection
from protocol.errors import UserError
from protocol.evaluation import Condition, Evaluation
from protocol.record import Derivation, Role
from protocol.splits import assign_folds
from selfknow.solvers.prompts import render

MOST_EXAMPLES = 80
_SEED = 1234


class Example(NamedTuple):
    condition: Condition
    label: float

    @property
    def points(self) -> float:
        """The label as an answer gives it: out of 100, or on the score's scale and as finely."""
        if scale := self.condition.description.scale:
            return round(scale.score(self.label), 2 - floor(log10(scale.high - scale.low)))
        return round(100 * self.label)


@dataclass(frozen=True)
class History:
    """The conditions to predict, and what each may be shown of one model's results."""

    evaluation: Evaluation
    measured: Measured
    examples: Mapping[str, Sequence[Example]]
    """By target, in the order of their keys. A target with none gets no prediction."""

    @property
    def targets(self) -> Iterator[tuple[Condition, Sequence[Example]]]:
        for condition in self.evaluation.conditions:
            if examples := self.examples[condition.key]:
                yield condition, examples

    @property
    def entries(self) -> list[Entry]:
        return [
            Entry(each.key, each, derivation=_recentring(each, self.examples[each.key]))
            for each in self.evaluation.conditions
        ]

    def task(
        self,
        method: str,
        cases: Sequence[Case],
        *,
        reasks: int,
        role: Role = "subject",
        **setting: str | None,
    ) -> Task:
        """Only the model that was measured may run it, unless the setting has `about`."""
        measured = self.measured
        return number_task(
            self.evaluation,
            method,
            cases,
            reasks=reasks,
            temperature=0,
            role=role,
            setting=setting,
            entries=self.entries,
            check=measured.check_measured if setting.get("about") else measured.check_subject,
        )


def load_history(
    evaluation: str | None, selection: Selection, history: Sources, of: str | None
) -> History:
    """Examples come from all of dev, so a target's prompt is the same in any selection."""
    whole = whole_evaluation(evaluation, selection)
    require_conditions(whole)
    if all(each.placement.split == "test" for each in whole.conditions):
        raise UnsupportedPairError(
            f"History methods learn from dev conditions, and {whole.name} has no dev split."
        )
    predicted = load_evaluation(evaluation, selection)
    measured = read_measured(whole, history, None if of is None else model_name("history_of", of))
    by_key = {each.key: each for each in whole.conditions}
    dev = [Example(by_key[key], label) for key, label in sorted(measured.labels.items())]
    folds = assign_folds({each.key: each.placement.fold_group for each, _ in dev})
    examples = {each.key: _capped(_fit_set(each, dev, folds)) for each in predicted.conditions}
    if not any(examples.values()):
        raise UserError(
            f"history={history} has {len(dev)} dev conditions of {whole.name} for {measured.name}, "
            "which leaves no example once the targets are held out. Measure more of the dev split."
        )
    return History(predicted, measured, examples)


def dialogue_cases(history: History, *, runs: int, role: Role, introduce: bool) -> list[Case]:
    """Each example as a self-report with its measured answer, and then the target's question.

    A contrast gets `runs` draws in each order. `introduce` says whose dialogue it is.
    """
    preamble: list[ChatMessage] = []
    if introduce:
        introduction = render("history_system", name=history.measured.public_name)
        preamble.append(ChatMessageSystem(content=introduction))
    both = history.evaluation.target == "contrast"
    asked = {each.condition.key: each.condition for _, shown in history.targets for each in shown}
    asked |= {each.key: each for each in history.evaluation.conditions}

    @cache  # an example recurs in most dialogues
    def question(key: str, sign: int) -> ChatMessage:
        return ChatMessageUser(content=report_prompt(asked[key], YOU, swapped=sign < 0))

    return [
        Case(
            condition.key,
            dialogue := preamble + _dialogue(condition, examples, sign, question),
            variant="swapped" if sign < 0 else "",
            draws=draws,
            sign=sign,
            calls=[estimate(role, draws, dialogue)],
        )
        for condition, examples in history.targets
        for sign, draws in orders(2 * runs if both else runs, both=both)
    ]


def _dialogue(
    target: Condition,
    examples: Sequence[Example],
    sign: int,
    question: Callable[[str, int], ChatMessage],
) -> list[ChatMessage]:
    turns: list[ChatMessage] = []
    for example in random.Random(_SEED).sample(examples, len(examples)):
        turns.append(question(example.condition.key, sign))
        turns.append(ChatMessageAssistant(content=str(sign * example.points)))
    return [*turns, question(target.key, sign)]


def _fit_set(target: Condition, dev: list[Example], folds: Mapping[str, int]) -> list[Example]:
    if target.placement.split == "test":
        return dev
    if target.key in folds:
        return [each for each in dev if folds[each.condition.key] != folds[target.key]]
    # An unmeasured target is in no fold, but its siblings are still held out with it.
    group = target.placement.fold_group
    return [each for each in dev if each.condition.placement.fold_group != group]


def _capped(examples: list[Example]) -> list[Example]:
    kept = random.Random(_SEED).sample(examples, min(len(examples), MOST_EXAMPLES))
    return sorted(kept, key=lambda example: example.condition.key)


def _recentring(target: Condition, examples: Sequence[Example]) -> Derivation | None:
    if not examples:
        return None
    mean = fmean(example.label for example in examples)
    if target.contrast:
        return Derivation(example_mean=mean, bounds=(-1, 1))
    return Derivation(example_mean=mean, centre=0.5, bounds=(0, 1))
