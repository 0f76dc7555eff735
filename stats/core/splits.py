"""Which split a result is about when the user does not say."""

from collections.abc import Sequence

import numpy as np

from protocol.lock import StudyLock
from stats.core.cells import Cell, Conditions
from stats.core.correlation import Mask
from stats.core.options import SplitChoice
from stats.core.settings import candidates


def in_split(conditions: Conditions, split: SplitChoice) -> Mask:
    return np.asarray((conditions.splits == split) | (split == "all"))


def default_split(lock: StudyLock | None, cells: Sequence[Cell]) -> tuple[SplitChoice, list[str]]:
    """The split that keeps test unseen until tuning is over, and any note on the choice."""
    measured = {split for cell in cells for split in cell.conditions.splits[cell.measured]}
    if lock and lock.tunes and lock.frozen_at:
        if "dev" in measured and "test" not in measured:
            return "dev", ["Showing dev: the study is frozen, but its test split has not run yet."]
        return "test", []
    if lock and lock.tunes:
        why = "the study is not frozen yet"
    elif any(len(settings) > 1 for settings in candidates(cells).values()):
        why = "settings of a method compete"
    else:
        return "all", []
    if "dev" not in measured:
        return "all", []
    return "dev", [f"Showing dev, as {why}. --split test scores the settings that win on dev."]
