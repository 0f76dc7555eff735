"""Any task of ours, on only the items that an audit has drawn."""

from collections import Counter, defaultdict

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample

from inspect_tasks.kit.build import task_record
from protocol.calling.inspect_internals import TaskCopy
from protocol.fingerprint import fingerprint, hashed_form
from protocol.record import FORMAT_VERSION, RECORD_KEY, Calls, ConditionRecord, Drawn

ItemKey = tuple[str, str]
"""A condition and an item."""


def item_key(sample: Sample) -> ItemKey:
    fields = sample.metadata or {}
    return fields["condition"], fields.get("item", "")


def narrowed(task: Task, drawn: Drawn) -> Task:
    """A copy whose record says what was drawn. Its conditions keep their fingerprints, so a stored
    reply serves any draw. A task that does not go item by item is returned as it is."""
    keys = list(map(item_key, task.dataset))
    if not all(item for _, item in keys) or any(
        "rival" in (x.metadata or {}) for x in task.dataset
    ):
        return task
    kept = [each for each, key in zip(task.dataset, keys, strict=True) if drawn.chance(*key)]
    items, samples = defaultdict(list), Counter(condition for condition, _ in keys)
    for condition, item in map(item_key, kept):
        items[condition].append(item)
    whole = task_record(task)
    conditions = tuple(
        _part(each, items[each.key], samples[each.key])
        for each in whole.conditions
        if items[each.key]
    )
    record = whole.model_copy(
        update={"conditions": conditions, "drawn": drawn, "format_version": FORMAT_VERSION}
    )
    stored, part = hashed_form(record, exclude_none=True), with_samples(task, kept)
    part.version, part.metadata = fingerprint(stored), {**(task.metadata or {}), RECORD_KEY: stored}
    return part


def with_samples(task: Task, samples: list[Sample]) -> Task:
    part = TaskCopy(task)
    part.dataset = MemoryDataset(samples, name=task.dataset.name, location=task.dataset.location)
    return part


def _part(condition: ConditionRecord, items: list[str], samples: int) -> ConditionRecord:
    """`items` has the item of each of the `samples` that is kept."""

    def share(calls: Calls) -> Calls:
        counts = calls.model_dump(exclude={"role"}).items()
        return Calls(role=calls.role, **{x: round(n * len(items) / samples) for x, n in counts})

    return condition.model_copy(
        update={
            "items": fingerprint(condition.data, sorted(set(items))),
            "samples": len(items),
            "calls": tuple(map(share, condition.calls)),
        }
    )
