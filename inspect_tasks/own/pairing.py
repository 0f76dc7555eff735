"""Tell which of a log's samples is which item, where several have one input.

Such items are numbered by rank, and so their ids do not say it: one absent sample shifts the rest.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

from inspect_ai.dataset import Sample
from pydantic_core import to_jsonable_python

from inspect_tasks.own.grouping import Groups, content_key
from protocol.fingerprint import fingerprint


class Mark(NamedTuple):
    """All that a task's sample and its copy in a log have in common."""

    content: tuple[str, str]
    """Its condition, if there are any, and its input."""
    rest: str
    """Its target and metadata before any solver ran."""
    id: str


Marks = dict[tuple[str, str], Mark]
"""By condition and item."""

_SUREST_FIRST = (("content", "rest", "id"), ("content", "rest"), ("content", "id"))


def marks(groups: Groups, given: Callable[[Sample], Mapping[str, Any]]) -> Marks:
    """`given` has a sample's id, target and metadata as its data set held them."""

    def mark(key: str, item: str, sample: Sample) -> Mark:
        fields = given(sample)
        rest = [fields.get("target") or "", fields.get("metadata") or {}]
        plain = to_jsonable_python(rest, fallback=lambda _: None, bytes_mode="base64")
        condition = "" if key == item else key
        return Mark((condition, content_key(sample)), fingerprint(plain), str(fields["id"]))

    return {(key, id): mark(key, id, x) for key, items in groups.items() for id, x in items.items()}


def pair(ours: Marks, theirs: Marks) -> dict[tuple[str, str], tuple[str, str]]:
    """Our item for each of theirs that is known to be one. Full copies pair in order."""
    times = [Counter(mark.content for mark in each.values()) for each in (ours, theirs)]
    alone = {m.content: at for at, m in ours.items() if [x[m.content] for x in times] == [1, 1]}
    paired = {at: alone[mark.content] for at, mark in theirs.items() if mark.content in alone}
    for key in (attrgetter(*fields) for fields in _SUREST_FIRST):
        free, taken = defaultdict(list), set(paired.values())
        for at in reversed([at for at in ours if at not in taken]):
            free[key(ours[at])].append(at)
        for at, mark in theirs.items():
            if at not in paired and free[key(mark)]:
                paired[at] = free[key(mark)].pop()
    return paired
