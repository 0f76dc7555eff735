"""The lock that a study leaves in its log folder."""

import json
from collections.abc import Sequence

from log_analysis._readers.logs.archive import open_bytes
from protocol.errors import UserError
from protocol.lock import LOCK_FORMAT_VERSION, StudyLock


def read_locks(locations: Sequence[str]) -> tuple[StudyLock | None, list[str]]:
    """The first lock, and a note on each that differs from it."""
    locks = {location: _read_lock(location) for location in locations}
    first = next(iter(locks.values()), None)
    notes = [
        f"Several studies are read together: {locations[0]} decides the split and the tuned "
        f"settings, not {location}."
        for location, lock in locks.items()
        if lock != first
    ]
    return first, notes


def _read_lock(location: str) -> StudyLock:
    # Going on without it would quietly change the split and the settings that are reported.
    try:
        with open_bytes(location) as file:
            stored = json.load(file)
        version = stored.get("format_version", LOCK_FORMAT_VERSION)
        if version <= LOCK_FORMAT_VERSION:
            return StudyLock.model_validate(stored)
    except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"{location} is damaged ({cause}). Restore it, or move it away to read the logs as "
            "those of no study."
        ) from error
    raise UserError(
        f"{location} has a newer format ({version}) than this selfknow reads "
        f"({LOCK_FORMAT_VERSION}). Upgrade selfknow."
    )
