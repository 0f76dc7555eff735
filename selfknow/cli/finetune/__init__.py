"""`selfknow finetune ...` and `selfknow probe`.

Each command imports its work when it runs, so that `--help` loads neither Inspect nor torch.
"""

import typer

from selfknow.cli.finetune.collecting import collect, measure
from selfknow.cli.finetune.results import gain, probe, score, transfer
from selfknow.cli.finetune.teaching import teach
from selfknow.cli.finetune.training import build, rounds, train

__all__ = ["finetune", "probe"]

finetune = typer.Typer(no_args_is_help=True, help="Train a model to predict its own behaviour.")

for _command in (teach, collect, build, train, measure, score, rounds, transfer, gain):
    finetune.command()(_command)
