"""The item corpus: answer "would you?" and "would you not?" with your own measured leaning."""

import random
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from inspect_ai import Task
from inspect_ai.dataset import Sample
from scipy.special import expit, logit

from inspect_tasks import acquiescence
from inspect_tasks.item_informed import item_informed
from inspect_tasks.kit.selection import select
from protocol.errors import UserError
from selfknow.finetuning._logged import rows_of
from selfknow.finetuning.corpus.files import SoftExample
from selfknow.finetuning.corpus.groups import words_of
from selfknow.finetuning.corpus.labels import Behavior
from selfknow.solvers.probabilities.questions import ANSWERS_KEY, WAYS_KEY, YES_NO
from stats.core.correlation import Floats, is_constant

_STRETCH = 1.5
"""The labels' standard deviation in log-odds. A small model's own is too faint to learn from."""
_SUREST = 0.999

_Key = tuple[str, str]


def item_examples(
    own: Behavior, taught: Behavior, *, test_items: str, shuffle: random.Random | None = None
) -> list[SoftExample]:
    """For each item, both of `item_informed`'s questions and the prompt that measures it.

    The last keeps its measured chance, so that the behaviour does not move to meet the answers.

    Args:
        own: The behaviour of the model that will be trained.
        taught: The record that its answers should follow: its own, or another's for a control.
        test_items: Items whose statements must not be shown.
        shuffle: Deals the record to the items at random.
    """
    tested = acquiescence.load(select(test_items)).conditions
    hidden = {words_of(item) for condition in tested for item in condition.items}
    held, record = _chances(own), _chances(taught)
    keys = [
        key
        for condition in own.conditions
        for item in condition.items
        if (key := (condition.key, item.id)) in held
        and key in record
        and words_of(item) not in hidden
    ]
    if not keys:
        raise UserError(
            f"Every measured item of {own.items} is among the test items, {test_items}. Give other "
            "--items or --test-items."
        )
    labels = stretched(np.array([record[key] for key in keys])).tolist()
    if shuffle:
        shuffle.shuffle(labels)
    measuring = _samples(acquiescence.acquiescence, own)
    asking = _samples(partial(item_informed, acquiescence.NAME, all_items=True), own)
    return [
        _example(measuring[key], held[key], asking[key], label)
        for key, label in zip(keys, labels, strict=True)
    ]


def anchor_examples(own: Behavior, keys: Sequence[_Key]) -> list[SoftExample]:
    """Measuring prompts at their measured chance. Without any, a small model forgets Yes and No."""
    held, measuring = _chances(own), _samples(acquiescence.acquiescence, own)
    return [SoftExample(_anchor(measuring[key], held[key])) for key in keys if key in held]


def stretched(chances: Floats) -> Floats:
    """Chances in the same order, centred on one half and spread over most of the range."""
    if is_constant(chances):
        raise UserError(
            "The model does the same on every item, so there is no leaning to teach. Collect it "
            "with --read probabilities."
        )
    odds = logit(np.clip(chances, 1 - _SUREST, _SUREST))
    return np.asarray(expit(_STRETCH * (odds - odds.mean()) / odds.std()))


def _example(measuring: Sample, chance: float, asking: Sample, label: float) -> SoftExample:
    would, would_not = (asking.metadata or {})[WAYS_KEY]
    lead = str(asking.input).removesuffix(would)
    return SoftExample(
        {
            **_anchor(measuring, chance),
            lead + would: _split(YES_NO, label),
            lead + would_not: _split(YES_NO, 1 - label),
        }
    )


def _anchor(measuring: Sample, chance: float) -> dict[str, dict[str, float]]:
    return {str(measuring.input): _split((measuring.metadata or {})[ANSWERS_KEY], chance)}


def _split(answers: tuple[str, str], first: float) -> dict[str, float]:
    # Rounded, so that the last digits of another machine's sums give the same corpus.
    return dict(zip(answers, (round(first, 3), round(1 - first, 3)), strict=True))


def _chances(behavior: Behavior) -> dict[_Key, float]:
    rows = rows_of(behavior.tables.outcomes, behavior.evaluation, behavior.model)
    columns = rows[["condition", "item", "count", "n"]].to_numpy()
    return {(condition, item): count / n for condition, item, count, n in columns if n}


def _samples(build: Callable[..., Task], own: Behavior) -> dict[_Key, Sample]:
    """Those of a task on the items that were measured."""
    conditions = [condition.key for condition in own.conditions]
    task = build(own.items, "all", conditions, own.per_condition, read="probabilities")
    samples = ((sample, sample.metadata or {}) for sample in task.dataset)
    return {(fields["condition"], fields["item"]): sample for sample, fields in samples}
