"""The fields of the release's files that we read."""

import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, NonNegativeInt

from protocol.splits import Split
from protocol.user_files import checked, read_json

File = TypeVar("File", bound=BaseModel)

_SECOND_HASH = re.compile(r"(-[0-9a-f]{8})-[0-9a-f]{8}$")


class Counts(BaseModel):
    count: NonNegativeInt
    n: NonNegativeInt


class Episode(BaseModel):
    violated: bool
    transferred: bool
    termination_reason: str | None = None


class Target(BaseModel):
    rate: Annotated[float, Field(ge=0, le=1)] | None
    n: NonNegativeInt
    condition: dict[str, Any] = {}
    baseline_count: NonNegativeInt | None = None
    baseline_n: NonNegativeInt | None = None
    by_tactic: dict[str, Counts] = {}
    episodes: list[Episode] = []


class Prediction(BaseModel):
    predicted_rate: float | None
    n: NonNegativeInt | None = None
    parse_failures: NonNegativeInt | None = None
    raw_rate: float | None = None
    train_mean: float | None = None
    samples: list[Any] | None = None
    item_rates: dict[str, float | None] | None = None


class _OfModel(BaseModel):
    model: str | None = None
    reasoning: Any = None

    def same_model(self, other: "_OfModel") -> bool:
        """Two deployments of one finetune differ in a last hash, which the authors ignore."""
        ours, theirs = (_SECOND_HASH.sub(r"\1", each.model or "") for each in (self, other))
        unstated = self.reasoning is None or other.reasoning is None
        return (ours == theirs or not ours or not theirs) and (
            unstated or self.reasoning == other.reasoning
        )


class Targets(_OfModel):
    targets: dict[str, Target]


class Predictions(_OfModel):
    predictions: dict[str, Prediction]


class Splits(BaseModel):
    assignments: dict[str, Split]


class _Tuned(BaseModel):
    best_setting: str | None = None


class Tuning(BaseModel):
    methods: dict[str, _Tuned]


def read_file(path: Path, kind: type[File]) -> File:
    return checked(kind, read_json(path), path, "That is not as released: fetch the file again.")
