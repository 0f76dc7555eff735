"""What differs from the freeze, and what a run may do about it."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from protocol.errors import UserError
from protocol.lock import StudyLock
from study.config import Study


class Change(NamedTuple):
    part: str
    kind: Literal["added", "changed", "removed", "run again"]

    def __str__(self) -> str:
        return f"{self.part} ({self.kind})"


def as_chosen(lock: StudyLock, study: Study) -> StudyLock:
    """The lock with the choices that the study states. The others stay as they were."""
    chosen = {"unit": study.unit, "follow_up": study.follow_up}
    return lock.model_copy(update={k: v for k, v in chosen.items() if v is not None})


def choices(lock: StudyLock) -> dict[str, str]:
    """What the lock itself fixes, named as its fingerprints are."""
    return {"the verdict's unit": lock.unit or "condition", "follow_up": str(lock.follow_up)}


def changes_since(lock: StudyLock, now: Mapping[str, str], repeated: Sequence[str]) -> list[Change]:
    """`now` holds fingerprints and choices. `repeated` names test jobs whose logs were removed."""
    if not lock.frozen_at:
        return []
    then, now = {**lock.fingerprints, **choices(lock)}, {**choices(lock), **now}
    return [
        Change(part, "added" if part not in then else "changed" if part in now else "removed")
        for part in {**then, **now}
        if then.get(part) != now.get(part)
    ] + [Change(title, "run again") for title in repeated]


def refused(lock: StudyLock, changes: Sequence[Change]) -> list[Change]:
    """An addition leaves all that was frozen as it was, so it is marked but needs no leave."""
    return [each for each in changes if each.kind != "added" and str(each) not in lock.changes]


def marked(lock: StudyLock, changes: Sequence[Change], *, allow: bool) -> StudyLock:
    """The lock with these changes on record for good. Every result then shows them."""
    if not allow and (unwanted := refused(lock, changes)):
        raise UserError(
            f"The study differs from its freeze: {'; '.join(map(str, unwanted))}. Undo that, or "
            "run with --allow-changes to go on with every result marked."
        )
    recorded = dict.fromkeys([*lock.changes, *map(str, changes)])
    return lock.model_copy(update={"changes": list(recorded)})
