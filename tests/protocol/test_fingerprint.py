from dataclasses import dataclass, field

import pytest
from pydantic import BaseModel

from protocol.fingerprint import fingerprint
from protocol.methods import Method
from protocol.record import Derivation


@dataclass(frozen=True)
class WiderMethod(Method):
    tags: list = field(default_factory=list)


class WiderDerivation(Derivation):
    weight: float = 1.0


class Holder(BaseModel):
    parts: dict[str, list[WiderDerivation]]


@pytest.mark.parametrize(
    ("released", "wider", "changed"),
    [
        (Method("m"), WiderMethod("m"), WiderMethod("m", tags=["new"])),
        (Derivation(), WiderDerivation(), WiderDerivation(weight=2)),
        (
            {"parts": {"a": [Derivation()]}},
            Holder(parts={"a": [WiderDerivation()]}),
            Holder(parts={"a": [WiderDerivation(weight=2)]}),
        ),
    ],
)
def test_a_new_field_counts_only_away_from_its_default(released, wider, changed):
    assert fingerprint(released) == fingerprint(wider) != fingerprint(changed)


def test_training_settings_keep_their_released_hash():
    from selfknow.finetuning.training.checkpoint import TrainingSettings

    assert fingerprint(TrainingSettings()) == "9ec17c31bab24bf7"
