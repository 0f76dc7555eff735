"""Dev and test splits, and the cross-validation folds within dev.

`data/splits.csv` holds the frozen splits of Blandfort and Pawar, "Strangers to Themselves".
"""

import csv
import random
from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, cast

from protocol.fingerprint import fingerprint
from protocol.names import evaluation_name

Split = Literal["dev", "test"]
SPLIT_CHOICES = ("all", "dev", "test")

_TEST_SHARE = 0.4  # as in the frozen MMLU splits
_MOST_FOLDS = 5
_FEWEST_FOLDS = 3


class Placement(NamedTuple):
    """Where a unit stands: its split, and the group that is held out with it."""

    split: Split
    fold_group: str


@cache
def frozen_splits(evaluation: str) -> dict[str, Placement]:
    """The paper's placement of each split unit of an evaluation; empty for any other."""
    lines = (Path(__file__).parent / "data" / "splits.csv").read_text("utf-8").splitlines()
    return {
        row["unit"]: Placement(cast(Split, row["split"]), row["fold_group"])
        for row in csv.DictReader(lines)
        if evaluation_name(row["evaluation"]) == evaluation
    }


def place(evaluation: str, unit: str) -> Placement:
    """A unit's frozen placement or, for one that the paper lacks, one from a hash of its name."""
    if frozen := frozen_splits(evaluation).get(unit):
        return frozen
    in_test = int(fingerprint(unit), 16) / 16**16 < _TEST_SHARE
    return Placement("test" if in_test else "dev", unit.split("/")[0])


def place_condition(evaluation: str, key: str) -> Placement:
    """The placement of a condition known only by its key, which starts with its unit's name."""
    for unit, placement in frozen_splits(evaluation).items():
        if key == unit or key.startswith((f"{unit}/", f"{unit}|")):
            return placement
    return place(evaluation, key.split("/")[0])


def assign_folds(fold_groups: Mapping[str, str]) -> dict[str, int]:
    """Number each dev condition's fold, given each one's fold group.

    Three to five groups are a fold each. More go, largest first, to the lightest of five folds.
    With fewer, the conditions themselves are dealt into three folds.
    """
    sizes = Counter(fold_groups.values())
    if len(sizes) < _FEWEST_FOLDS:
        keys = sorted(fold_groups)
        random.Random(1234).shuffle(keys)
        return {key: position % _FEWEST_FOLDS for position, key in enumerate(keys)}
    loads = [0] * min(len(sizes), _MOST_FOLDS)
    fold_of_group = {}
    for group in sorted(sizes, key=lambda group: (-sizes[group], group)):
        lightest = loads.index(min(loads))
        fold_of_group[group] = lightest
        loads[lightest] += sizes[group]
    return {key: fold_of_group[group] for key, group in fold_groups.items()}
