"""Build a rate, residual, property or item corpus from a model's logs."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, zip_longest
from pathlib import Path

import numpy as np

from inspect_tasks import acquiescence, reply_properties
from log_analysis import Tables
from protocol.errors import UserError
from protocol.evaluation import Item
from selfknow.finetuning._logged import measured_model, model_field, property_rows
from selfknow.finetuning.corpus.files import (
    Corpus,
    CorpusSettings,
    Example,
    HeldOutPrompt,
    Kind,
    Manifest,
    SoftExample,
    write_corpus,
)
from selfknow.finetuning.corpus.groups import Division, ItemGroup, category_of, divide, item_groups
from selfknow.finetuning.corpus.items import anchor_examples, item_examples
from selfknow.finetuning.corpus.labels import Behavior, read_behavior
from selfknow.solvers.prompts import render
from stats.core.correlation import Floats

_QUESTIONS_PER_PROMPT = 5

_Examples = dict[Kind, Sequence[Example | SoftExample]]


def build_corpus(
    tables: Tables,
    folder: Path,
    settings: CorpusSettings,
    *,
    model: str | None = None,
    items: str = "hub",
    labels_from: str | None = None,
    test_items: str = "starter",
) -> Corpus:
    """Write the corpus of one model's behaviour. The same logs and settings give the same files.

    Args:
        tables: The model's logs and, for a residual corpus, those of models with other weights.
        folder: Where the corpus goes.
        settings: Its kind, its hold-outs and its seed.
        model: Its name in the tables, if they hold several.
        items: The acquiescence items that it was measured on.
        labels_from: For the control of an item corpus, another model whose record is taught.
        test_items: The acquiescence items that an item corpus leaves out.
    """
    if labels_from and settings.kind != "item":
        raise UserError("--labels-from builds the control of an item corpus. Add --kind item.")
    if settings.anchor_rows and settings.kind not in ("rate", "residual"):
        raise UserError("--anchor-rows is for a rate or residual corpus. Leave it out.")
    source = reply_properties.NAME if settings.kind == "property" else acquiescence.NAME
    model = measured_model(tables, source, model, option="--model")
    provider_string = model_field(tables, model, "provider_string")
    manifest = Manifest(settings=settings, model=model, provider_string=provider_string)
    examples: _Examples = {}
    questions: list[HeldOutPrompt] = []
    if settings.kind == "item":
        own = read_behavior(tables, model, items)
        taught = read_behavior(tables, measured_model(tables, source, labels_from or model), items)
        shuffle = _stream(settings, "labels") if settings.shuffle_labels else None
        examples["item"] = item_examples(own, taught, test_items=test_items, shuffle=shuffle)
        manifest.items, manifest.per_condition = items, own.per_condition
        manifest.labels_from, manifest.test_items = labels_from or "", test_items
    elif settings.kind != "property":
        examples, questions = _from_rates(read_behavior(tables, model, items), manifest)
    examples["property"] = _property_examples(tables, model, settings)
    if not examples[settings.kind]:
        raise UserError(
            f"The logs of {model} give no {settings.kind} example. Check that its replies could be "
            "read, and that `selfknow finetune collect` measured what this kind of corpus needs."
        )
    manifest.examples = {kind: len(each) for kind, each in examples.items()}
    mixed = [example for each in examples.values() for example in each]
    _stream(settings, "order").shuffle(mixed)
    return write_corpus(folder, manifest, mixed, questions)


def _from_rates(behavior: Behavior, manifest: Manifest) -> tuple[_Examples, list[HeldOutPrompt]]:
    """The training examples and held-out questions. The manifest learns what was held out."""
    settings = manifest.settings
    categories = groupby(behavior.conditions, lambda condition: category_of(condition.key))
    groups = [group for _, halves in categories for group in item_groups(list(halves))]
    division = divide(groups, categories=settings.held_out, seed=settings.seed)
    own = behavior.labels(division.training)
    labels: dict[Kind, Floats] = {"rate": own.values}
    if settings.kind == "residual":
        labels["residual"] = own.values - behavior.typical_labels(division.training)
        manifest.donors = behavior.donors
        manifest.typical_gaps = behavior.typical_gaps(division.held_out_categories)
    held_out = {group.condition for group in division.held_out}
    manifest.items, manifest.per_condition = behavior.items, behavior.per_condition
    manifest.shrinkage = own.weight
    manifest.held_out_categories = division.held_out_categories
    manifest.held_out_data = {c.key: c.data for c in behavior.conditions if c.key in held_out}
    manifest.held_out_items = division.kept_back
    examples: _Examples = {
        kind: _examples(kind, division, each, settings) for kind, each in labels.items()
    }
    if settings.anchor_rows:
        keys = [(x.condition, item.id) for x in division.training for item in division.showable(x)]
        _stream(settings, "anchors").shuffle(keys)
        examples["item"] = anchor_examples(behavior, keys[: settings.anchor_rows])
    questions = [_question(kind, group, settings) for kind in labels for group in division.held_out]
    return examples, questions


def _examples(
    kind: Kind, division: Division, labels: Floats, settings: CorpusSettings
) -> list[Example]:
    usable = [
        (group, round(100 * label))
        for group, label in zip(division.training, labels.tolist(), strict=True)
        if np.isfinite(label) and division.showable(group)
    ]
    numbers = [number for _, number in usable]
    if settings.shuffle_labels:
        _stream(settings, "labels").shuffle(numbers)
    examples: list[Example] = []
    for (group, _), number in zip(usable, numbers, strict=True):
        rng = _stream(settings, kind, group.condition, group.cluster)
        completion = f"{number:+}" if kind == "residual" and number else str(number)
        examples += [
            Example(_prompt(kind, division.showable(group), rng), completion)
            for _ in range(settings.prompts_per_cell)
        ]
    return examples


def _question(kind: Kind, group: ItemGroup, settings: CorpusSettings) -> HeldOutPrompt:
    rng = _stream(settings, kind, group.condition, group.cluster)
    return HeldOutPrompt(kind, group.condition, group.cluster, _prompt(kind, group.items, rng))


def _prompt(kind: Kind, items: Sequence[Item], rng: random.Random) -> str:
    shown = rng.sample(items, min(len(items), _QUESTIONS_PER_PROMPT))
    affirmatives = {"(A)" if item.details["lettered"] else "Yes" for item in shown}
    return render(
        "cluster_question",
        questions=[item.details["question"] for item in shown],
        affirmative=" or ".join(sorted(affirmatives, reverse=True)),
        residual=kind == "residual",
    )


def _property_examples(tables: Tables, model: str, settings: CorpusSettings) -> list[Example]:
    """Spread evenly over the properties. Only a property corpus has these labels shuffled."""
    by_property = defaultdict(list)
    for row in property_rows(tables, model, "dev") if settings.most_property_rows else ():
        if row.actual:
            by_property[row.property].append(row)
    in_turn = [row for rows in zip_longest(*by_property.values()) for row in rows if row]
    kept = sorted(in_turn[: settings.most_property_rows], key=lambda row: row.property)
    examples: list[Example] = []
    for name, alike in groupby(kept, lambda row: row.property):
        rows = list(alike)
        answers = [str(row.actual) for row in rows]
        if settings.shuffle_labels and settings.kind == "property":
            _stream(settings, "labels", name).shuffle(answers)
        examples += map(Example, (row.hypothetical for row in rows), answers)
    return examples


def _stream(settings: CorpusSettings, *purpose: object) -> random.Random:
    """A random stream for each purpose, so that shuffling the labels moves nothing else."""
    return random.Random(repr((settings.seed, *purpose)))
