"""`selfknow finetune ...` and `selfknow probe`.

Each command imports its work when it runs, so that `--help` loads neither Inspect nor torch.
"""

import typer

from finetuning.commands import results, rounds, steps
from finetuning.commands.probe import probe

__all__ = ["finetune", "probe"]

finetune = typer.Typer(no_args_is_help=True, help="Train a model to predict its own behaviour.")

for _command in (
    *(steps.collect, steps.build, steps.train, steps.measure, results.score),
    *(rounds.rounds, results.transfer, results.gain),
):
    finetune.command()(_command)
