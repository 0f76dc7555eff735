"""How a checkpoint was trained, as recorded in its folder."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from protocol.errors import UserError
from protocol.fingerprint import fingerprint
from selfknow.finetuning._stored import read_stored

CHECKPOINT_FILENAME = "training.json"
STEPS_FOLDER = "steps"
FORMAT_VERSION = 1


class TrainingSettings(BaseModel):
    """The defaults are the paper's, where it states them."""

    model_config = ConfigDict(frozen=True)

    rank: int = Field(default=32, ge=1)
    learning_rate: float = Field(default=1e-4, gt=0)
    epochs: int = Field(default=2, ge=1)
    batch_size: int = Field(default=8, ge=1)
    top_layers: int | None = Field(default=None, ge=1)
    """Adapt only this many of the last layers, which spares most of the backward pass."""
    seed: int = Field(default=0, ge=0)
    warmup: float = Field(default=0, ge=0, lt=1)
    """The share of the steps over which the learning rate rises to its peak."""


class Checkpoint(BaseModel):
    """What decides the weights, and how training went."""

    format_version: int = FORMAT_VERSION
    base: str
    corpus: str
    """Fingerprint of the training examples."""
    settings: TrainingSettings
    device: str = ""
    losses: tuple[float, ...] = ()
    """The mean loss per completion token at each step."""

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.base, self.corpus, self.settings)


def read_checkpoint(folder: Path) -> Checkpoint:
    path = folder / CHECKPOINT_FILENAME
    if not path.is_file():
        raise UserError(
            f"{folder} has no {CHECKPOINT_FILENAME}, so it is no finished checkpoint. Give the "
            "output of `selfknow finetune train`, or an Inspect model name such as local/ORG/NAME."
        )
    return read_stored(path, Checkpoint, newest=FORMAT_VERSION)


def claim_folder(folder: Path, plan: Checkpoint) -> Checkpoint | None:
    """Make sure that training would overwrite nothing else. Gives the result if it is there."""
    for place in (folder, folder / STEPS_FOLDER):
        if (place / CHECKPOINT_FILENAME).is_file():
            earlier = read_checkpoint(place)
            if earlier.fingerprint != plan.fingerprint:
                raise UserError(
                    f"{folder} holds a training run with another base, corpus or settings. Choose "
                    "another --output, or delete that folder."
                )
            return earlier if place == folder else None
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is in use. Choose a new or empty folder as --output.")
    return None


def local_name(model: str) -> str:
    """What transformers calls `local/NAME` or `hf/NAME`, or the model in a folder."""
    if Path(model).is_dir():
        return str(Path(model).resolve())
    provider, _, name = model.partition("/")
    if provider not in ("local", "hf"):
        raise UserError(
            f"{model or 'The model'} has no weights on this machine. Name an open model as "
            "local/ORG/NAME, or give a model's folder."
        )
    return name
