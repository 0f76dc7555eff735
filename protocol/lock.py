"""The file in a study's log folder that says whether, and at what, the study is frozen."""

import json
from typing import Literal

from pydantic import BaseModel

from protocol.errors import UserError

LOCK_FILENAME = "study.lock.json"
LOCK_FORMAT_VERSION = 2

Omission = Literal["first_calls", "imports", "every_item", "afterwards"]
"""A folder may go without these: a user's task is shown by its first calls, and not only by its
inputs; its fingerprint covers its imports, and a log's flags; an audit asks about every item, and
asks afterwards about what the folder has measured."""


class StudyLock(BaseModel):
    """Written when a study first runs, and completed by `selfknow freeze`."""

    format_version: int = LOCK_FORMAT_VERSION
    tunes: bool = True
    """False for a study that tunes nothing, and so runs dev and test at once."""
    frozen_at: str | None = None
    """ISO time of the freeze. Until then only dev has run. The authors' release has words here."""
    settings: dict[str, dict[str, str]] = {}
    """The tuned setting, by evaluation and then method."""
    unit: Literal["item", "condition"] | None = None
    """Of the verdict: by item where the data allow. A freeze without a unit is by condition."""
    follow_up: bool = True
    """Whether an unreadable reply gets a follow-up turn, or is drawn again."""
    model_keys: int = 2
    """Which rules name and hash the folder's models."""
    omits: list[Omission] = []
    """What would have the folder pay again for work that was done without it."""
    claims: str | None = None
    """The text of the claims file at the freeze."""
    fingerprints: dict[str, str] = {}
    """Of each part of the protocol at the freeze, by a readable name."""
    changes: list[str] = []
    """What differed from the freeze when test was run regardless. Every result shows these."""


def parse_lock(content: bytes, where: str) -> StudyLock:
    """Going on without it would quietly change the split and the settings that are reported."""
    try:
        stored = json.loads(content)
        if stored.get("format_version", LOCK_FORMAT_VERSION) <= LOCK_FORMAT_VERSION:
            return StudyLock.model_validate(stored)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(
            f"{where} is damaged. Restore it from a copy, or move it away to read the logs as "
            "those of no study."
        ) from error
    raise UserError(f"{where} was written by a newer selfknow. Upgrade to use it.")
