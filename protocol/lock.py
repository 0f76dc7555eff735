"""The file in a study's log folder that says whether, and at what, the study is frozen."""

from typing import Literal

from pydantic import BaseModel

LOCK_FILENAME = "study.lock.json"
LOCK_FORMAT_VERSION = 1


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
    follow_up: bool = False
    """Whether an unreadable reply gets a follow-up turn. Studies begun by 0.1.0 draw it again."""
    model_keys: int = 1
    """Which rules name and hash the folder's models: 1 for those of 0.1.0, and 2 since."""
    watches_imports: bool = False
    """Whether the freeze covers the modules that a user's task imports. One by 0.1.0 does not."""
    claims: str | None = None
    """The text of the claims file at the freeze."""
    fingerprints: dict[str, str] = {}
    """Of each part of the protocol at the freeze, by a readable name."""
    changes: list[str] = []
    """What differed from the freeze when test was run regardless. Every result shows these."""
