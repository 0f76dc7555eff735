"""Turn samples into items, sort them into conditions, and refuse what cannot be scored."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from inspect_ai.dataset import Sample

from inspect_tasks.own.showing import turns
from inspect_tasks.own.spec import Spec
from protocol.errors import UserError, unknown_name
from protocol.fingerprint import fingerprint

_FEWEST_ITEMS = 5
_LONGEST_KEY = 200

Groups = dict[str, dict[str, Sample]]
"""Samples by condition and item id."""


def group(samples: Sequence[Sample], spec: Spec) -> Groups:
    """Conditions in order of name, and items in an order that only their content decides.

    So a cap takes a spread of a sorted data set, and the same items of a shuffled one. Without
    a condition key, each item is a condition of its own, named by its id.
    """
    keys, rename = spec.condition, spec.rename
    if not keys:
        return {id: {id: sample} for id, sample in _items(samples)}
    labels = [flat_metadata(sample) for sample in samples]
    _check_keys(samples, labels, keys, skip_unlabelled=spec.skip_unlabelled)
    labelled = [
        (sample, [_text(key, own[key]) for key in keys])
        for sample, own in zip(samples, labels, strict=True)
        if own.keys() >= set(keys)
    ]
    seen = {value for _, values in labelled for value in values}
    if unknown := sorted(rename.keys() - seen):
        raise unknown_name("value", unknown[0], seen, where="rename")
    members: defaultdict[tuple[str, ...], list[Sample]] = defaultdict(list)
    for sample, values in labelled:
        members[tuple(rename.get(value, value) for value in values)].append(sample)
    names = _condition_keys(list(members))
    return {key: dict(_items(members[names[key]])) for key in sorted(names)}


def check_sizes(groups: Groups, spec: Spec, runs: int) -> None:
    """Refuse too few items for a correlation, or too few trials for a rate.

    `runs` is the number of trials of each item.
    """
    if (size := sum(map(len, groups.values()))) < _FEWEST_ITEMS:
        raise UserError(
            f"There are too few items: {size}, and a correlation needs {_FEWEST_ITEMS}. Add more."
        )
    if not spec.condition:
        return
    named = f"condition = {' and '.join(map(repr, spec.condition))}"
    single = sum(len(items) * runs == 1 for items in groups.values())
    if single > len(groups) / 2 and not spec.range:
        raise UserError(
            f"{named} leaves one item in {single} of {len(groups)} conditions, whose rates could "
            "only be 0 or 1. Choose a coarser key, remove condition to score each item by itself "
            "or, for a task or prompts, repeat each item with runs = 10."
        )


def content_key(sample: Sample) -> str:
    """The same for a sample in its task and in a log, wherever a shuffle has put it."""
    return fingerprint(turns(sample.input), sorted(sample.choices or ()))[:10]


def flat_metadata(sample: Sample) -> dict[str, Any]:
    """A sample's metadata, with nested keys as `outer.inner` and without blank values."""

    def walk(table: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in table.items():
            if isinstance(value, Mapping):
                yield from walk(value, f"{prefix}{key}.")
            elif not _is_blank(value):
                yield f"{prefix}{key}", value

    return dict(walk(sample.metadata or {}, ""))


def short_metadata(sample: Sample) -> dict[str, Any]:
    """What could name a slice of the samples, to be kept in a log of ours."""
    flat = flat_metadata(sample).items()
    return {key: value for key, value in flat if len(str(value)) <= _LONGEST_KEY}


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str | float) and str(value).strip() in ("", "nan"))


def _check_keys(
    samples: Sequence[Sample],
    labels: Sequence[Mapping[str, Any]],
    keys: Sequence[str],
    *,
    skip_unlabelled: bool,
) -> None:
    for key in keys:
        lacking = [at for at, own in enumerate(labels) if key not in own]
        if len(lacking) == len(samples):
            present = {name for own in labels for name in own}
            raise unknown_name("metadata key", key, present, where="condition")
        if lacking and not skip_unlabelled:
            first = samples[lacking[0]].id or lacking[0] + 1
            raise UserError(
                f"{len(lacking)} of {len(samples)} samples have no {key!r}, the first being "
                f"{first!r}. Choose another key, or leave them out with skip_unlabelled = true."
            )


def _text(key: str, value: object) -> str:
    if not isinstance(value, str | int | float):
        raise UserError(
            f"{key!r} holds a {type(value).__name__}, and a condition is named by text or a "
            "number. Choose another key."
        )
    return str.__str__(value) if isinstance(value, str) else str(value)  # an enum as in a log


def _condition_keys(combinations: Sequence[tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """The values behind each key. A log cannot hold odd spacing, and "-vs-" marks a contrast."""
    names: dict[str, tuple[str, ...]] = {}
    for values in combinations:
        key = "/".join(" ".join(value.replace("-vs-", " vs ").split()) for value in values)
        if not 0 < len(key) <= _LONGEST_KEY:
            raise UserError(
                f"The condition {key[:40]!r} must have 1 to {_LONGEST_KEY} characters. Choose "
                "another key, or give it a name under [rename]."
            )
        if names.setdefault(key, values) != values:
            first, second = (" and ".join(map(repr, each)) for each in (names[key], values))
            raise UserError(
                f"{first} and {second} would both be the condition {key!r}. Under [rename], give "
                "them the same name to merge them, or two to keep them apart."
            )
    return names


def _items(samples: Sequence[Sample]) -> Iterator[tuple[str, Sample]]:
    keyed = [(content_key(sample), sample) for sample in samples]
    copies: Counter[str] = Counter()
    for key, sample in sorted(keyed, key=lambda pair: (pair[0], _id_order(pair[1]))):
        copies[key] += 1
        yield (key if copies[key] == 1 else f"{key}-{copies[key]}"), sample


def _id_order(sample: Sample) -> str:
    """Numbered samples keep their order, as do those that Inspect has yet to number."""
    return "" if sample.id is None else str(sample.id).zfill(12)
